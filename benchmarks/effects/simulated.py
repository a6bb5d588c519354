"""Coverage and error of total effects, beside a regression that is told the true order."""

import warnings

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show
from benchmarks.effects.peers import regression
from benchmarks.effects.worlds import CONFOUNDERS, KINDS, random_world, with_gaps

PEER = ["peer", "peer_lower", "peer_upper"]
FAINT = 0.25


def effects_in(kind: str, rows: int, seed: int, ordered: bool) -> pd.DataFrame:
    """For every pair: the truth and each estimate, in standard deviations of the target."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    world = random_world(kind, rng)
    table = world.table(rows, rng)
    table = with_gaps(table, rng) if kind == "gaps" else table
    first = CONFOUNDERS if kind == "weak confounders" else 0
    tiers = [list(table)[:first]] * bool(first)
    tiers += [[name] for name in list(table)[first:]] if ordered or first else []
    options = {
        "tiers": tiers,
        "forbid_within_tier": 1 if first else None,
        "seed": 1,
        "quiet": True,
        "jobs": 1,
    }
    post = om.sample(table, tolerance=0.02, **options) if first else om.exact(table, **options)

    found = post.total_effects(list(table)[first:])
    found = found[found.source >= first].drop_duplicates(["source", "target"], keep="last")
    found = found.set_index(["source", "target"]).sort_index()
    for (source, target), own in found[[a < b for a, b in found.index]].iterrows():
        step = np.diff([float({"no": 0, "yes": 1}.get(arm, arm)) for arm in own[["from", "to"]]])
        found.loc[(source, target), PEER] = step * regression(
            table, source, target, [*range(source)]
        )
    for source, own in found.groupby("source"):
        truth = world.effects(source, own["from"].iloc[0], own["to"].iloc[0])
        found.loc[own.index, "truth"] = truth[own.index.get_level_values("target")]
    numbers = table.replace({"no": 0, "yes": 1}).astype(float)
    spreads = numbers.std().to_numpy()[found.index.get_level_values("target")]
    sizes = found.filter(["mean", "lower", "upper", *PEER, "truth"]).div(spreads, axis=0)
    return sizes.assign(kind=kind, table=seed, identified=found.identified).reset_index()


def summary(name: str, found: pd.DataFrame) -> dict[str, object]:
    real = found[found.truth != 0]
    ours, peer = (((real[own] - real.truth) ** 2).mean() for own in ("mean", "peer"))
    return {
        "tables": name,
        "true paths": len(real),
        "covered": real.truth.between(real.lower, real.upper).mean(),
        "faint ones": real.truth.between(real.lower, real.upper)[abs(real.truth) < FAINT].mean(),
        "all pairs": found.truth.between(found.lower, found.upper).mean(),
        "rmse": np.sqrt(ours),
        "regression covered": real.truth.between(real.peer_lower, real.peer_upper).mean(),
        "mse / regression's": ours / peer,
        "width / regression's": (
            (real.upper - real.lower) / (real.peer_upper - real.peer_lower)
        ).median(),
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--tables", type=int, default=40, help="of each kind")
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 200], help="taken in turn")
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    parser.add_argument("--ordered", action="store_true", help="give the true order as tiers")
    parser.add_argument("--out", help="a CSV file for every effect")
    given = parser.parse_args()
    with warnings.catch_warnings(action="ignore", category=om.RunWarning):
        found = pd.concat(
            effects_in(kind, given.rows[seed % len(given.rows)], seed, given.ordered)
            for kind in given.kinds
            for seed in range(given.tables)
        )
    if given.out:
        found.to_csv(given.out, index=False)
    show([summary(*group) for group in (*found.groupby("kind", sort=False), ("all", found))])


if __name__ == "__main__":
    main()

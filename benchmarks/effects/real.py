"""Effects in real tables, beside what experiments or the literature say of them."""

import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show, table_path
from benchmarks.effects.peers import dowhy

NHEFS_CONFOUNDERS = "sex race age education smokeintensity smokeyrs exercise active wt71"


def treatment(
    table: pd.DataFrame, source: str, target: str, **question: object
) -> dict[str, object]:
    """All other columns come before the treatment. Links among them have no bearing on it."""
    tiers = [list(table.columns.drop([source, target])), [source], [target]]
    effect = om.sample(
        table, tiers=tiers, forbid_within_tier=1, seed=1, quiet=True, max_time=30
    ).effect(source, target, **question)
    return {
        name: getattr(effect, name) for name in ("mean", "lower", "upper", "probability", "overlap")
    } | {"given a path": effect.given_path.mean}


def treatments(shared: Path, names: list[str]) -> None:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(table_path(shared, f"real/{name}"))

    cases = {
        row.file: (read(row.file), "treat", "y", {}, row.ate)
        for row in read("truth/ihdp").itertuples()
    }
    nhefs = read("nhefs")[["qsmk", "wt82_71", *NHEFS_CONFOUNDERS.split()]]
    cases["nhefs"] = nhefs, "qsmk", "wt82_71", {}, 3.46
    cases["nsw-experiment"] = read("nsw-experiment"), "treat", "re78", {}, 1794
    cases["nsw-cps"] = read("nsw-cps"), "treat", "re78", {"given": {"treat": 1}}, 1794
    rows = [
        {"table": name, "reference": reference, **treatment(*case, **question)}
        | ({"DoWhy": dowhy(*case, bool(question))} if find_spec("dowhy") else {})
        for name, (*case, question, reference) in cases.items()
        if not names or name in names
    ]
    show(rows)


def light_tunnel(shared: Path) -> None:
    """Each experiment's shift of every other column, in that column's standard deviations."""
    table, shifts = (
        pd.read_csv(table_path(shared, f"real/light-tunnel{end}")) for end in ("", "-shifts")
    )
    colours, rows = ["red", "green", "blue"], []
    post = om.sample(table, root=colours, seed=1, tolerance=0.02, quiet=True, max_time=60)
    for (colour, strength), shifted in shifts.groupby(["intervened", "strength"]):
        others = table.columns.drop(colours)
        real = (shifted[others].mean() - table[others].mean()) / table[others].std()
        simulated = post.simulate(2000, do={colour: shifted[colour].mean()}, seed=1)
        predicted = (simulated[others].mean() - table[others].mean()) / table[others].std()
        rows.append(
            {
                "set": f"{colour}, {strength}",
                "to": shifted[colour].mean(),
                "largest in the table": table[colour].max(),
                "real shift, rms": np.sqrt((real**2).mean()),
                "error, rms": np.sqrt(((predicted - real) ** 2).mean()),
                "correlation": real.corr(predicted),
            }
        )
    show(rows)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("tables", nargs="*", help="some of them, as in nhefs light-tunnel")
    given = parser.parse_args()
    with warnings.catch_warnings(action="ignore", category=om.RunWarning):
        treatments(given.shared, given.tables)
        if not given.tables or "light-tunnel" in given.tables:
            light_tunnel(given.shared)


if __name__ == "__main__":
    main()

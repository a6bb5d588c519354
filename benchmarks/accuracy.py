"""Order-MCMC with default sampling settings, against exact answers and against other seeds."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show, table_path

MODEL = {"score": "bdeu", "ess": 1, "max_parents": 3, "missing": "category", "quiet": True}
SEED_AGAINST_SEED = ("alarm-1000", "insurance-1000", "hailfinder-1000")


def row_for(posts: list[om.Posterior], exact: pd.DataFrame | None) -> dict[str, object]:
    row: dict[str, object] = {
        "runs": len(posts),
        "converged": sum(post.converged for post in posts),
        "sampling s": np.median([post.account.seconds["sampling"] for post in posts]),
    }
    edges = np.array([post.edges for post in posts])
    if exact is None:
        return row | {"largest gap": np.ptp(edges, axis=0).max()}
    errors = edges - exact.loc[posts[0].labels, posts[0].labels].to_numpy()
    middling = np.abs(edges - errors - 0.5) < 0.45
    ratios = errors[middling] / np.array([post.mcse() for post in posts])[middling]
    return row | {
        "largest error": np.abs(errors).max(),
        "rms error/mcse": np.sqrt(np.mean(ratios**2)),
    }


def runs(data: object, weighting: str, seeds: int) -> list[om.Posterior]:
    return [om.sample(data, weighting=weighting, seed=seed, **MODEL) for seed in range(seeds)]


def references(shared: Path, seeds: int) -> list[dict[str, object]]:
    rows = []
    for path in sorted((shared / "reference").glob("*.*.csv")):
        name, weighting = path.stem.split(".")
        count = 20 if path.stem == "mirrored-14.order" else seeds
        posts = runs(table_path(shared, name), weighting, count)
        exact = pd.read_csv(path, index_col=0)
        rows.append({"table": name, "weighting": weighting} | row_for(posts, exact))
    return rows


def agreement(shared: Path, seeds: int) -> list[dict[str, object]]:
    return [
        {"table": name, "weighting": "dag"}
        | row_for(runs(table_path(shared, name), "dag", seeds), None)
        for name in SEED_AGAINST_SEED
    ]


def twins(seeds: int) -> list[dict[str, object]]:
    """Every row also stands with its columns reversed, so every mode has a twin."""
    rows = []
    for columns, count in ((12, 60_000), (16, 60_000), (18, 6_000)):
        network = om.examples.random_network(columns, edges=round(1.6 * columns), seed=columns)
        half = network.simulate(count // 2, seed=1).astype(str)
        frame = pd.concat([half, half.iloc[:, ::-1].set_axis(half.columns, axis=1)])
        for weighting in ("order", "dag"):
            exact = om.exact(frame, weighting=weighting, **MODEL).edges
            shape = {"table": f"twin modes, {count} × {columns}", "weighting": weighting}
            rows.append(shape | row_for(runs(frame, weighting, seeds), exact))
    return rows


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--part", action="append", choices=["twins", "references", "agreement"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", om.RunWarning)
    parts = arguments.part or ["twins", "references", "agreement"]
    if "twins" in parts:
        show(twins(arguments.seeds))
    if "references" in parts:
        table_path(arguments.shared, "asia")
        show(references(arguments.shared, arguments.seeds))
    if "agreement" in parts:
        show(agreement(arguments.shared, arguments.seeds))


if __name__ == "__main__":
    main()

"""How far the default's links move when a real table changes in ways that should not matter.

Tables are cut to their first few columns and solved exactly, so no move is Monte Carlo error.
`--columns 0` samples whole tables instead, with another seed for each run.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show, table_path

SURE, DOUBTED, MOST_ROWS = 0.95, 0.1, 5000


def links(frame: pd.DataFrame, is_exact: bool, **options: object) -> pd.DataFrame:
    settings = {"quiet": True, "hidden": 0, "tolerance": 0.02} | options
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        edges = (om.exact(frame, quiet=True) if is_exact else om.sample(frame, **settings)).edges
    return (edges + edges.T).reindex(index=frame.columns, columns=frame.columns, fill_value=0)


def real_tables(shared: Path, names: list[str], columns: int) -> Iterator[tuple[str, pd.DataFrame]]:
    files = (shared / "data" / "real").glob("*.csv*")
    for name in names or ["boston", *sorted(own.name.split(".")[0] for own in files)]:
        frame = pd.read_csv(table_path(shared, name if name == "boston" else f"real/{name}"))
        frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).replace(99999, 99000)
        yield name, frame.iloc[:, : columns or None].reset_index(drop=True)


def moves(frame: pd.DataFrame, left_out: int, is_exact: bool) -> dict[str, float]:
    rng, whole = np.random.default_rng(0), links(frame, is_exact, seed=0)

    def move(other: pd.DataFrame, base: pd.DataFrame = whole) -> float:
        return float((links(other, is_exact, seed=rng.integers(1000)) - base).abs().max(axis=None))

    without = [move(frame.drop(row)) for row in rng.choice(len(frame), left_out, replace=False)]
    measured = [own for own in frame.select_dtypes(float) if frame[own].dropna().mod(1).any()]
    rescaled = frame.assign(**{own: frame[own] * rng.uniform(0.1, 10) for own in measured})
    reordered = frame.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
    first, second = (links(frame[half::2], is_exact, seed=0).to_numpy() for half in (0, 1))
    pairs = (first, second), (second, first)
    return {
        "gaps": frame.isna().mean(axis=None),
        "a row out, median": float(np.median(without)),
        "largest": max(without),
        "units": move(rescaled),
        "order": move(reordered),
        "sure in a half": sum((own > SURE).sum() for own, _ in pairs) // 2,
        "doubted in the other": sum((other[own > SURE] < DOUBTED).sum() for own, other in pairs)
        // 2,
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("tables", nargs="*", help="boston and all the real ones by default")
    parser.add_argument("--columns", type=int, default=12)
    parser.add_argument("--left-out", type=int, default=5, help="rows, one at a time")
    arguments = parser.parse_args()
    tables = real_tables(arguments.shared, arguments.tables, arguments.columns)
    is_exact = arguments.columns > 0
    show([{"table": name} | moves(frame, arguments.left_out, is_exact) for name, frame in tables])


if __name__ == "__main__":
    main()

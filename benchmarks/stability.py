"""How far the default's links move when a real table changes in ways that should not matter.

Tables are cut to their first few columns and solved exactly, so no move is Monte Carlo error.
`--columns 0` samples whole tables instead. `--draws` varies only the fixed seed of the drawn cells,
and gives each link's departure from the other seeds' mean, in standard errors.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show, table_path
from benchmarks.gaps import KINDS, simulated, with_gaps
from benchmarks.recovery import FIRST_SEED, Row
from ordermcmc.data import canonical

SURE, DOUBTED, MOST_ROWS, TOLERANCE = 0.95, 0.1, 5000, 0.015
LEAST_ERROR = 0.002


def links(frame: pd.DataFrame, is_exact: bool, seed: int = 0) -> np.ndarray:
    """By [probability or error, column, column], with the columns in the order of their names."""
    method = {"method": "exact"} if is_exact else {"tolerance": TOLERANCE}
    post, names = om.sample(frame, quiet=True, seed=seed, **method), sorted(frame)
    tables = post.links, post.mcse("link")
    return np.array([own.reindex(index=names, columns=names, fill_value=0) for own in tables])


def in_errors(one: np.ndarray, other: np.ndarray) -> float:
    return float((abs(one[0] - other[0]) / np.hypot(one[1], other[1]).clip(LEAST_ERROR)).max())


def real_tables(shared: Path, names: list[str], columns: int) -> Iterator[tuple[str, pd.DataFrame]]:
    files = (shared / "data" / "real").glob("*.csv*")
    for name in names or ["boston", *sorted(own.name.split(".")[0] for own in files)]:
        frame = pd.read_csv(table_path(shared, name if name == "boston" else f"real/{name}"))
        frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).replace(99999, 99000)
        yield name, frame.iloc[:, : columns or None].reset_index(drop=True)


def moves(frame: pd.DataFrame, left_out: int, is_exact: bool) -> Row:
    """Each changed table has a seed of its own. Units and order change together."""
    rng, whole = np.random.default_rng(0), links(frame, is_exact)
    rows = rng.choice(len(frame), left_out, replace=False)
    without = [abs(links(frame.drop(row), is_exact, row + 1) - whole)[0].max() for row in rows]
    measured = [own for own in frame.select_dtypes(float) if frame[own].dropna().mod(1).any()]
    other = frame.assign(**{own: frame[own] * rng.uniform(0.1, 10) for own in measured})
    other = other.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
    changed = links(other, is_exact, 1)
    first, second = (links(frame[half::2], is_exact)[0] for half in (0, 1))
    pairs = (first, second), (second, first)
    return {
        "a row out": max(without),
        "units and order": abs(changed - whole)[0].max(),
        "in errors": in_errors(changed, whole),
        "sure in a half": sum((own > SURE).sum() for own, _ in pairs) // 2,
        "doubted": sum((other[own > SURE] < DOUBTED).sum() for own, other in pairs) // 2,
    }


def departures(frame: pd.DataFrame, seeds: int = 4) -> np.ndarray:
    """Of the links that some seed leaves in doubt."""
    found = []
    for seed in range(seeds):
        with patch.object(canonical, "SEED", seed):
            found.append(links(frame, is_exact=True))
    chances, errors = np.swapaxes(found, 0, 1)
    misses = (chances - chances.mean(axis=0)) * np.sqrt(seeds / (seeds - 1))
    is_doubted = np.triu((chances.max(axis=0) > 0.05) & (chances.min(axis=0) < 0.95))
    return (misses / errors.clip(LEAST_ERROR))[:, is_doubted].ravel()


def draws(tables: dict[str, list[pd.DataFrame]]) -> Iterator[Row]:
    for name, frames in tables.items():
        sizes = abs(np.concatenate([*map(departures, frames)]))
        yield {"tables": name, "within 1 error": np.mean(sizes < 1), "within 3": np.mean(sizes < 3)}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("tables", nargs="*", help="boston and all the real ones by default")
    parser.add_argument("--columns", type=int, default=12)
    parser.add_argument("--left-out", type=int, default=3, help="rows, one at a time")
    parser.add_argument("--draws", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.draws:
        shares = list(enumerate((0.03, 0.1, 0.2, 0.3), FIRST_SEED))
        gappy = {
            kind: [with_gaps(simulated(kind, 400, 9, k)[0], share, k) for k, share in shares]
            for kind in KINDS
        }
        named = real_tables(given.shared, given.tables, given.columns) if given.tables else ()
        show(list(draws(gappy | {name: [frame] for name, frame in named})))
        return
    for name, frame in real_tables(given.shared, given.tables, given.columns):
        show([{"table": name} | moves(frame, given.left_out, given.columns > 0)])


if __name__ == "__main__":
    main()

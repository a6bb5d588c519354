"""With gaps: how near the pooled score is to the exact sum, and whether "converged" can be trusted.

The exact sum is that of data augmentation at ess 1, on the tables where it converges in its time.
"""

import warnings
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show
from benchmarks.gaps import KINDS, simulated, with_gaps
from benchmarks.recovery import FIRST_SEED, Row
from ordermcmc.families.model import Model

THIN_ROWS = 4


def pooled_against_exact(repeats: int, seconds: float) -> Iterator[Row]:
    options = {"score": "bdeu", "ess": 1, "max_parents": 3, "missing": "impute"}
    options |= {"seed": 1, "quiet": True}
    for share in (0.05, 0.1, 0.2):
        misses, costs = [], []
        for seed in range(repeats):
            frame = with_gaps(
                simulated("categorical", 400, 8, 2 * FIRST_SEED + seed)[0], share, seed
            )
            cost, chains = cpu_seconds(
                lambda frame=frame: om.sample(frame, tolerance=0.02, max_time=seconds, **options)
            )
            with patch.object(Model, "pools_gaps", Model.needs_imputation):
                pooled = om.exact(frame, **options)
            if chains.converged:
                misses.append((pooled.edges - chains.edges).abs().max(axis=None))
                costs.append(cost)
        yield {
            "missing": share,
            "converged": f"{len(misses)} of {repeats}",
            "its CPU s": np.median(costs),
            "largest gap in an edge: median": np.median(misses),
            "worst": np.max(misses),
        }


def converged_runs(runs: int) -> Row:
    """Default runs against the exact method. Every other table has a column of a few cells."""
    errors = []
    for seed in range(runs):
        frame = simulated(KINDS[seed // 2 % len(KINDS)], 300, 7, FIRST_SEED + seed)[0]
        frame = with_gaps(frame, (0.1, 0.2, 0.3)[seed % 3], seed)
        if seed % 2:
            frame["thin"] = pd.Series(frame.iloc[:, 1].dropna().to_numpy()[-THIN_ROWS:])
        post = om.sample(frame, seed=seed, missing="impute", quiet=True)
        exact = om.exact(frame, missing="impute", quiet=True)
        thin = post.links["thin"].max() if "thin" in post.labels else 0.0
        errors += [((post.edges - exact.edges).abs().max(axis=None), thin)] * post.converged
    error, thin = np.max(errors, axis=0)
    return {"runs": runs, "converged": len(errors), "largest error": error, "thin link": thin}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=8, help="tables for each share of gaps")
    parser.add_argument("--seconds", type=float, default=10, help="for each data augmentation")
    parser.add_argument("--runs", type=int, default=200)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.repeats:
        show(list(pooled_against_exact(given.repeats, given.seconds)))
    if given.runs:
        show([converged_runs(given.runs)])


if __name__ == "__main__":
    main()

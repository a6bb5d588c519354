"""Whether stated standard errors are true: many default runs against exact answers.

Each run has a simulated table of its own, with 8 to 14 columns and 50 to 5,000 rows: of labels
under either weighting, and of every kind of column under the default options. Errors are
standardised where the exact probability is from 0.05 to 0.95, and their root mean square should
be near 1. Exact Markov and path probabilities have errors too, which are allowed for.
"""

import warnings

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show
from benchmarks.simulated_tables import simulate

FEATURES = ("edge", "markov", "path")
SETTINGS: dict[str, dict[str, object]] = {
    "order": {"score": "bdeu", "max_parents": 4},
    "dag": {"score": "bdeu", "max_parents": 4, "weighting": "dag"},
    "default": {},
}


def simulated(seed: int, is_mixed: bool) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    columns, rows = int(rng.integers(8, 15)), round(10 ** rng.uniform(1.7, 3.7))
    if is_mixed:
        return simulate("all together", rows, columns, seed)[0]
    edges = round(rng.uniform(0.8, 2) * columns)
    return om.examples.random_network(columns, edges=edges, seed=seed).simulate(rows, seed=seed)


def errors(seed: int, setting: str) -> list[dict[str, object]]:
    settings = SETTINGS[setting] | {"seed": seed, "jobs": 1, "quiet": True}
    table = simulated(seed, is_mixed=setting == "default")
    exact, post = om.exact(table, **settings), om.sample(table, **settings)
    lines = []
    for name in FEATURES:
        truth, found = exact.feature(name), post.feature(name)
        miss, middling = (
            found.probability - truth.probability,
            np.abs(truth.probability - 0.5) < 0.45,
        )
        standardised = miss[middling] / np.hypot(found.mcse, truth.mcse)[middling]
        lines.append(
            {
                "feature": name,
                "squares": np.square(standardised).sum(),
                "count": middling.sum(),
                "miss": np.abs(miss).max() * post.converged,
                "mcse": found.mcse.max(),
                "converged": post.converged,
                "seconds": post.account.seconds["sampling"],
            }
        )
    return lines


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--runs", type=int, default=200, help="under each setting")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore", om.RunWarning)
    seeds = range(given.first_seed, given.first_seed + given.runs)
    for setting in SETTINGS:
        lines = pd.DataFrame([line for seed in seeds for line in errors(seed, setting)])
        show(
            [
                {
                    "setting": setting,
                    "feature": name,
                    "converged": f"{own.converged.sum()} of {len(own)}",
                    "rms error/mcse": np.sqrt(own.squares.sum() / own["count"].sum()),
                    "largest error": own.miss.max(),
                    "largest mcse": own.mcse.max(),
                    "seconds a run": own.seconds.mean(),
                }
                for name, own in lines.groupby("feature")
            ]
        )


if __name__ == "__main__":
    main()

"""What each constant of the mixed score is worth: recovery with it halved, and with it doubled.

Tables of every simulated kind, with 10 columns and 500 or 4,000 rows, are solved exactly.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show
from benchmarks.recovery import FIRST_SEED, recovery
from benchmarks.simulated_tables import KINDS, simulate
from ordermcmc.models.flexible import constants


def exact_edges(frame: pd.DataFrame) -> np.ndarray:
    return om.exact(frame, quiet=True, seed=1).edges.to_numpy()


def by_kind(changes: dict[str, float], seeds: range) -> pd.DataFrame:
    constants.CHOSEN = constants.Constants(**changes)
    results = pd.DataFrame(
        {"kind": kind} | recovery(exact_edges, *simulate(kind, rows, 10, seed))
        for kind, rows, seed in product(KINDS, (500, 4000), seeds)
    ).groupby("kind", sort=False)
    return results.sum().assign(precision=results["average precision"].mean())


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="tables of each kind and size")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().repeats)
    changes = [{}] + [
        {name: type(value)(value * factor)}
        for name, value in constants.CHOSEN._asdict().items()
        for factor in (0.5, 2)
    ]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(by_kind, seeds=seeds), changes))
    show(
        [
            {
                "change": "".join(f"{name} = {value:g}" for name, value in change.items()),
                "mean AP": found.precision.mean(),
                "worst kind's": found.precision.min(),
            }
            | found[["links claimed", "false"]].sum().to_dict()
            for change, found in zip(changes, results, strict=True)
        ]
    )


if __name__ == "__main__":
    main()

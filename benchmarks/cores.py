"""How much faster two cores are than one, once the kernels are loaded.

The cores of a virtual machine may share hardware. So the same job is also run twice at once, in
separate processes, which shows the most that this machine can give.
"""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.common import new_parser, show, table_path
from ordermcmc.api.trials import rehearse
from ordermcmc.core.workers import open_workers
from ordermcmc.data import read_dataset
from ordermcmc.families import build_table
from ordermcmc.families.model import build_model
from ordermcmc.inference.method import Context
from ordermcmc.inference.registry import estimate
from ordermcmc.options import ModelOptions, SamplingOptions

TASKS = (
    ("sampling", "alarm-1000", 3, 0.0005),
    ("sampling", "hepar2-1000", 3, 0.001),
    ("scoring", "pigs-1000", 2, 0),
    ("scoring", "hailfinder-1000", 4, 0),
)


@cache
def prepared(stage: str, path: Path, bound: int, tolerance: float) -> Callable[..., object]:
    dataset, options = read_dataset(path), ModelOptions(max_parents=bound)
    table = build_table(build_model(dataset, options))
    if stage == "scoring":
        return lambda workers: build_table(build_model(dataset, options), workers=workers)
    sampling = SamplingOptions(seed=1, tolerance=tolerance)
    rehearse(table, sampling)
    return lambda workers: estimate(table, sampling, Context(workers))


def wall_seconds(task: tuple[str, Path, int, float], jobs: int) -> float:
    job = prepared(*task)
    with open_workers(jobs) as workers:
        began = time.perf_counter()
        job(workers=workers)
        return time.perf_counter() - began


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    rows = []
    for stage, name, bound, tolerance in TASKS:
        task = stage, table_path(arguments.shared, name), bound, tolerance
        with ProcessPoolExecutor(2, initializer=prepared, initargs=task) as processes:
            rounds = [
                (
                    wall_seconds(task, 1),
                    wall_seconds(task, 2),
                    np.mean(list(processes.map(wall_seconds, [task] * 2, [1] * 2))),
                )
                for _ in range(arguments.repeats)
            ]
        one, two, side_by_side = np.median(rounds, axis=0)
        speeds = {"two cores": one / two, "two processes": 2 * one / side_by_side}
        rows.append({"stage": stage, "table": name, "seconds on one core": one, **speeds})
    show(rows)


if __name__ == "__main__":
    main()

"""A small run's CPU seconds, from file to report, in units of importing Numba and pandas."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import ordermcmc as om
from benchmarks.common import new_parser, show


def seconds(*words: object, **environment: str) -> float:
    began = sum(os.times()[2:4])
    command = [sys.executable, *map(str, words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    return sum(os.times()[2:4]) - began


def main() -> None:
    new_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table, cache = Path(scratch, "asia.csv"), str(Path(scratch, "kernels"))
        om.examples.asia(seed=1).to_csv(table, index=False)
        command = ["-m", "ordermcmc", "run", table, "--out", Path(scratch, "run"), "--overwrite"]

        def run() -> float:
            return seconds(*command, "--seed", 1, "--quiet", NUMBA_CACHE_DIR=cache)

        waits = {"first": run(), "later": statistics.median(run() for _ in range(3))}
    unit = statistics.median(seconds("-c", "import numba, pandas") for _ in range(5))
    show([{"run": name, "seconds": wait, "units": wait / unit} for name, wait in waits.items()])


if __name__ == "__main__":
    main()

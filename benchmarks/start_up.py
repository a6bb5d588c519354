"""A small run's CPU seconds, from file to report, in units of importing Numba and pandas."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import ordermcmc as om
from benchmarks.common import new_parser, show


def seconds(*words: object, **environment: str) -> float:
    began = sum(os.times()[2:4])
    command = [sys.executable, *map(str, words)]
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    return sum(os.times()[2:4]) - began


def main() -> None:
    new_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table, cache = Path(scratch, "asia.csv"), str(Path(scratch, "kernels"))
        om.examples.asia(seed=1).to_csv(table, index=False)
        command = ["-m", "ordermcmc", "run", table, "--out", Path(scratch, "run"), "--overwrite"]

        def run() -> tuple[float, float]:
            """The unit is taken beside each run, since the machine's speed drifts."""
            wait = seconds(*command, "--seed", 1, "--quiet", NUMBA_CACHE_DIR=cache)
            return wait, wait / seconds("-c", "import numba, pandas")

        waits = {"first": run(), "later": np.median([run() for _ in range(9)], axis=0)}
    show([{"run": name, "seconds": wait, "units": units} for name, (wait, units) in waits.items()])


if __name__ == "__main__":
    main()

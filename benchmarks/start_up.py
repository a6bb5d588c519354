"""A small run's seconds, from file to report, in units of importing Numba and pandas."""

import tempfile
from pathlib import Path

import numpy as np

import ordermcmc as om
from benchmarks.common import command_usage, new_parser, show


def main() -> None:
    new_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        labels, mixed, gappy = (Path(scratch, f"{name}.csv") for name in "abc")
        om.examples.asia(seed=1).to_csv(labels, index=False)
        om.examples.asia(seed=1).mask(np.eye(5000, 8, dtype=bool)).to_csv(gappy, index=False)
        om.examples.cohort(seed=1).to_csv(mixed, index=False)

        def run(*words: object) -> tuple[float, float]:
            """The unit is taken beside each run, since the machine's speed drifts."""
            command = ["-m", "ordermcmc", "run", *words, "--out", Path(scratch, "run"), "--quiet"]
            cache = str(Path(scratch, "kernels"))
            wait, _ = command_usage(*command, "--overwrite", "--seed", 1, NUMBA_CACHE_DIR=cache)
            units = [command_usage("-c", "import numba, pandas")[0] for _ in range(3)]
            return wait, wait / np.median(units)

        waits = {
            "first": run(labels),
            "later": np.median([run(labels) for _ in range(5)], axis=0),
            "first with measurements": run(mixed),
            "first with gaps": run(gappy),
            "first with DAG weighting": run(labels, "--weighting", "dag"),
        }
    show([{"run": name, "seconds": wait, "units": units} for name, (wait, units) in waits.items()])


if __name__ == "__main__":
    main()

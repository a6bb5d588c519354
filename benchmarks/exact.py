"""Time and memory of the exact methods, and their distance from the reference answers."""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show, table_path

CASES = (
    ("votes", "order"),
    ("votes", "dag"),
    ("child-1000", "order"),
    ("child-1000", "dag"),
    ("mushroom", "order"),
    ("insurance-1000", "order"),
)
MODEL = {
    "score": "bdeu",
    "ess": 1,
    "max_parents": 3,
    "missing": "category",
    "seed": 1,
    "quiet": True,
}


def measure(shared: Path, name: str, weighting: str) -> dict[str, object]:
    """From the file to the Posterior: scoring, edges, draws and the best DAG."""
    warnings.simplefilter("ignore", om.RunWarning)
    om.exact(om.examples.asia(100, seed=1), weighting=weighting, **MODEL)  # Loads the kernels.
    began = time.perf_counter()
    cpu, post = cpu_seconds(
        lambda: om.exact(table_path(shared, name), weighting=weighting, **MODEL)
    )
    wall = time.perf_counter() - began
    truth = pd.read_csv(shared / "reference" / f"{name}.{weighting}.csv", index_col=0)
    return {
        "table": name,
        "columns": len(truth),
        "weighting": weighting,
        "seconds": wall,
        "CPU s": cpu,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "largest error": (post.edges - truth).abs().max().max(),
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("tables", nargs="*", help="only these tables")
    arguments = parser.parse_args()
    rows = []
    for name, weighting in CASES:
        if name in (arguments.tables or [name]):
            table_path(arguments.shared, name)
            # A process of its own, so that its peak memory is this case's alone.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                rows.append(process.submit(measure, arguments.shared, name, weighting).result())
    show(rows)


if __name__ == "__main__":
    main()

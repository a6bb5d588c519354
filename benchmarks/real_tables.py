"""Default runs on real tables: how long they take, and whether seeds agree."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show, table_path
from benchmarks.simulated_tables import simulate

TABLES = (
    *("airquality", "penguins", "pbc", "nhefs", "syntren-01"),
    *("males-panel", "us-macro", "esm-gratitude", "bfi", "nhanes-adults"),
)


def runs(name: str, data: Path | pd.DataFrame, seeds: int, max_time: float) -> dict[str, object]:
    """`disagreement` is the largest gap between two seeds, in standard errors."""
    started = time.perf_counter()
    cpu, posts = cpu_seconds(
        lambda: [om.sample(data, seed=own, max_time=max_time, quiet=True) for own in range(seeds)]
    )
    seconds = time.perf_counter() - started
    gaps = [
        (abs(posts[0].edges - own.edges) / np.hypot(posts[0].mcse(), own.mcse()).clip(1e-3)).max(
            None
        )
        for own in posts[1:]
    ]
    return {
        "table": name,
        "seconds": seconds / seeds,
        "CPU seconds": cpu / seeds,
        "converged": sum(post.converged for post in posts),
        "largest error": max(post.diagnostics["largest_mcse"] for post in posts),
        "disagreement": max(gaps, default=np.nan),
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--tables", nargs="+", default=[*TABLES, "20", "100"], help="or widths")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-time", type=float, default=120)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    om.sample(simulate("all together", 100, 14, 0)[0], tolerance=0.1, quiet=True)  # Loads kernels.
    for name in arguments.tables:
        if name.isdigit():
            data = simulate("all together", 1000, int(name), 1000)[0]
        else:
            data = table_path(arguments.shared, f"real/{name}")
        show([runs(name, data, arguments.seeds, arguments.max_time)])


if __name__ == "__main__":
    main()

"""Time and memory of `ordermcmc run` with default settings, from the file to the report."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show, table_path

PUBLIC = ("alarm-1000", "kirc", "hepar2-1000", "gsim-100", "andes-1000", "pigs-1000")
PARTS = ("public", "weak", "columns", "rows")

Row = dict[str, object]


def timed_run(name: str, table: Path, scratch: Path, *options: str) -> Row:
    out = scratch / "run"
    command = [sys.executable, "-m", "ordermcmc", "run", table, "--out", out, "--overwrite"]
    began = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--seed=1", "--quiet", *options], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        sys.exit(f"The run on {name} failed.")
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    row: Row = {
        "table": name,
        "bound": summary["max_parents"],
        "converged": summary["converged"],
        "wall s": seconds,
        "CPU s": usage.ru_utime + usage.ru_stime,
        **{stage: summary["seconds"].get(stage) for stage in ("reading", "scoring", "sampling")},
        "peak MB": usage.ru_maxrss // 1024,
    }
    print(f"{name}: {seconds:.0f} s", file=sys.stderr)
    return row


def simulated(scratch: Path, columns: int, rows: int) -> Path:
    path = scratch / "table.csv"
    om.examples.random_network(columns, seed=1).simulate(rows, seed=1).to_csv(path, index=False)
    return path


def measure(part: str, shared: Path, scratch: Path) -> list[Row]:
    if part == "public":
        return [timed_run(name, table_path(shared, name), scratch) for name in PUBLIC]
    if part == "weak":
        alarm = pd.read_csv(table_path(shared, "alarm-1000"), dtype=str, nrows=100)
        alarm.to_csv(scratch / "table.csv", index=False)
        pathfinder = table_path(shared, "pathfinder-1000")
        return [
            timed_run("100 rows of Alarm", scratch / "table.csv", scratch),
            timed_run("pathfinder-1000", pathfinder, scratch, "--missing=category"),
        ]
    shapes = {
        "columns": [(100, 1000), (300, 1000), (1000, 1000)],
        "rows": [(37, 20_000), (37, 200_000), (37, 2_000_000)],
    }
    return [
        timed_run(f"{rows:,} × {columns}", simulated(scratch, columns, rows), scratch)
        for columns, rows in shapes[part]
    ]


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--part", action="append", choices=PARTS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        timed_run("warming the cache", simulated(scratch, 8, 500), scratch)
        for part in arguments.part or PARTS:
            show(measure(part, arguments.shared, scratch))


if __name__ == "__main__":
    main()

"""What the benchmarks share: their options, the public tables, clocks and output."""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pandas as pd

Result = TypeVar("Result")


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="folder of public tables"
    )
    return parser


def table_path(shared: Path, name: str) -> Path:
    """The file of a public table. Without it the benchmark is skipped."""
    path = shared / "data" / f"{name}.csv"
    if (packed := path.with_suffix(".csv.gz")).is_file():
        return packed
    if not path.is_file():
        print(f"Skipped: there is no {path}. Name the folder of public tables with --shared.")
        sys.exit(0)
    return path


def cpu_seconds(job: Callable[[], Result]) -> tuple[float, Result]:
    began = time.process_time()
    result = job()
    return time.process_time() - began, result


def show(rows: list[dict[str, object]]) -> None:
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format), flush=True)


def command_usage(*words: object, **environment: str) -> tuple[float, resource.struct_rusage]:
    """The wall seconds and the resources of one Python process. Status 3 is a run out of time."""
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    command, began = [sys.executable, *map(str, words)], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        sys.exit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - began, usage

"""Time and memory of `ordermcmc run` with default settings, from the file to the report.

`disagreement` is the largest gap in an edge between the first seed and another, in standard errors
of at least 0.001. `links found` is the share of a simulated network's that are above a half.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import command_usage, new_parser, show, table_path
from benchmarks.simulated_tables import simulate

PARTS = {
    "public": ("alarm-1000", "kirc", "hepar2-1000", "gsim-100", "andes-1000", "pigs-1000"),
    "gaps": (
        *("real/airquality", "real/penguins", "votes", "../cases/ten-rows-with-gaps", "real/pbc"),
        *("real/nhefs", "../cases/mixed-with-gaps", "real/syntren-01", "alarm-1000:0.1"),
    ),
    "hard": ("real/bfi", "mushroom", "pathfinder-1000", "real/nhanes-adults"),
    "panels": ("real/males-panel", "real/us-macro", "real/esm-gratitude"),
    "simulated": ("1000x300", "1000x1000", "200000x37", "1000x20:mixed", "1000x100:mixed"),
}


def prepared(name: str, shared: Path, path: Path) -> tuple[Path, list[tuple[str, str]]]:
    """A table's file, and its true edges if it is simulated."""
    source, _, variant = name.partition(":")
    if source[0].isdigit():
        rows, columns = map(int, source.split("x"))
        if variant:
            frame, edges = simulate("all together", rows, columns, 1000)
        else:
            network = om.examples.random_network(columns, seed=2)
            frame, edges = network.simulate(rows, seed=2), network.edges
        frame.to_csv(path, index=False)
        return path, list(edges)
    if not variant:
        return table_path(shared, source), []
    frame = pd.read_csv(table_path(shared, source), dtype=str, keep_default_na=False)
    is_gap = np.random.default_rng(1).random(frame.shape) < float(variant)
    frame.mask(is_gap).to_csv(path, index=False)
    return path, []


def runs(table: Path, out: Path, seeds: int) -> Iterator[tuple[dict[str, float], om.Posterior]]:
    for seed in range(seeds):
        command = ["-m", "ordermcmc", "run", table, "--out", out, "--overwrite", "--quiet"]
        seconds, usage = command_usage(*command, "--seed", seed)
        summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
        figures = {"converged": summary["converged"], "seconds": seconds, **summary["seconds"]}
        yield figures | {"peak MB": usage.ru_maxrss // 1024}, om.load(out)


def measure(name: str, shared: Path, scratch: Path, seeds: int) -> dict[str, object]:
    table, truth = prepared(name, shared, scratch / "table.csv")
    figures, (first, *others) = zip(*runs(table, scratch / "run", seeds), strict=True)
    row = {"table": Path(name).name, **pd.DataFrame(figures).astype(float).mean()}
    if others:
        row["disagreement"] = max(
            (abs(first.edges - own.edges) / np.hypot(first.mcse(), own.mcse()).clip(1e-3)).max(None)
            for own in others
        )
    if truth:
        links = first.links > 0.5
        found = sum(links.loc[edge] for edge in truth if set(edge) <= set(links))  # Not constants.
        row |= {"links found": found / len(truth), "false": links.sum(axis=None) // 2 - found}
    return row


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "tables", nargs="*", default=list(PARTS), help="parts, public tables or ROWSxCOLUMNS"
    )
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in (own for part in given.tables for own in PARTS.get(part, [part])):
            show([measure(name, given.shared, Path(folder), given.seeds)])


if __name__ == "__main__":
    main()

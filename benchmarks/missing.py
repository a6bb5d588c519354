"""What missing cells cost in time and accuracy, and what imputation's approximations move."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show, table_path
from benchmarks.recovery import adjacency, average_precision, true_edges
from ordermcmc.core.arrays import NO_PARENT
from ordermcmc.core.progress import SILENT
from ordermcmc.core.workers import SERIAL
from ordermcmc.families import FamilyTable, build_table

Row = dict[str, object]

FEW_GAPS = 5
CHECKED_ORDERS = 20


def with_gaps(frame: pd.DataFrame, cells: int, seed: int) -> pd.DataFrame:
    is_gap = np.random.default_rng(seed).permutation(frame.size).reshape(frame.shape) < cells
    return frame.mask(is_gap)


def runs(shared: Path, name: str, shares: list[float], seed: int, **options: Any) -> Iterator[Row]:
    frame = pd.read_csv(table_path(shared, name), keep_default_na=False)
    for cells in [0, FEW_GAPS, *(round(share * frame.size) for share in shares)]:
        table = with_gaps(frame, cells, seed)
        om.sample(table.iloc[:100, :4], tolerance=0.1, max_time=0.1, quiet=True)  # Loads kernels.
        seconds, post = cpu_seconds(
            lambda table=table: om.sample(table, ess=1, seed=seed, jobs=1, quiet=True, **options)
        )
        edges, pairs = post.edges.to_numpy(), np.triu_indices(len(post.edges), 1)
        truth = adjacency(true_edges(shared, name), post.edges.index)
        yield {
            "table": name,
            "gaps": cells,
            "CPU s": seconds,
            "converged": post.converged,
            "largest error": post.estimates.diagnostics["largest_mcse"],
            "skeleton AP": average_precision((edges + edges.T)[pairs], (truth | truth.T)[pairs]),
            "unlisted mass": unlisted_mass(post) if cells else 0.0,
        }


def unlisted_mass(post: om.Posterior) -> float:
    """The expected number of families in a DAG that the pilots left out.

    It is taken on the chains' own completions and orders, from tables that are hardly pruned.
    """
    pilots = run_pilots(
        post.model, Gaps(post.dataset), post.options.sampling.seed, False, SERIAL, SILENT
    )
    listed = set(_families(pilots.shortlist.table))
    orders = post.estimates.draws.orders.reshape(-1, len(post.edges))
    masses = []
    for completed in post.completions[4::8]:
        table = build_table(post.model.with_data(completed), prune=1e-9)
        is_unlisted = np.array([family not in listed for family in _families(table)])
        for order in orders[:: len(orders) // CHECKED_ORDERS]:
            position, mass = np.append(np.argsort(order), -1), 0.0
            for child in range(table.variables):
                rows = table.rows_of(child)
                fits = position[table.parents[rows]].max(axis=1) < position[child]
                log_weight = table.log_weight[rows][fits]
                mass += np.average(
                    is_unlisted[rows][fits], weights=np.exp(log_weight - log_weight[0])
                )
            masses.append(mass)
    return float(np.mean(masses))


def _families(table: FamilyTable) -> Iterator[tuple[int, ...]]:
    for child in range(table.variables):
        for parents in table.parents[table.rows_of(child)].tolist():
            yield child, *(parent for parent in parents if parent != NO_PARENT)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--tables", nargs="+", default=["alarm-1000"], help="with known edges")
    parser.add_argument("--shares", nargs="*", type=float, default=[0.1], help="of cells to remove")
    parser.add_argument("--max-time", type=float, default=600, help="seconds for each run")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.tables:
        show(list(runs(args.shared, name, args.shares, args.seed, max_time=args.max_time)))


if __name__ == "__main__":
    main()

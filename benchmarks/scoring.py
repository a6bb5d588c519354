"""BDeu scoring with pruning, on one core, against pgmpy and Gibby on the same table."""

from pathlib import Path

import numpy as np

from benchmarks.common import cpu_seconds, new_parser, show, table_path
from benchmarks.gibby import open_gibby
from ordermcmc.data import read_dataset
from ordermcmc.data.dataset import Dataset
from ordermcmc.families import build_table
from ordermcmc.families.model import build_model
from ordermcmc.options.model import ModelOptions

PGMPY_FAMILIES = 100


def our_seconds(dataset: Dataset, bound: int, repeats: int) -> tuple[float, dict[str, int]]:
    """The median time from an encoded table to a pruned one, once the kernels are loaded."""
    options = ModelOptions(score="bdeu", ess=1, max_parents=bound)

    def job() -> dict[str, int]:
        return build_table(build_model(dataset, options)).account

    account = job()
    return float(np.median([cpu_seconds(job)[0] for _ in range(repeats)])), account


def pgmpy_seconds_per_family(dataset: Dataset, bound: int) -> float:
    from pgmpy.structure_score import BDeu

    scorer = BDeu(dataset.to_frame(), equivalent_sample_size=1)
    rng = np.random.default_rng(0)
    families = [rng.permutation(dataset.names)[: bound + 1].tolist() for _ in range(PGMPY_FAMILIES)]
    seconds, _ = cpu_seconds(lambda: [scorer.local_score(f[0], tuple(f[1:])) for f in families])
    return seconds / PGMPY_FAMILIES


def gibby_seconds(program: Path, dataset: Dataset, bound: int) -> float:
    """The time of the quicker of its two ways of pruning, with no sampling."""
    with open_gibby(program, dataset, bound) as gibby:
        return min(gibby.scoring_seconds(pruning) for pruning in (1, 2))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--table", default="alarm-1000")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--gibby", type=Path, help="path of the Gibby program")
    arguments = parser.parse_args()
    dataset = read_dataset(table_path(arguments.shared, arguments.table))
    rows = []
    for bound in (3, 4):
        seconds, account = our_seconds(dataset, bound, arguments.repeats)
        per_family = seconds / account["sets_scored"]
        row: dict[str, object] = {
            "parents": bound,
            "families": account["sets_scored"],
            "kept": account["sets_kept"],
            "CPU ms": 1e3 * seconds,
            "ns per family": 1e9 * per_family,
            "times pgmpy": round(pgmpy_seconds_per_family(dataset, bound) / per_family),
        }
        if arguments.gibby:
            peer = gibby_seconds(arguments.gibby, dataset, bound)
            row |= {"Gibby CPU s": peer, "times Gibby": peer / seconds}
        rows.append(row)
    show(rows)


if __name__ == "__main__":
    main()

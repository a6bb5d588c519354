"""The family table that each method needs."""

from typing import TYPE_CHECKING

from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.families.table import FamilyTable
from ordermcmc.options import SamplingOptions

if TYPE_CHECKING:
    from ordermcmc.families.model import Model

EXACT_METHODS = ("exact", "enumerate")
MOST_PRUNED = {"exact": 1e-7, "enumerate": 0.0}


def table_for(
    model: "Model",
    sampling: SamplingOptions,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> FamilyTable:
    """Exact methods prune next to nothing; single-edge moves need a way up to every good set."""
    from ordermcmc.families import build_table

    return build_table(
        model,
        prune=min(model.options.prune, MOST_PRUNED.get(sampling.method, 1.0)),
        keep_subsets=sampling.method in ("structure", "hillclimb"),
        workers=workers,
        progress=progress,
    )

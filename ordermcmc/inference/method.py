"""What a method of inference must offer. `registry.py` lists them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ordermcmc.core.arrays import Floats
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.data.dataset import Dataset
from ordermcmc.families import FamilyTable, build_table
from ordermcmc.families.model import Model
from ordermcmc.inference.checkpoint import Checkpoint
from ordermcmc.inference.estimates import Estimates
from ordermcmc.options import SamplingOptions


@dataclass(frozen=True)
class Context:
    """Where a method works and reports. With the table's `model`, it can give the evidence."""

    workers: Workers = SERIAL
    progress: Progress = SILENT
    checkpoint: Checkpoint | None = None
    model: Model | None = None


PLAIN = Context()

# Of the time limit. The rest lets a method give a rough answer from the sets scored by then.
SCORING_SHARE = 0.7

Imputed = tuple[Estimates, list[Dataset]]
"""The estimates, and completions that come chain after chain."""


@dataclass(frozen=True)
class Method:
    """A way from a table of weighted parent sets to the posterior.

    Attributes
    ----------
    kind
        An "exact" answer, an "mcmc" one with errors and checkpoints, or a biased "search".
    describe
        Sentences for a paper's methods section.
    weightings
        Those that it can target. The first is its default.
    check
        Refuses a number of variables or an option, before anything is scored.
    needs_subsets, most_pruned
        Whether its table must hold a way up to every set, and the most mass that it may lack.
    takes_plus_one
        Whether under these options it can run on a table's `plus_one`.
    impute
        Runs on a pooled model's table, and draws the missing cells of the context's model too.
    anytime
        For comparisons: after each block of work, the edge probabilities and whether it is done.
    largest_kernel
        For a first run to compile ahead: it, and a function that calls it.
    """

    name: str
    title: str
    kind: Literal["exact", "mcmc", "search"]
    run: Callable[[FamilyTable, SamplingOptions, Context], Estimates]
    describe: Callable[[SamplingOptions, Estimates], str]
    weightings: tuple[str, ...] = ("order", "dag")
    check: Callable[[int, SamplingOptions], None] = lambda variables, options: None
    needs_subsets: bool = False
    most_pruned: float = 1.0
    impute: Callable[[Model, FamilyTable, SamplingOptions, Context], Imputed] | None = None
    anytime: Callable[[FamilyTable, SamplingOptions], Iterator[tuple[Floats, bool]]] | None = None
    largest_kernel: tuple[Any, Callable[[], None]] | None = None
    takes_plus_one: Callable[[SamplingOptions], bool] = lambda options: False

    def table(
        self, model: Model, context: Context = PLAIN, options: SamplingOptions | None = None
    ) -> FamilyTable:
        """Given a run's options, it may be fit for that run alone."""
        return build_table(
            model,
            prune=min(model.options.prune, self.most_pruned),
            keep_subsets=self.needs_subsets,
            workers=context.workers,
            progress=context.progress,
            takes_plus_one=options is not None and self.takes_plus_one(options),
            time_share=1.0 if self.kind == "exact" else SCORING_SHARE,
        )

"""One method with one seed, run in this thread against its CPU clock."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.progress import Progress
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.registry import method_of
from ordermcmc.options import SamplingOptions

# An estimate is noted each time the clock has grown by this factor, and at the end.
SPACING = 1.25


class Trial(NamedTuple):
    """`edges[i]` is the estimate after `seconds[i]`. `converged_at` is when a run would have
    stopped by itself, or NaN."""

    seconds: Floats
    edges: list[Floats]
    converged_at: float

    def edges_at(self, seconds: float) -> Floats:
        """The estimate noted nearest to that time."""
        return self.edges[np.abs(self.seconds - seconds).argmin()]


def rehearse(table: FamilyTable, options: SamplingOptions) -> None:
    """Load the kernels, so that no trial pays for that."""
    next(_estimates(table, options))


def run_trial(
    table: FamilyTable, options: SamplingOptions, budget: float, progress: Progress
) -> Trial:
    """Run on after convergence, and stop after the block of work that ends nearest the budget."""
    seconds: list[float] = []
    edges: list[Floats] = []
    began, before, converged_at = time.thread_time(), 0.0, math.nan
    for estimate, converged in _estimates(table, options):
        now = time.thread_time() - began
        if converged and math.isnan(converged_at):
            converged_at = now
        is_last = now + (now - before) / 2 >= budget
        if is_last or not seconds or now > SPACING * seconds[-1]:
            seconds.append(now)
            edges.append(estimate)
        if is_last:
            break
        progress.advance(now / budget)
        before = now
    return Trial(np.array(seconds), edges, converged_at)


def _estimates(table: FamilyTable, options: SamplingOptions) -> Iterator[tuple[Floats, bool]]:
    """After each block of work, the edge probabilities and whether the run has converged."""
    anytime = method_of(options).anytime
    assert anytime is not None
    return anytime(table, options)

"""From a table with gaps to estimates and completed tables."""

from dataclasses import replace

from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.data import Dataset
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model
from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.mcmc.checkpoint import Checkpoint
from ordermcmc.inference.mcmc.driver import drive
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.history import kept_fills
from ordermcmc.inference.mcmc.missing.pilots import run_pilots
from ordermcmc.inference.mcmc.missing.sampler import GapSampler
from ordermcmc.options import SamplingOptions


def sample_with_gaps(
    model: Model,
    options: SamplingOptions,
    *,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    checkpoint: Checkpoint | None = None,
) -> tuple[Model, FamilyTable, Estimates, list[Dataset]]:
    """The table is that of one completion. The completions come chain after chain."""
    gaps = Gaps(model.dataset)
    pilots = run_pilots(model, gaps, options, workers, progress)
    sampler = GapSampler(pilots.cells, pilots.shortlist, options, pilots.starts)
    run, estimates = drive(sampler, options, workers, progress, checkpoint)
    steps = run.reportable.steps
    completions = [gaps.as_read(fills) for own in run.states for fills in kept_fills(own, steps)]
    estimates = replace(estimates, warnings=(*estimates.warnings, *gaps.warnings))
    return model, pilots.table, estimates, completions

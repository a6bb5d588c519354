"""Markov chains over orders and over DAGs, and the one driver that runs them."""

from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.mcmc.chain import Sampler
from ordermcmc.inference.mcmc.checkpoint import Checkpoint
from ordermcmc.inference.mcmc.driver import drive
from ordermcmc.options import SamplingOptions


def new_sampler(table: FamilyTable, options: SamplingOptions) -> Sampler:
    if options.method == "structure":
        from ordermcmc.inference.mcmc.structure import StructureSampler

        return StructureSampler(table, options)
    from ordermcmc.inference.mcmc.order.sampler import OrderSampler

    return OrderSampler(table, options)


def sample_table(
    table: FamilyTable,
    options: SamplingOptions,
    *,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    checkpoint: Checkpoint | None = None,
) -> Estimates:
    """Run the chains until they converge, time runs out or the user interrupts."""
    return drive(new_sampler(table, options), options, workers, progress, checkpoint)[1]

"""Samplers as methods: the driver gives each its chains, errors, stopping and checkpoints."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ordermcmc.core.arrays import Floats
from ordermcmc.core.deadline import OutOfTimeError
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model
from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.mcmc.chain import Sampler
from ordermcmc.inference.mcmc.convergence import INFINITE_RHAT
from ordermcmc.inference.mcmc.driver import drive
from ordermcmc.inference.mcmc.lattice.sampler import LatticeSampler
from ordermcmc.inference.mcmc.missing.engines import Engine, OrderEngine, StructureEngine
from ordermcmc.inference.mcmc.missing.sampler import GapSampler
from ordermcmc.inference.mcmc.order.kernel import run_sweeps
from ordermcmc.inference.mcmc.order.moves.registry import check_moves
from ordermcmc.inference.mcmc.order.sampler import OrderSampler, compile_steps
from ordermcmc.inference.mcmc.run import Run
from ordermcmc.inference.mcmc.structure.sampler import StructureSampler
from ordermcmc.inference.mcmc.two_stage import TwoStageSampler
from ordermcmc.inference.method import Context, Imputed, Method
from ordermcmc.options import SamplingOptions


def mcmc_method(
    name: str,
    title: str,
    sampler: type[Sampler],
    engine: type[Engine] | None = None,
    rather: Callable[[FamilyTable, SamplingOptions, Workers], Sampler | None] = lambda *_: None,
    **traits: Any,
) -> Method:
    """The sampler is made from a table and the options, unless `rather` has a better one for them.

    With an engine it can take gaps.
    """
    usual: Callable[..., Sampler] = sampler

    def new(table: FamilyTable, options: SamplingOptions, workers: Workers = SERIAL) -> Sampler:
        if table.coarse:
            return TwoStageSampler(new(table.coarse, options, workers), table, workers)
        return rather(table, options, workers) or usual(table, options)

    def run(table: FamilyTable, options: SamplingOptions, context: Context) -> Estimates:
        own = new(table, options, context.workers)
        return own.reviewed(drive(own, options, _for_table(context, table))[1])

    def impute(
        pooled: Model, table: FamilyTable, options: SamplingOptions, context: Context
    ) -> Imputed:
        assert engine and context.model
        joint = GapSampler(context.model, pooled, table, engine, options, context.workers)
        run, estimates = drive(joint, options, _for_table(context, table))
        return estimates, joint.completions(run.chains, run.reportable.steps)

    def describe(options: SamplingOptions, estimates: Estimates) -> str:
        return _described(*sampler.describe(options, estimates.diagnostics), options, estimates)

    method = Method(
        name,
        title,
        "mcmc",
        run,
        describe,
        impute=impute if engine else None,
        anytime=lambda table, options: running_estimates(Run(new(table, options), options)),
        **traits,
    )
    return method


def _for_table(context: Context, table: FamilyTable) -> Context:
    """A table that was cut short cannot be made again, so its chains are not saved or resumed."""
    if context.checkpoint is None or not table.is_cut_short:
        return context
    if context.checkpoint.read():
        raise OutOfTimeError(
            "Time ran out before the saved chains' parent sets had been scored again. "
            "Give a longer `max_time`."
        )
    context.checkpoint.write({})
    return replace(context, checkpoint=None)


def running_estimates(run: Run) -> Iterator[tuple[Floats, bool]]:
    steps_behind_estimate = 0
    while True:
        run.absorb(run.compute(SERIAL))
        # Each window of warm-up starts a new average. Until it has grown, the old one is better.
        if 2 * run.reportable.steps >= steps_behind_estimate or run.converged:
            estimate, steps_behind_estimate = run.edges(), run.reportable.steps
        yield estimate, run.converged


def _described(space: str, moves: list[str], options: SamplingOptions, estimates: Estimates) -> str:
    checks = estimates.diagnostics
    listed = " and ".join(filter(None, [", ".join(moves[:-1]), *moves[-1:]]))
    figures = (
        "The largest Monte Carlo standard error of an edge or Markov probability was "
        f"{checks['largest_mcse']:.2g}"
    )
    if checks["rhat"] is not None:
        rhat = "infinite" if checks["rhat"] == INFINITE_RHAT else f"at most {checks['rhat']:.3f}"
        figures += (
            "; over the log score and the least certain features, split R-hat was "
            f"{rhat} and the effective sample size at least {checks['ess']:,.0f}"
        )
    sentences = [
        f"We ran {options.chains} independent Markov chains over {space}, for "
        f"{checks['sweeps']:,} sweeps each after {checks['warm_up_sweeps']:,} of warm-up",
        listed and f"The chains moved by {listed}",
        "The missing cells were sampled along with the structure" * ("imputations" in checks),
        figures,
        f"The run did not converge: {'; '.join(checks['doubts'])}" * (not estimates.converged),
    ]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


ORDER_MCMC = mcmc_method(
    "order",
    "order-MCMC",
    OrderSampler,
    OrderEngine,
    LatticeSampler.if_dense,
    largest_kernel=(run_sweeps, compile_steps),
    takes_plus_one=LatticeSampler.serves,
    check=lambda _, own: check_moves(own.move_mix),
)
STRUCTURE_MCMC = mcmc_method(
    "structure",
    "structure-MCMC",
    StructureSampler,
    StructureEngine,
    weightings=("dag",),
    needs_subsets=True,
)

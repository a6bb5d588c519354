"""From a Dataset to a Posterior, by any method."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from ordermcmc.api.hidden import with_hidden_causes
from ordermcmc.api.posterior import Posterior
from ordermcmc.core.deadline import OutOfTimeError, time_is_up, time_limit, what_is_left
from ordermcmc.core.errors import InputError, TooLargeError
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.machine import memory_limit
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.data import Dataset
from ordermcmc.data.stacking import with_gaps_from
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model
from ordermcmc.hidden.explanations import Hidden, hidden_causes
from ordermcmc.hidden.finding import check_hidden
from ordermcmc.inference.checkpoint import Checkpoint
from ordermcmc.inference.drawn_cells import with_gap_errors
from ordermcmc.inference.mcmc.missing.structural_em import scored_model
from ordermcmc.inference.method import Context
from ordermcmc.inference.registry import method_of, with_weighting
from ordermcmc.io.knowledge import with_files
from ordermcmc.models.registry import has_ess
from ordermcmc.options import Options, SamplingOptions
from ordermcmc.result.account import Account
from ordermcmc.result.lagged import lagged_features

BYTES_A_PAIR, BYTES_A_PAIR_AND_CHAIN = 130, 20
CUT_SHORT = "there was no time to score all the parent sets that may matter"


class Stopwatch(dict[str, float]):
    """Seconds by stage."""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self[name] = self.get(name, 0.0) + time.perf_counter() - started


def check_method(model: Model, sampling: SamplingOptions) -> None:
    """Refuse, before any scoring, a table that the method cannot take."""
    dataset = model.dataset
    check_hidden(model)
    if model.draws_gaps and not method_of(sampling).impute:
        gappy = next(c for c in dataset.all_columns if c.gaps.any())
        raise InputError(
            f"The table has missing cells, as in {gappy.name!r}, and `method={sampling.method!r}` "
            "cannot average over them. Add `missing='drop'` or `missing='category'`, "
            "or use `method='order'`" + " or `ess='auto'`" * has_ess(model.score) + "."
        )
    method_of(with_weighting(sampling)).check(len(dataset.columns), sampling)
    check_width(len(dataset.columns), sampling)


def check_width(columns: int, sampling: SamplingOptions, share_used: float = 1.0) -> None:
    """Refuse a table whose tallies, which have an entry for each pair, cannot fit in memory."""
    chains = sampling.chains if method_of(sampling).kind == "mcmc" else 0
    needed = columns**2 * (BYTES_A_PAIR + chains * BYTES_A_PAIR_AND_CHAIN)
    if needed * share_used**2 > (limit := memory_limit()):
        raise TooLargeError(
            f"{columns:,} columns need over {needed / 1e9:,.1f} GB of memory, and this job has "
            f"{limit / 1e9:,.1f} GB. Keep the columns that matter; or, if each row is a variable, "
            "use `transpose=True`."
        )


def infer(
    model: Model,
    options: Options,
    *,
    table: FamilyTable | None = None,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    checkpoint: Checkpoint | None = None,
    seconds: Stopwatch | None = None,
    command: str = "",
    with_bootstrap: bool = True,
) -> Posterior:
    """Score the model, unless its `table` is given, and run the method. The seed must be set.

    Without the bootstrap, any hidden causes are those of their best explanation: one run.
    """
    seconds = Stopwatch() if seconds is None else seconds
    context = Context(workers, progress, checkpoint, model)
    with time_limit(options.sampling.max_time):
        with seconds.stage("scoring"):
            scored = scored_model(model, workers, progress)
            hidden = (
                None
                if table
                else _hidden(model, scored, options.sampling, progress, with_bootstrap)
            )
        if hidden is None:
            post = _run(model, scored, table, options, context, seconds, command)
            return replace(post, estimates=with_gap_errors(post.estimates, model), used=post.in_use)
        post = with_hidden_causes(
            _runs(hidden, options, context, seconds, command), hidden, options
        )
    return replace(post, account=replace(post.account, seconds=dict(seconds)))


def _hidden(
    model: Model, scored: Model, sampling: SamplingOptions, progress: Progress, with_bootstrap: bool
) -> Hidden | None:
    """By default, they are left out if they would make the table too wide for the method."""
    if model.options.hidden:
        progress.stage("Looking for hidden causes")
    with_bootstrap &= sampling.method not in ("enumerate", "hillclimb")  # Their DAGs are weighted.
    if hidden := hidden_causes(model, scored, with_bootstrap):
        try:
            check_method(hidden.explanations[0].model, sampling)
        except InputError:
            if model.options.hidden == "auto":
                return None
            raise
    return hidden


def _runs(
    hidden: Hidden, options: Options, context: Context, seconds: Stopwatch, command: str
) -> list[Posterior]:
    """One for each explanation, while time lasts. Only the first has checkpoints.

    Their tolerances are such that their average has the one asked for.
    """
    runs: list[Posterior] = []
    for place, (model, share, *_) in enumerate(hidden.explanations):
        if runs and (time_is_up() or runs[-1].estimates.interrupted):
            break
        sampling = options.sampling
        own = options.with_sampling(
            seed=(sampling.seed or 0) + place, tolerance=sampling.tolerance / share**0.5
        )
        context = replace(context, model=model, checkpoint=None if runs else context.checkpoint)
        try:
            with what_is_left() if runs else nullcontext():
                with seconds.stage("scoring"):
                    scored = scored_model(model, context.workers, context.progress)
                runs.append(_run(model, scored, None, own, context, seconds, command))
        except OutOfTimeError:
            if not runs:
                raise
            break
    return runs


def _run(
    model: Model,
    scored: Model,
    table: FamilyTable | None,
    options: Options,
    context: Context,
    seconds: Stopwatch,
    command: str,
) -> Posterior:
    dataset, sampling, method = model.dataset, options.sampling, method_of(options.sampling)
    completions: list[Dataset] = []
    with seconds.stage("scoring"):
        table = table or method.table(scored, context, sampling)
    with seconds.stage("sampling"):
        if model.draws_gaps and method.impute:
            estimates, completions = method.impute(scored, table, sampling, context)
        else:
            estimates = method.run(table, sampling, context)
    if table.is_cut_short:
        estimates = estimates.doubted(CUT_SHORT)
    forbidden = model.forbidden
    if model.rebuildable:
        forbidden = forbidden | (scored.scorer.opposed() & ~model.required)
        if dataset.has_gaps and not completions:
            completions = [with_gaps_from(dataset, own) for own in scored.scorer.tables()]
    lagged = lagged_features(dataset, table, estimates.draws)
    estimates = replace(estimates, features=estimates.features | lagged)
    warnings = (*dataset.warnings, *scored.warnings, *table.warnings, *estimates.warnings)
    account = Account(
        score=model.score,
        max_parents=int(table.max_parents),
        parent_sets=len(table.log_weight),
        pruned_mass=float(table.pruned_mass),
        families=table.account,
        model=model.record(),
        rebuildable=model.rebuildable,
        warnings=tuple(dict.fromkeys(warnings)),
        command=command,
        seconds=dict(seconds),
    )
    knowledge = Knowledge.of(
        table.variables,
        required=model.required,
        forbidden=forbidden,
        intervened=dataset.intervened,
    )
    options = Options(dataset.options or options.reading, model.options, sampling)  # No patterns.
    return Posterior(dataset, options, estimates, account, knowledge, completions, (model, table))


def run_options(**keywords: Any) -> Options:
    """Checked options, with their method's weighting and the contents of their files."""
    options = Options.of(**keywords)
    return Options(options.reading, with_files(options.model), with_weighting(options.sampling))

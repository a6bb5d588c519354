"""The main job: a table in, a Posterior out, and a run folder if one is wanted."""

import time
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from secrets import randbelow
from typing import Any

import pyarrow

from ordermcmc.api.first_run import preparing
from ordermcmc.api.inference import Stopwatch, check_method, check_width, infer, run_options
from ordermcmc.api.posterior import Posterior
from ordermcmc.api.resuming import checkpoint_in, identity_of, notes_on_resuming, saved_run
from ordermcmc.core.deadline import time_limit
from ordermcmc.core.display import open_display
from ordermcmc.core.errors import InputError
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.text import printable
from ordermcmc.core.workers import open_workers
from ordermcmc.data import Dataset, read_dataset
from ordermcmc.effects.tables import is_small, outcomes_of
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model, build_model
from ordermcmc.inference.registry import METHODS, method_of
from ordermcmc.io.folder import check_run_fits, claim, write_run
from ordermcmc.io.jkl import is_jkl, read_jkl
from ordermcmc.models.registry import check_censoring, may_be_flexible
from ordermcmc.options import Options
from ordermcmc.options.spelling import repeat_command
from ordermcmc.views.summary import link_lines

WRITING_SHARE, MOST_WRITING = 0.15, 30.0
"""Sampling leaves this share of the time limit for writing, up to so many seconds."""

WIDE, TOLERANCE_BESIDE_AN_OUTCOME = 50, 0.02
"""An outcome comes last in every order, so its own edges are precise long before the others."""


class RunWarning(UserWarning):
    """Something about the table or the model deserves a look. `Posterior.warnings` keeps it."""


class NotConvergedWarning(RunWarning):
    """Sampling stopped before the result could be trusted."""


def sample(
    data: Any,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    resume: bool = False,
    report: bool = True,
    save_scores: bool = False,
    quiet: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Posterior:
    """The posterior probabilities of a Bayesian network's features, given a table.

    Ctrl-C during sampling returns what there is so far, marked as not converged.

    Parameters
    ----------
    data
        A DataFrame, an array, or the path of a table or of a `.jkl` file of scores.
    out
        A run folder to write. It also holds the checkpoints that `resume` continues from.
    overwrite, resume
        Replace or continue the run that `out` holds. Given both, it is continued.
    report, save_scores
        Whether `out` gets the report and plots, and the family scores as `scores.jkl`.
    quiet
        Show no progress.
    executor, scheduler
        A `concurrent.futures` executor, or the address of a Dask scheduler, to do the work.
    **options
        The options of `ordermcmc run`, with underscores: `seed`, `method`, `weighting`,
        `max_parents`, `score`, `ess`, `prior`, `forbid`, `require`, `missing`, `tolerance`...

    Raises
    ------
    InputError
        If the table or an option cannot be used. Nothing has then been written.
    """
    with open_display(quiet) as progress:
        post = run(
            data,
            options,
            out=None if out is None else Path(out),
            overwrite=overwrite,
            resume=resume,
            report=report,
            save_scores=save_scores,
            executor=executor,
            scheduler=scheduler,
            progress=progress,
        )
    for warning in post.warnings:
        warnings.warn(printable(warning), RunWarning, stacklevel=2)
    if not post.converged:
        warnings.warn(post.verdict, NotConvergedWarning, stacklevel=2)
    return post


def exact(data: Any, *, method: str = "exact", **options: Any) -> Posterior:
    """The exact posterior, by subset recursion or `method="enumerate"`. See `sample`."""
    if method not in METHODS or METHODS[method].kind != "exact":
        raise InputError(
            f"The method {method!r} is not exact. Use exact or enumerate, or sample()."
        )
    return sample(data, method=method, **options)


def new_seed() -> int:
    return randbelow(10**9)


def run(
    data: Any,
    keywords: dict[str, Any],
    *,
    out: Path | None = None,
    overwrite: bool = False,
    resume: bool = False,
    report: bool = True,
    save_scores: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
    spell: Callable[[str], str] = str,
) -> Posterior:
    """`sample`, without its display and warnings. An interrupted run writes only its checkpoint.

    `spell` puts the options that stored warnings name in the caller's own terms.
    """
    # The scores in a file hold their prior already, and have no rows to coarsen.
    if keywords.get("directions") == "auto":
        keywords = {name: value for name, value in keywords.items() if name != "directions"}
    supplied = {"prior": "uniform", "directions": "structure"} if is_jkl(data) else {}
    options = run_options(**supplied | keywords)
    if resume and out is None:
        raise InputError("There is no run to resume. Give its folder as `out`.")
    started, seconds = time.perf_counter(), Stopwatch()
    method = method_of(options.sampling)
    chains, limit = method.kind == "mcmc", options.sampling.max_time
    with (
        nullcontext() if out is None else claim(out, reuse=overwrite or resume) as folder,
        open_workers(options.sampling.jobs, executor, scheduler, progress) as workers,
        preparing(method, workers.jobs),
        time_limit(limit, reserve=0 if out is None else min(WRITING_SHARE * limit, MOST_WRITING)),
    ):
        saved = saved_run(folder) if folder and resume else None
        for name, value in saved.choices.items() if saved else ():
            if name not in keywords and value != getattr(options.model, name):
                keywords, options = keywords | {name: value}, options.changed(**{name: value})
        if folder:
            named = Options.of(**keywords).model  # A knowledge file may name other files.
            inputs = [data, named.edge_odds, named.allow_list, *keywords.values()]
            check_run_fits(folder, inputs, report=report, scores=save_scores, checkpointed=chains)
        progress.stage("Reading")
        with seconds.stage("reading"):
            may_guess = not (saved and saved.began_before_keys)
            dataset = None if is_jkl(data) else _read(data, options, may_guess)
            inherited = saved.inherited(dataset) if saved else {}
            options = options.changed(**{k: inherited[k] for k in inherited.keys() - keywords})
            if dataset is None:
                model, table = _read_scores(data, options)
            else:
                model, table = build_model(dataset, options.model), None
                if not saved:
                    check_censoring(dataset, model.score)
        if "tolerance" not in keywords and model.options.outcome and model.design.nodes > WIDE:
            options = options.with_sampling(tolerance=TOLERANCE_BESIDE_AN_OUTCOME)
        check_method(model, options.sampling)
        if save_scores and model.draws_gaps:
            raise InputError(
                "A table with missing cells has no single set of scores for `save_scores`. "
                "Add `missing='drop'` or `missing='category'`."
            )
        seed = saved.identity["seed"] if saved else options.sampling.seed
        seed, checkpoint = new_seed() if seed is None else seed, None
        if folder:
            identity = identity_of(model, table, options.sampling) | {"inherited": inherited}
            if saved:
                saved.check(identity)
            if chains:
                continued = None if saved and saved.has_earlier_score(model) else saved
                checkpoint = checkpoint_in(folder, identity | {"seed": seed}, continued, progress)
        notes = notes_on_resuming(out, saved, model) if resume else ()
        for note in notes:
            progress.note(note)
        post = infer(
            model,
            options.with_sampling(seed=seed),
            table=table,
            workers=workers,
            progress=progress,
            checkpoint=checkpoint,
            seconds=seconds,
            command=repeat_command(data, inherited | keywords | {"seed": seed}),
        )
        notes += tuple(checkpoint.faults if checkpoint else ())
        account = replace(post.account, warnings=tuple(map(spell, (*notes, *post.warnings))))
        post = replace(post, account=account, used=post.in_use)
        if folder and not post.estimates.interrupted:
            _write(post, folder, progress, report, save_scores, checkpoint is not None)
    outcome = ("Converged" if post.converged else "Not converged") if chains else "Finished"
    progress.finish(f"{outcome} after {time.perf_counter() - started:.1f} s.")
    return post


def _write(
    post: Posterior, folder: Path, progress: Progress, report: bool, scores: bool, is_saved: bool
) -> None:
    """Where the effects will take a while, the links are saved and shown first."""
    progress.stage("Writing")
    if outcomes_of(post) and not is_small(post):
        write_run(post, folder, report=False, effects=False, checkpointed=is_saved)
        for line in (*link_lines(post), f"These are saved in {folder}. The effects follow."):
            progress.note(line)
    write_run(post, folder, report=report, scores=scores, checkpointed=is_saved)


def _read(data: Any, options: Options, may_guess: bool) -> Dataset:
    def check_columns(count: int) -> None:
        check_width(count, options.sampling, share_used=0.5)

    guesses_keys = may_guess and may_be_flexible(options.model)
    dataset = read_dataset(data, options.reading, check_columns, guesses_keys=guesses_keys)
    pyarrow.default_memory_pool().release_unused()  # Or it keeps twice a long file's size.
    return dataset


def _read_scores(path: Any, options: Options) -> tuple[Model, FamilyTable]:
    for spec in fields(options.reading):
        if getattr(options.reading, spec.name) != spec.default:
            raise InputError(f"A .jkl file is not a table. Leave out `{spec.name}`.")
    return read_jkl(path, options.model)

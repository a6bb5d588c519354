"""The main job: a table in, a Posterior out, and a run folder if one is wanted."""

import time
import warnings
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from secrets import randbelow
from typing import Any

from ordermcmc.api.inference import CHAIN_METHODS, Stopwatch, check_method, infer
from ordermcmc.api.resuming import checkpoint_in, identity_of, seed_to_resume
from ordermcmc.core.display import open_display
from ordermcmc.core.errors import InputError
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.text import printable
from ordermcmc.core.workers import open_workers
from ordermcmc.data import read_dataset
from ordermcmc.families import FamilyTable
from ordermcmc.families.for_method import EXACT_METHODS
from ordermcmc.families.jkl import is_jkl, read_jkl
from ordermcmc.families.model import Model, build_model
from ordermcmc.options import Options
from ordermcmc.options.fields import flag
from ordermcmc.options.spelling import repeat_command
from ordermcmc.posterior.folder import check_not_a_result, claim, write_run
from ordermcmc.posterior.result import Posterior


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
    if method not in EXACT_METHODS:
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
) -> Posterior:
    """`sample`, without its display and warnings. An interrupted run writes only its checkpoint."""
    # The scores in a file hold their prior already.
    options = Options.of(**({"prior": "uniform"} if is_jkl(data) else {}) | keywords)
    if resume and out is None:
        raise InputError("There is no run to resume. Give its folder as out.")
    if out is not None and isinstance(data, str | Path):
        check_not_a_result(Path(data), out)
    started, seconds = time.perf_counter(), Stopwatch()
    with (
        nullcontext() if out is None else claim(out, reuse=overwrite or resume) as folder,
        open_workers(options.sampling.jobs, executor, scheduler) as workers,
    ):
        progress.stage("Reading")
        with seconds.stage("reading"):
            model, table = _read(data, options)
        if save_scores and model.dataset.has_gaps:
            raise InputError(
                "A table with missing cells has no single set of scores for --save-scores. "
                "Add --missing drop or --missing category."
            )
        seed, checkpoint = options.sampling.seed, None
        if folder:
            identity = identity_of(model, table, options.sampling)
            seed = seed_to_resume(folder, identity) if resume else seed
        seed = new_seed() if seed is None else seed
        if folder and options.sampling.method in CHAIN_METHODS:
            checkpoint = checkpoint_in(folder, identity | {"seed": seed}, resume=resume)
        post = infer(
            model,
            options.with_sampling(seed=seed),
            table=table,
            workers=workers,
            progress=progress,
            checkpoint=checkpoint,
            seconds=seconds,
            command=repeat_command(data, keywords | {"seed": seed}),
        )
        if folder and not post.estimates.interrupted:
            progress.stage("Writing")
            write_run(
                post, folder, report=report, scores=save_scores, checkpointed=checkpoint is not None
            )
    chains = options.sampling.method in CHAIN_METHODS
    outcome = ("Converged" if post.converged else "Not converged") if chains else "Finished"
    progress.finish(f"{outcome} after {time.perf_counter() - started:.1f} s.")
    return post


def _read(data: Any, options: Options) -> tuple[Model, FamilyTable | None]:
    """The model, and its table if the data are scores."""
    if is_jkl(data):
        for spec in fields(options.reading):
            if getattr(options.reading, spec.name) != spec.default:
                raise InputError(f"A .jkl file is not a table. Leave out {flag(spec.name)}.")
        model, table = read_jkl(data, options.model)
        check_method(model.dataset, options.sampling)
        return model, table
    dataset = read_dataset(data, options.reading)
    check_method(dataset, options.sampling)
    return build_model(dataset, options.model), None

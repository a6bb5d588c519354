"""Every method on one table, for equal CPU time."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.api.comparison import Comparison, Reference
from ordermcmc.api.inference import run_options
from ordermcmc.api.pipeline import new_seed
from ordermcmc.api.trials import Trial, rehearse, run_trial
from ordermcmc.core.arrays import Floats
from ordermcmc.core.display import open_display
from ordermcmc.core.errors import InputError
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers, open_workers
from ordermcmc.data import read_dataset
from ordermcmc.families.model import Model, build_model
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact.answers import exact_edges
from ordermcmc.inference.exact.methods import RECURSION
from ordermcmc.inference.exact.size import obstacle
from ordermcmc.inference.mcmc.missing.structural_em import scored_model
from ordermcmc.inference.method import Context, Method
from ordermcmc.inference.registry import METHODS
from ordermcmc.io.jkl import is_jkl
from ordermcmc.models.registry import may_be_flexible
from ordermcmc.options import Options, SamplingOptions
from ordermcmc.options.fields import positive, whole

# The most columns whose exact answer takes about as long as the trials.
AFFORDABLE = {"order": 25, "dag": 20}
FIXED_OPTIONS = ("method", "weighting", "max_time", "restarts")


def compare(
    data: Any,
    *,
    seconds: float = 3.0,
    seeds: int = 3,
    methods: Iterable[str] | None = None,
    exact: bool | None = None,
    quiet: bool = False,
    **options: Any,
) -> Comparison:
    """Give each method the same CPU time, and measure its largest error in an edge probability.

    Runs take turns, so it takes about 4 × seeds × seconds. A run's time covers its warm-up, whose
    estimate is of its latest stage, and goes on past convergence to the nearest block of work.
    Since a clock stops it, a seed gives slightly different figures each time. Missing cells need
    `missing="drop"` or `"category"`.

    Parameters
    ----------
    data
        A DataFrame, an array, or the path of a table.
    seconds
        CPU seconds for each run, on one core. Scoring and compiling are not counted.
    seeds
        Runs of each method. Their seeds count up from `seed`.
    methods
        Any of "order" (under both weightings), "structure" and "hillclimb".
    exact
        Whether to compute exact answers wherever that is possible, or never. By default they
        are computed up to 25 columns, or 20 under DAG weighting. Without one, runs are only
        compared with each other.
    **options
        The options of `sample` that read the table, define the model and tune the chains.
    """
    seconds, seeds = positive("seconds", seconds), whole("seeds", seeds, least=2)
    contenders = _contenders(methods)
    settings = _settings(options)
    seed = new_seed() if settings.sampling.seed is None else settings.sampling.seed
    with open_display(quiet) as progress, open_workers(settings.sampling.jobs) as workers:
        progress.stage("Reading")
        model = _read(data, settings)
        weightings = _exact_weightings(len(model.dataset.columns), exact)
        references = dict(_exact_references(model, weightings, workers, progress))
        summaries, curves, tables = [], [], {}
        for method, weighting in contenders:
            sampling = replace(
                settings.sampling, method=method.name, weighting=weighting, seed=seed
            )
            method.check(len(model.dataset.columns), sampling)
            if (needs := (method.needs_subsets, method.most_pruned)) not in tables:
                tables[needs] = method.table(model, Context(workers, progress))
            table = tables[needs]
            trials = _run_trials(table, sampling, seconds, seeds, progress)
            known = references.get(weighting)
            curve = _curves(trials, sampling, known.edges if known and known.is_exact else None)
            curves.append(curve)
            summaries.append(_summary(curve, trials))
            if known is None and len(method.weightings) > 1:
                references[weighting] = Reference(np.mean([t.edges[-1] for t in trials], axis=0))
    return Comparison(
        table=pd.DataFrame(summaries),
        curves=pd.concat(curves, ignore_index=True),
        references=references,
        names=tuple(model.dataset.names),
        model={
            "score": model.score,
            "prior": model.options.prior,
            "max_parents": table.max_parents,
        },
        warnings=tuple(dict.fromkeys((*model.dataset.warnings, *model.warnings, *table.warnings))),
    )


def _contenders(names: Iterable[str] | None) -> list[tuple[Method, str]]:
    able = {name: method for name, method in METHODS.items() if method.anytime}
    chosen = [names] if isinstance(names, str) else list(able if names is None else names)
    if not chosen or any(name not in able for name in chosen):
        given = ",".join(map(str, chosen))
        raise InputError(f"`methods` is {given!r}. Use any of: {', '.join(able)}.")
    return [(able[name], own) for name in able if name in chosen for own in able[name].weightings]


def _settings(options: dict[str, Any]) -> Options:
    for name in FIXED_OPTIONS:
        if name in options:
            raise InputError(
                f"compare sets `{name}` itself. Use `methods` and `seconds` to say what runs."
            )
    return run_options(**options)


def _read(data: Any, settings: Options) -> Model:
    if is_jkl(data):
        raise InputError(
            "The methods need different parent sets than a .jkl holds. Give the table."
        )
    dataset = read_dataset(data, settings.reading, guesses_keys=may_be_flexible(settings.model))
    model = build_model(dataset, settings.model)
    if model.draws_gaps:
        raise InputError(
            "The table has missing cells, and not every method can average over them. "
            "Add `missing='drop'` or `missing='category'`."
        )
    return scored_model(model)


def _exact_weightings(variables: int, exact: bool | None) -> list[str]:
    if exact and obstacle(variables, "order"):
        raise InputError(
            f"No exact answer can be had for {variables} columns here. Leave out "
            "`exact` to compare the runs with each other."
        )
    wanted = [
        own for own, most in AFFORDABLE.items() if exact or (exact is None and variables <= most)
    ]
    return [weighting for weighting in wanted if not obstacle(variables, weighting)]


def _exact_references(
    model: Model, weightings: list[str], workers: Workers, progress: Progress
) -> Iterator[tuple[str, Reference]]:
    if not weightings:
        return
    table = RECURSION.table(model, Context(workers, progress))
    exact_edges(FamilyTable.from_sets([{(): 0.0}]), "order")  # Compiles, off the clock.
    for weighting in weightings:
        began = time.process_time()
        edges = exact_edges(table, weighting, workers=workers, progress=progress)
        yield weighting, Reference(edges, exact_seconds=time.process_time() - began)


def _run_trials(
    table: FamilyTable, sampling: SamplingOptions, seconds: float, seeds: int, progress: Progress
) -> list[Trial]:
    rehearse(table, sampling)
    trials = []
    for number in range(seeds):
        title = f"{sampling.method}, {sampling.weighting} weighting"
        progress.stage(f"Running {title}, seed {number + 1} of {seeds}")
        seeded = replace(sampling, seed=(sampling.seed or 0) + number)
        trials.append(run_trial(table, seeded, seconds, progress))
    return trials


def _curves(trials: list[Trial], sampling: SamplingOptions, truth: Floats | None) -> pd.DataFrame:
    rows = []
    for number, trial in enumerate(trials):
        for seconds, edges in zip(trial.seconds, trial.edges, strict=True):
            moment = seconds if seconds < trial.seconds[-1] else None
            others = (own.edges_at(moment) if moment else own.edges[-1] for own in trials)
            rows.append(
                {
                    "method": sampling.method,
                    "weighting": sampling.weighting,
                    "seed": (sampling.seed or 0) + number,
                    "seconds": seconds,
                    "error": math.nan if truth is None else np.abs(edges - truth).max(),
                    "gap": max(np.abs(edges - other).max() for other in others),
                }
            )
    return pd.DataFrame(rows)


def _summary(curves: pd.DataFrame, trials: list[Trial]) -> dict[str, Any]:
    last = curves.groupby("seed").tail(1)
    converged_at = pd.Series([trial.converged_at for trial in trials]).dropna()
    return {
        "method": last["method"].iloc[0],
        "weighting": last["weighting"].iloc[0],
        "runs": len(trials),
        "seconds": last["seconds"].mean(),
        "error": last["error"].mean(),
        "worst_error": last["error"].max(),
        "gap": last["gap"].max(),
        "converged": len(converged_at),
        "converged_after": converged_at.mean(),
    }

"""Every method on one table, for equal CPU time."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.api.comparison import Comparison, Reference
from ordermcmc.api.pipeline import new_seed
from ordermcmc.api.trials import Trial, rehearse, run_trial
from ordermcmc.core.arrays import Floats
from ordermcmc.core.display import open_display
from ordermcmc.core.errors import InputError
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers, open_workers
from ordermcmc.data import read_dataset
from ordermcmc.families.for_method import table_for
from ordermcmc.families.jkl import is_jkl
from ordermcmc.families.model import Model, build_model
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact import check_size, exact_edges
from ordermcmc.options import Options, SamplingOptions
from ordermcmc.options.fields import flag, positive, whole

WEIGHTINGS = {"order": ("order", "dag"), "structure": ("dag",), "hillclimb": ("dag",)}
METHODS = tuple(WEIGHTINGS)

# The most columns whose exact answer takes about as long as the trials.
AFFORDABLE = {"order": 25, "dag": 20}
FIXED_OPTIONS = ("method", "weighting", "max_time", "restarts")


def compare(
    data: Any,
    *,
    seconds: float = 3.0,
    seeds: int = 3,
    methods: Iterable[str] = METHODS,
    exact: bool | None = None,
    quiet: bool = False,
    **options: Any,
) -> Comparison:
    """Give each method the same CPU time, and measure its largest error in an edge probability.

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
        are computed where they are quick. Without one, runs are only compared with each other.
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
            sampling = replace(settings.sampling, method=method, weighting=weighting, seed=seed)
            moves_orders = method == "order"  # The others share a table with more sets.
            if moves_orders not in tables:
                tables[moves_orders] = table_for(model, sampling, workers, progress)
            table = tables[moves_orders]
            trials = _run_trials(table, sampling, seconds, seeds, progress)
            known = references.get(weighting)
            curve = _curves(trials, sampling, known.edges if known and known.is_exact else None)
            curves.append(curve)
            summaries.append(_summary(curve, trials))
            if method == "order" and known is None:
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


def _contenders(methods: Iterable[str]) -> list[tuple[str, str]]:
    chosen = [methods] if isinstance(methods, str) else list(methods)
    if not chosen or any(method not in METHODS for method in chosen):
        given = ",".join(map(str, chosen))
        raise InputError(f"--methods is {given!r}. Use any of: {', '.join(METHODS)}.")
    return [(name, own) for name in METHODS if name in chosen for own in WEIGHTINGS[name]]


def _settings(options: dict[str, Any]) -> Options:
    for name in FIXED_OPTIONS:
        if name in options:
            raise InputError(
                f"compare sets {flag(name)} itself. Use --methods and --seconds to say what runs."
            )
    return Options.of(**options)


def _read(data: Any, settings: Options) -> Model:
    if is_jkl(data):
        raise InputError(
            "The methods need different parent sets than a .jkl holds. Give the table."
        )
    dataset = read_dataset(data, settings.reading)
    model = build_model(dataset, settings.model)
    if model.needs_imputation:
        raise InputError(
            "The table has missing cells, and not every method can average over them. "
            "Add --missing drop or --missing category."
        )
    return model


def _exact_weightings(variables: int, exact: bool | None) -> list[str]:
    possible = []
    for weighting, affordable in AFFORDABLE.items():
        if exact or (exact is None and variables <= affordable):
            try:
                check_size(variables, SamplingOptions(method="exact", weighting=weighting))
                possible.append(weighting)
            except InputError as error:
                if exact and weighting == "order":
                    raise InputError(
                        f"No exact answer can be had for {variables} columns here. Leave out "
                        "--exact to compare the runs with each other."
                    ) from error
    return possible


def _exact_references(
    model: Model, weightings: list[str], workers: Workers, progress: Progress
) -> Iterator[tuple[str, Reference]]:
    if not weightings:
        return
    table = table_for(model, SamplingOptions(method="exact"), workers, progress)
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

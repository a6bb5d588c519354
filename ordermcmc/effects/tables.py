"""Many effects from the same draws: all pairs, and a dose-response curve."""

from collections.abc import Hashable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.deadline import check
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.data.values import decoded, encoded
from ordermcmc.effects import questions as ask
from ordermcmc.effects.assumptions import DAGS_IN_TABLES, overlap
from ordermcmc.effects.distribution import Size, distributions
from ordermcmc.effects.identification import Directions
from ordermcmc.effects.questions import Change, Experiment, Question
from ordermcmc.effects.sampling import MANY_EFFECTS, ONE_EFFECT, EffectSampler, Effort
from ordermcmc.result import Result

COLUMNS = ("source", "target", "from", "to", "level", *Size._fields, "mcse", "probability")
PROBABLE_PATH = 0.25
DOSES = 9
FEWEST_PATHS, RARE_EFFECTS = 3, Effort(50, 250, 1024, 400)
"""An effect whose path is in fewer of the simulated DAGs gets a second round."""

MOST_VARIABLES, MOST_CELLS, MOST_WORK = 30, 200_000, 3500


def is_small(post: Result) -> bool:
    variables = len(post.labels)
    return variables <= MOST_VARIABLES and variables * post.dataset.rows <= MOST_CELLS


def is_worth_writing(post: Result) -> bool:
    """Whether a run folder gets `effect.csv`: outcomes are named, or all pairs are cheap."""
    if outcomes_of(post) or not is_small(post) or post.account.score != "mixed":
        return bool(outcomes_of(post)) or is_small(post)
    questions = _questions(post, [], PROBABLE_PATH)
    return not questions or EffectSampler(post).expected_work(questions, MANY_EFFECTS) <= MOST_WORK


def total_effects(
    post: Result, targets: Any = None, *, min_probability: float | None = None, **options: Any
) -> pd.DataFrame:
    """Every effect on the `targets` or the run's outcomes, or else those with a likely path.

    Likely is `min_probability` (0.25). Each of a column's 12 commonest labels is set against
    its first. It uses 100 to 250 draws, so take a figure for a paper from `effect`.
    """
    if "given" in options:
        raise InputError("A subgroup belongs to one source. Ask for it with `effect`.")
    dataset, labels, sampler = post.dataset, post.labels, EffectSampler(post, **options)
    named = outcomes_of(post) if targets is None else list(map(dataset.index, as_names(targets)))
    least = PROBABLE_PATH * (not named) if min_probability is None else min_probability
    questions = _questions(post, named, least)
    directions, rows = Directions(sampler), []
    overlaps: dict[Change, float] = {}
    effort = MANY_EFFECTS._replace(work=min(MANY_EFFECTS.work, 300 + 8 * len(questions)))
    every = distributions(sampler, questions, effort)
    rare = [
        place
        for place, own in enumerate(every)
        if own.chance > sampler.tails[0] and len(set(own.places)) < FEWEST_PATHS
    ]
    again = distributions(sampler, [questions[place] for place in rare], RARE_EFFECTS)
    for place, own in zip(rare, again, strict=True):
        every[place] = max(every[place], own, key=lambda found: len(set(found.places)))
    for question, found in zip(questions, every, strict=True):
        check()
        [change], outcome = question.experiment.changes, question.outcome
        ends = labels[change.variable], labels[outcome.variable]
        words = *ask.spelt_change(dataset, change), ask.spelt_level(dataset, outcome)
        numbers = *found.size, found.mcse, found.probability
        if change not in overlaps:
            overlaps[change] = overlap(sampler, change, found.weights > 0, DAGS_IN_TABLES)
        is_identified = not directions.unsettled(question, found)
        rows.append((*ends, *words, *numbers, is_identified, overlaps[change]))
    table = pd.DataFrame(rows, columns=[*COLUMNS, "identified", "overlap"])
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def dose_response(
    post: Result,
    source: Hashable,
    target: Hashable,
    values: Any = None,
    *,
    reference: Any = None,
    level: Any = None,
    scale: str = "difference",
    **options: Any,
) -> pd.DataFrame:
    """The total effect of each of the source's `values`, against a `reference` value.

    By default they are every label, or nine quantiles from 5% to 95%, against the first. It
    takes the options of `effect`.
    """
    dataset, sampler = post.dataset, EffectSampler(post, **options)
    (variable, *_), measured = ask.sources_and_target(dataset, [source], target)
    column, outcome = dataset.columns[variable], ask.outcome_of(dataset, measured, level, scale)
    if values is not None:
        doses = [encoded(column, value) for value in as_names(values)]
    elif column.is_continuous:
        doses = ask.quantiles(dataset, variable, np.linspace(0.05, 0.95, DOSES))
    else:
        doses = list(range(len(column.levels)))
    if not (doses := list(dict.fromkeys(doses))):
        raise InputError(f"Give at least one value of {column.name!r}.")
    start = doses[0] if reference is None else encoded(column, reference)
    questions = [Question(Experiment((Change(variable, start, dose),)), outcome) for dose in doses]
    table = _sizes(sampler, questions, scale)
    table.insert(0, "value", [decoded(column, dose) for dose in doses])
    return table


def _questions(post: Result, named: list[int], least: float) -> list[Question]:
    """Of a treatment and of pairs with so probable a path, for any targets that are named."""
    dataset, labels = post.dataset, post.labels
    wanted = (post.feature("path").probability >= least) & ~np.eye(len(labels), dtype=bool)
    treatments = list(map(dataset.index, post.options.model.treatment))
    wanted[treatments] = ~np.eye(len(labels), dtype=bool)[treatments]
    if named:
        wanted &= np.isin(np.arange(len(labels)), named)
    changes = cache(partial(ask.usual_changes, dataset))
    outcomes = cache(partial(ask.usual_outcomes, dataset))
    return [
        Question(Experiment((change,)), outcome)
        for source, target in np.argwhere(wanted).tolist()
        for change in changes(source)
        for outcome in outcomes(target)
    ]


def _sizes(sampler: EffectSampler, questions: list[Question], scale: str) -> pd.DataFrame:
    directions = Directions(sampler)
    found = distributions(sampler, questions, ONE_EFFECT._replace(work=ONE_EFFECT.work * 3), scale)
    is_identified = not any(map(directions.unsettled, questions, found))
    rows = [(*own.size, own.mcse, own.probability, is_identified) for own in found]
    changes, among = (own.experiment.changes[0] for own in questions), found[0].weights > 0
    table = pd.DataFrame(rows, columns=[*COLUMNS[5:], "identified"])
    return table.assign(overlap=[overlap(sampler, own, among, DAGS_IN_TABLES) for own in changes])


def outcomes_of(post: Result) -> list[int]:
    """Those named as such, or else a survival time."""
    dataset = post.dataset
    survival = [column.name for column in dataset.columns if column.is_survival]
    return [dataset.index(name) for name in post.options.model.outcome or survival]

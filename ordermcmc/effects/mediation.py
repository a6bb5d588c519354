"""An effect's parts: what passes through some mediators, and what does not."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Bools
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.effects.assumptions import overlap
from ordermcmc.effects.distribution import (
    Distribution,
    Size,
    check_scale,
    contrasts,
    summarised,
    together,
)
from ordermcmc.effects.g_formula import Arms
from ordermcmc.effects.identification import Directions
from ordermcmc.effects.questions import Change, Experiment, Question, question_of
from ordermcmc.effects.sampling import ONE_EFFECT, EffectSampler
from ordermcmc.result import Result

PARTS = ("total", "direct", "indirect")
PROPORTIONS = ("proportion", "proportion_lower", "proportion_upper")
LIKELY_RESULT = 0.5


def mediation(
    post: Result,
    source: Hashable,
    target: Hashable,
    contrast: Any = None,
    *,
    through: Any = None,
    level: Any = None,
    scale: str = "difference",
    **options: Any,
) -> pd.DataFrame:
    """A total effect, as its pure natural direct and total natural indirect parts.

    In the direct part the mediators, by default all or else those named in `through`, are as at
    the contrast's first value. `proportion` is each part's median share of the total, so the
    indirect part's is the proportion mediated. It takes the options of `effect`.
    """
    dataset, sampler = post.dataset, EffectSampler(post, **options)
    total = question_of(dataset, [source], target, contrast, level)
    check_scale(scale, total)
    [change], measured = total.experiment.changes, total.outcome.variable
    effort = ONE_EFFECT._replace(work=3 * ONE_EFFECT.work)
    if through is None:
        results = np.flatnonzero(post.feature("path").probability[change.variable] > LIKELY_RESULT)
        sampler.further_edges = [(own, measured) for own in results.tolist() if own != measured]
        before, after = (Change(change.variable, value, value) for value in change[1:])
        parts = [
            Experiment((before,), (change,), measured),
            Experiment((change,), (after,), measured),
        ]
        questions = [total, *(Question(part, total.outcome) for part in parts)]
        found, held = together(sampler, questions, effort, scale), None
    else:
        held = tuple(map(dataset.index, as_names(through)))
        if not held or {change.variable, measured} & set(held):
            raise InputError("`through` must name mediators other than the source and the target.")
        questions = [total, Question(Experiment((change,), held=held), total.outcome)]
        found = together(sampler, questions, effort, scale)
        found.append(_remainder(sampler, total, found[0], found[1], scale))
    directions = Directions(sampler)
    weights, ways = found[0].weights, _ways(sampler, change.variable, measured, held)
    table = pd.DataFrame([own.size for own in found], pd.Index(PARTS, name="part"), Size._fields)
    table["mcse"] = [own.mcse for own in found]
    table["probability"] = [np.average(own, weights=weights) for own in ways]
    table["identified"] = not any(directions.unsettled(total, own) for own in found)
    table["overlap"] = overlap(sampler, change, weights > 0)
    table[list(PROPORTIONS)] = [_proportion(own, found[0], scale, sampler.tails) for own in found]
    return table


def _remainder(
    sampler: EffectSampler,
    question: Question,
    total: Distribution,
    direct: Distribution,
    scale: str,
) -> Distribution:
    """From the source's second value with the mediators held, to the same with them let go."""
    means = np.column_stack([direct.arms.means[:, 1], total.arms.means[:, 1]])
    drawn = total.drawn._replace(arms=Arms(means, np.zeros((len(means), 2, 2))))
    return summarised(sampler, question, drawn, total.path, scale)


def _proportion(
    part: Distribution, total: Distribution, scale: str, tails: tuple[float, float]
) -> list[float]:
    """A ratio of draws has no mean where the total may be 0. Ratios share out their logarithms."""
    own, whole = (contrasts(found.arms, scale)[0] for found in (part, total))
    if not whole.any():
        return [np.nan] * len(PROPORTIONS)
    return np.quantile(own[whole != 0] / whole[whole != 0], [0.5, *tails]).tolist()


def _ways(
    sampler: EffectSampler, source: int, target: int, held: tuple[int, ...] | None
) -> list[Bools]:
    """By draw: whether there is any path, one past the mediators, and one through them."""
    dags = sampler.dags
    mediators = (
        [own for own in range(dags.dags.shape[1]) if own != source] if held is None else held
    )
    mediated = [dags.has_path([source], own) & dags.has_path([own], target) for own in mediators]
    is_open = ~np.isin(np.arange(dags.dags.shape[1] + 1), [*set(mediators) - {target}, -1])
    is_reached = np.zeros((len(dags.dags), len(is_open)), bool)  # The last is no parent.
    is_reached[:, source], draws = True, np.arange(len(dags.dags))[:, None, None]
    while (
        new := is_reached[draws, dags.dags].any(axis=2) & is_open[:-1] & ~is_reached[:, :-1]
    ).any():
        is_reached[:, :-1] |= new
    return [dags.has_path([source], target), is_reached[:, target], np.any(mediated, axis=0)]

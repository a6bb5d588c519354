"""How far an effect leans on what the table cannot show: overlap, and no hidden confounder."""

from collections import Counter
from itertools import chain

import numpy as np

from ordermcmc.core.arrays import Bools, unpack_parents
from ordermcmc.data.dataset import Column
from ordermcmc.effects.distribution import (
    RATIOS,
    Distribution,
    Size,
    contrasts,
    mixture_size,
    size_of,
    without_noise,
)
from ordermcmc.effects.g_formula import Arms
from ordermcmc.effects.networks import Family, rough_networks_of
from ordermcmc.effects.questions import Change, Outcome, Question
from ordermcmc.effects.sampling import EffectSampler

DAGS, DAGS_IN_TABLES, ROWS, DRAWS = 8, 2, 256, 400
LEAST_CHANCE = 0.01
LOG_RATIO_PER_SD = 0.91
"""Chinn's conversion of a standardised difference, as VanderWeele and Ding use it."""


def overlap(sampler: EffectSampler, change: Change, among: Bools, dags: int = DAGS) -> float:
    """The share of rows in which the source, given its parents, might well take either value."""
    dataset, source, rng = sampler.post.dataset, change.variable, sampler.rng
    if dataset.intervened is not None and dataset.intervened[source].any():
        return 1.0
    column, arms, shares = dataset.columns[source], np.array(change[1:]), []
    for place in sampler.dags.systematic_sample(among, dags, rng):
        table = int(sampler.networks.table_of[place])
        [parents] = unpack_parents(sampler.dags.dags[place, [source]])
        local = rough_networks_of(sampler.post).fit(Family(table, source, parents))
        population = sampler.populations[table]
        rows = population.sample(ROWS, rng)
        given = {parent: population.values[parent][rows, None] for parent in local.parents}
        if column.is_continuous:
            drawn = np.atleast_2d(local.sample(given, DRAWS, rng))[..., None]
            chances = np.minimum((drawn <= arms).mean(axis=1), (drawn >= arms).mean(axis=1))
        else:
            chances = np.atleast_2d(np.exp(local.log_density(given | {source: arms.astype(int)})))
        # A value that is rare in every row is no fault of overlap.
        least = np.minimum(LEAST_CHANCE, chances.mean(axis=0) / 10)
        shares.append((chances > least).all(axis=1).mean())
    return float(np.mean(shares))


def adjusted(sampler: EffectSampler, question: Question, effect: Distribution) -> list[int]:
    """What most networks adjust for. The g-formula holds the sources' parents as they were."""
    counts: Counter[int] = Counter()
    dags, target = sampler.dags.dags, question.outcome.variable
    places = effect.places[:: len(effect.places) // (4 * DAGS) + 1].tolist()
    for place in places:
        if sampler.adjusts(question):
            positions = sampler.precedence.positions[place]
            plan = sampler.adjuster.plan(question.sources[0], target, dags[place], positions, 0)
            counts.update(chain(*plan.adjusted) if plan else ())
        else:
            parents = set(chain(*unpack_parents(dags[place, list(question.sources)])))
            design = sampler.networks.scorers[0].design
            counts.update(design.regressors(target, sorted(parents - set(question.sources))))
    return [own for own, count in counts.most_common() if 2 * count > len(places)]


def unadjusted(sampler: EffectSampler, question: Question, scale: str) -> Size | None:
    """None for several sources, and where a detection limit hides the plain means."""
    source, target = question.sources[0], question.outcome.variable
    column = sampler.post.dataset.columns[target]
    is_hidden = column.censored is not None and not column.is_survival
    rows = sampler.adjuster.seen(source, target)[sampler.populations[0].rows]
    if len(question.sources) > 1 or is_hidden or not rows.any():
        return None
    means = sampler.adjuster.unadjusted(question, 0).draws(4000, question.outcome, sampler.rng)
    if scale in RATIOS and (means < 0).any():
        return None
    return size_of(Arms(means, np.zeros((len(means), 2, 2))), scale, sampler.tails)


def is_outside(column: Column, value: float) -> bool:
    """Whether the table has no such level, or no measurement on one side of it."""
    if not column.is_continuous:
        return not (column.values == column.levels.index(value)).any()  # type: ignore[arg-type]
    seen = column.in_original_units(column.values[~column.gaps])
    return not seen.min() <= value <= seen.max()


def e_values(sampler: EffectSampler, outcome: Outcome, effect: Distribution) -> tuple[float, float]:
    """Of the mean, and of the interval's end nearer to no effect (VanderWeele and Ding 2017)."""
    is_mean = outcome.measure == "restricted_mean" or (
        outcome.level is None and not outcome.measure
    )
    scale = "difference" if is_mean else "ratio"
    log_ratios = without_noise(*contrasts(effect.arms, scale))
    if is_mean:
        log_ratios = log_ratios * LOG_RATIO_PER_SD / sampler.sd_of(Outcome(outcome.variable))
    elif outcome.measure == "hazard":  # VanderWeele's risk ratio, for an event that is not rare.
        root = np.exp(log_ratios.clip(-20, 20) / 2)
        log_ratios = np.log((1 - 0.5**root) / (1 - 0.5 ** (1 / root)))
    size = mixture_size(log_ratios, effect.chance, sampler.tails)
    ratios = np.exp(np.minimum([abs(size.mean), max(size.lower, -size.upper, 0)], 300))
    first, second = (ratios + np.sqrt(ratios * (ratios - 1))).tolist()
    return first, second

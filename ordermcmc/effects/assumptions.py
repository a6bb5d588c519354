"""How far an effect leans on what the table cannot show: overlap, and no hidden confounder."""

import numpy as np

from ordermcmc.core.arrays import unpack_parents
from ordermcmc.data.dataset import Column
from ordermcmc.effects.distribution import (
    Distribution,
    contrasts,
    mixture_size,
    without_noise,
)
from ordermcmc.effects.networks import Family
from ordermcmc.effects.questions import Change, Outcome
from ordermcmc.effects.sampling import Sampler

DAGS, ROWS, DRAWS = 8, 256, 400
LEAST_CHANCE = 0.01
LOG_RATIO_PER_SD = 0.91
"""Chinn's conversion of a standardised difference, as VanderWeele and Ding use it."""


def overlap(sampler: Sampler, change: Change, among: np.ndarray) -> float:
    """The share of rows in which the source, given its parents, might well take either value."""
    dataset, source, rng = sampler.post.dataset, change.variable, sampler.rng
    if dataset.intervened is not None and dataset.intervened[source].any():
        return 1.0
    column, arms, shares = dataset.columns[source], np.array(change[1:]), []
    for place in sampler.dags.spread(among, DAGS, rng):
        table = int(sampler.networks.table_of[place])
        [parents] = unpack_parents(sampler.dags.dags[place, [source]])
        local = sampler.networks.fit(Family(table, source, parents))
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


def is_outside(column: Column, value: float) -> bool:
    """Whether the table has no such level, or no measurement on one side of it."""
    if not column.is_continuous:
        return not (column.values == column.levels.index(value)).any()  # type: ignore[arg-type]
    seen = column.in_original_units(column.values[~column.gaps])
    return not seen.min() <= value <= seen.max()


def e_values(sampler: Sampler, outcome: Outcome, effect: Distribution) -> tuple[float, float]:
    """Of the mean, and of the interval's end nearer to no effect (VanderWeele and Ding 2017)."""
    scale = "difference" if outcome.level is None else "ratio"
    log_ratios = without_noise(*contrasts(effect.arms, scale))
    if outcome.level is None:
        log_ratios = log_ratios * LOG_RATIO_PER_SD / sampler.spread_of(outcome)
    size = mixture_size(log_ratios, effect.probability, sampler.tails)
    ratios = np.exp(np.minimum([abs(size.mean), max(size.lower, -size.upper, 0)], 300))
    first, second = (ratios + np.sqrt(ratios * (ratios - 1))).tolist()
    return first, second

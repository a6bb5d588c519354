"""What to adjust for in an analysis of one's own, in a sentence."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ordermcmc.effects.adjustment import Criterion
from ordermcmc.effects.networks import DrawnDags, drawn_dags
from ordermcmc.queries.sizes.links import CERTAIN, PROBABLE
from ordermcmc.result import Result
from ordermcmc.result.record import kept

DRAWS = 200
"""Enough to give a probability to a tenth, and quick enough for every effect on a page."""


@kept
def adviser(post: Result) -> Callable[[int, int], str]:
    """For a source and a target, the set that is valid in the most networks."""
    every, dataset, labels = drawn_dags(post.whole), post.dataset, post.labels
    chosen = every.systematic_sample(every.weights > 0, DRAWS, np.random.default_rng(0))
    places, counts = np.unique(chosen, return_counts=True)
    drawn = DrawnDags(every.dags[places], counts / counts.sum())
    always = [*(column.name for column in dataset.covariates), *filter(None, [dataset.cluster])]

    @cache
    def advice(source: int, target: int) -> str:
        criterion = Criterion(drawn, (source,), target, len(post.hidden_names))
        best = criterion.ranked_sets()[0]
        if (share := criterion.probability(best)) < PROBABLE:
            return "No one set to adjust for is probably valid."
        names = ", ".join([*(str(labels[member]) for member in best), *always])
        doubt = f" (valid with probability about {share:.1f})" * (share < CERTAIN)
        return f"Adjust for {names}{doubt}." if names else f"It needs no adjustment{doubt}."

    return advice

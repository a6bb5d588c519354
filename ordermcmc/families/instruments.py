"""Whether the rows bear out that an edge is causal, and no mere common cause of its ends.

A drawn DAG shows x → y as causal if it lacks a link from another parent w of x to y. But that link
may be missing by chance. If x acts on y, then w is an instrument, and says more of y while x is
left out. Under a common cause it says more once x is given. The difference is a log Bayes factor.
"""

import numpy as np
from scipy.special import expit

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents
from ordermcmc.families.sets import tidy
from ordermcmc.models.scorer import Scorer

MOST_TESTS = 3000
"""Past so many edges in all, neighbouring draws of one edge share a test."""


def borne_out(
    scorer: Scorer, is_unconfounded: Bools, is_weighted: bool, dags: Parents, causal: Parents
) -> Parents:
    """Each `causal` edge stays with its probability at even prior odds, unless it is unconfounded.

    A DAG that `is_weighted` stands only once, so it keeps the edges that are probable.
    """
    cells = np.argwhere((causal != NO_PARENT) & ~is_unconfounded[causal, np.c_[: dags.shape[1]]])
    pairs = causal[*cells.T] * np.int64(dags.shape[1]) + cells[:, 1]
    cells, pairs = cells[by_pair := pairs.argsort(kind="stable")], pairs[by_pair]
    sharing = 1 if is_weighted else 1 + len(pairs) // MOST_TESTS
    is_tested = (np.arange(len(pairs)) - pairs.searchsorted(pairs)) % sharing == 0
    draws, (sources, targets) = cells[is_tested, 0], np.divmod(pairs[is_tested], dags.shape[1])
    families = dags[draws, sources], dags[draws, targets]
    chances = expit(_log_factors(scorer, sources, targets, *families))[is_tested.cumsum() - 1]
    bars = 0.5 if is_weighted else np.random.default_rng(0).random(len(pairs))
    kept = causal.copy()
    kept[*cells[chances < bars].T] = NO_PARENT
    return tidy(kept)


def _log_factors(
    scorer: Scorer, sources: Ints, targets: Ints, of_source: Parents, of_target: Parents
) -> Floats:
    """Infinite where there is no instrument, since another rule then directed the edge."""
    is_shared = (of_source[..., None] == of_target[:, None]).any(axis=2)
    instruments = np.where(is_shared, NO_PARENT, of_source)
    others = np.where(of_target == sources[:, None], NO_PARENT, of_target)
    rows = np.flatnonzero((instruments != NO_PARENT).any(axis=1))

    def gains(given: Parents) -> Floats:
        joined = tidy(np.hstack([given[rows], instruments[rows]]))
        return scorer.score(targets[rows], joined) - scorer.score(targets[rows], tidy(given[rows]))

    factors = np.full(len(targets), np.inf)
    factors[rows] = gains(others) - gains(of_target)
    return factors

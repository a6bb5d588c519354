"""Local Gibbs updates, for a child whose parents and missing cells hold each other in place.

Cells drawn under an edge favour that edge. Where that makes a child slow, its usual parent sets
and the cells of their columns take turns many times an iteration, which costs little.
"""

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints, Parents
from ordermcmc.inference.mcmc.missing.counts import CountImputer
from ordermcmc.inference.mcmc.missing.imputer import Imputer
from ordermcmc.inference.mcmc.missing.shortlist import Shortlist
from ordermcmc.inference.mcmc.tally import EDGE
from ordermcmc.options import SamplingOptions

SLOW_VARIANCE = 0.5
MOST_CHILDREN, MOST_RIVALS = 2, 6


class LocalGibbs:
    """They need order weighting, under which a child may take any set that fits the order."""

    def __init__(self, imputer: Imputer, shortlist: Shortlist, options: SamplingOptions) -> None:
        self.imputer, self.shortlist = imputer, shortlist
        self.applies = (
            options.weighting == "order"
            and isinstance(imputer, CountImputer)
            and imputer.has_local_gibbs
        )

    def choose(self, rivals: Ints, dags: Parents, variance: Floats) -> Ints:
        """The ascending rows of the slowest children's usual sets. Variances are an iteration's."""
        if not self.applies:
            return rivals
        child, slowness = self.shortlist.child, variance[EDGE].max(axis=0)
        slowness[np.unique(child[rivals])] *= 3  # They would be slower without their updates.
        slow = np.argsort(-slowness, kind="stable")[:MOST_CHILDREN]
        rows, times = np.unique(self.shortlist.rows_of(dags), return_counts=True)
        rows = rows[np.argsort(-times, kind="stable")]
        chosen = [
            rows[child[rows] == own][:MOST_RIVALS] for own in slow[slowness[slow] > SLOW_VARIANCE]
        ]
        return np.sort(np.concatenate([rivals[:0], *chosen]))

    def update(self, imputed: Floats, dag: Ints, rivals: Ints, order: Ints, stream: Bits) -> None:
        """Redraw the cells, and the parents of each child that now has one of its rivals."""
        assert isinstance(self.imputer, CountImputer)
        child, parents = self.shortlist.child, self.shortlist.table.parents
        position = np.append(np.argsort(order), -1)
        rivals = rivals[position[parents[rivals]].max(axis=1) < position[child[rivals]]]
        is_open = np.zeros(len(dag), bool)
        is_open[child[rivals[dag[child[rivals]] == rivals]]] = True
        rivals = rivals[is_open[child[rivals]]]
        has_won = self.imputer.redraw_with_rivals(
            imputed,
            parents[dag],
            child[rivals],
            parents[rivals],
            self.shortlist.log_prior[rivals],
            stream,
        )
        dag[child[rivals[has_won]]] = rivals[has_won]

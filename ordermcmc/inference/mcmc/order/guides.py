"""From DAGs seen in warm-up to the guides of a group's jumps."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Parents
from ordermcmc.inference.mcmc.order.sets import Members, Rows, as_members

RARE = 0.15


class Seen(NamedTuple):
    """DAGs drawn in warm-up."""

    dags: Parents

    def take(self, chosen: Rows | slice) -> "Seen":
        return Seen(self.dags[chosen])

    def spread(self, most: int) -> "Seen":
        count = len(self.dags)
        return self.take(np.linspace(0, count - 1, min(most, count)).astype(int))

    def without_rare_edges(self) -> "Seen":
        """Edges that come and go would only keep orders from fitting."""
        variables = self.dags.shape[1]
        codes = self.dags + 1 + (variables + 1) * np.arange(variables)[:, None]
        is_common = np.bincount(codes.ravel())[codes] > RARE * len(self.dags)
        return Seen(np.where(is_common, self.dags, NO_PARENT))

    def on_both_sides(self, source: int, target: int, most: int) -> "Seen":
        """As many with the edge as without it, however rare either is."""
        has_edge = (self.dags[:, target] == source).any(axis=1)
        sides = (self.take(np.flatnonzero(has_edge == side)) for side in (True, False))
        return join(*(side.spread(most // 2).without_rare_edges() for side in sides))


def join(*parts: Seen) -> Seen:
    return Seen(np.concatenate([part.dags for part in parts]))


def guides_for(group: Rows, seen: Seen) -> Members:
    """The members' parents in each distinct guide, one guide after another."""
    distinct = {guide.tobytes(): guide for guide in seen.dags[:, group]}
    families = np.array(list(distinct.values()))
    variables = seen.dags.shape[1]
    return np.sort(as_members(families.reshape(-1, families.shape[2]), variables), axis=1)

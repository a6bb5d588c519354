"""What may come before what in each drawn network, by its order and by the knowledge."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bools, Ints, Parents, pack_parents, unpack_parents
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.data.dataset import tidy
from ordermcmc.effects.networks import drawn_dags
from ordermcmc.families.model import assemble
from ordermcmc.result import Result
from ordermcmc.result.drawn import orders_of


class Precedence:
    """A drawn order keeps to the knowledge only along its DAG's edges, so knowledge overrules it.

    The matrices are by [earlier, later].
    """

    def __init__(self, post: Result) -> None:
        self.post, self.dags, names = post, drawn_dags(post), post.dataset.names
        if post.account.rebuildable:
            self.model = post.model
        else:  # A score of the user's own is not stored, but its knowledge is.
            self.model = assemble(post.dataset, post.options.model, post.account.score)
        self.forbidden, options = self.model.forbidden, self.model.options
        self.is_known = self.forbidden.T & ~self.forbidden
        self.is_root = post.dataset.is_named(options.root)
        self._is_hidden = np.array([column.is_hidden for column in post.dataset.columns])
        self._is_outcome = self.forbidden.sum(axis=1) == len(names) - 1
        tier_of = {tidy(name): place for place, own in enumerate(options.tiers) for name in own}
        tiers = np.array([tier_of.get(name, np.nan) for name in names])
        self._is_earlier_tier = tiers[:, None] < tiers

    @cached_property
    def positions(self) -> Ints:
        """By [draw, variable]. A method that draws no orders gets a random one for each DAG."""
        if self.post.estimates.draws.orders is not None:
            return np.argsort(orders_of(self.post.estimates.draws), axis=1)
        return random_positions(self.dags.dags, np.random.default_rng(0))

    def allows(self, sources: Iterable[int], target: int) -> Bools:
        """By draw: whether one of the sources may act on the target."""
        has_path = self.dags.has_path
        by_source = [
            self.may_act(
                own, target, self.positions, has_path([own], target), has_path([target], own)
            )
            for own in sources
        ]
        return np.any(by_source, axis=0)

    def may_act(self, source: int, target: int, positions: Ints, leads: Any, returns: Any) -> Any:
        """Given whether a path `leads` from the source to the target, and whether one `returns`."""
        is_first = (positions[..., source] < positions[..., target]) | self.is_known[source, target]
        return leads | (is_first & ~returns & ~self.forbidden[source, target])

    def before(self, source: int, target: int, is_ancestor: Bools, positions: Ints) -> Bools:
        """The variables that neither end can have moved, but for idle hidden causes.

        A hidden cause's values are drawn from its children, and so hold a little of any effect on
        them. It is worth that only where it drives the source.
        """
        is_later = (positions > positions[source]) | self.is_known[source]
        is_later &= ~self.forbidden[source] & ~is_ancestor[:, source]
        is_later[[source, target]] = True
        is_idle = self._is_hidden & ~is_ancestor[:, source]
        return ~(is_later | is_ancestor[is_later].any(axis=0) | is_idle)

    def untimed(self, source: int, target: int, is_ancestor: Bools) -> Bools:
        """Beside a root, the variables that the DAG does not make its results, nor tiers later.

        That a source has no parents does not say what was measured before it was assigned.
        """
        is_later = self._is_earlier_tier[source] | self._is_outcome
        is_later[[source, target]] = True
        is_later |= is_ancestor[is_later].any(axis=0)
        return ~(is_later | self._is_hidden) & self.is_root[source]

    def opened(self, dag: Parents, positions: Ints, pairs: Sequence[tuple[int, int]]) -> Parents:
        """The DAG with the edges of these pairs, as far as the order allows them.

        A source also joins the target's ancestors, since a faint effect may pass through them.
        """
        parents = [set(own) for own in unpack_parents(dag)]
        is_ancestor = dag_features(dag[None], "path")[0] | np.eye(len(dag), dtype=bool)
        may_act = ((positions[:, None] < positions) | self.is_known) & ~self.forbidden
        on_way = [
            (source, int(own))
            for source, end in pairs
            for own in np.flatnonzero(is_ancestor[:, end])
        ]
        for source, child in dict.fromkeys([*pairs, *on_way]):
            if may_act[source, child] and not is_ancestor[child, source]:
                parents[child].add(source)
                is_ancestor |= is_ancestor[:, [source]] & is_ancestor[child]
        return pack_parents([sorted(own) for own in parents])

    def lags(self, sources: Iterable[int], target: int) -> tuple[int, ...]:
        """The sources' lagged columns that may act on the target, and are not its parents yet."""
        model, names = self.model, self.post.dataset.names
        pasts = [column.past[0] for column in model.design.columns]
        if self.is_root[target] or names[target] not in pasts:
            return ()
        return tuple(
            number
            for source in sources
            for number, column in enumerate(model.design.columns)
            if pasts[number] == names[source]
            and not model.design.always[number, target]
            and (column.name, names[target]) not in model.options.forbid
        )


def random_positions(dags: Parents, rng: np.random.Generator) -> Ints:
    """By [DAG, variable], the places in an order that fits it."""
    keys = np.pad(rng.random(dags.shape[:2]), ((0, 0), (0, 1)))  # The last is no parent.
    draws = np.arange(len(dags))[:, None, None]
    for _ in range(dags.shape[1]):
        least = keys[draws, dags].max(axis=2, initial=0) + 1e-9
        if (keys[:, :-1] >= least).all():
            break
        keys[:, :-1] = np.maximum(keys[:, :-1], least)
    return keys[:, :-1].argsort(axis=1).argsort(axis=1)

"""The pilot network: the sparsest DAG found that accounts for every dependence.

It is a search over orders, as BOSS is (Andrews et al. 2023). Given an order, each column's parents
grow and shrink by the evidence of dependence. An order is judged by how few edges it then needs,
and next by how well its regressions fit.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools
from ordermcmc.core.deadline import has_spent
from ordermcmc.models.flexible.expansion import Factors
from ordermcmc.models.flexible.margins import MOST_CODES
from ordermcmc.models.flexible.regressions import Regressions

ROWS_A_PARENT = 10
POOL, STRONGEST, LARGEST_BLANKET = 24, 4, 12

EDGE_WORTH = 0.1
"""A clear edge costs as much as this many nats a row."""

CLEAR_EDGE = 5.0
"""A doubtful edge costs less, as far as its log Bayes factor falls short of about this."""

SEPARABLE_EDGE = 3.0
"""The cost of an edge between two columns that some others were seen to make independent. The
wrong order may fit better, as where noise is skewed, but then it needs such an edge."""

COOLING, QUENCHING = (*np.geomspace(1, 0.1, 6), *[0.0] * 10), (0.0,) * 10
RESTARTS, WORK_A_COLUMN, SEARCH_SHARE = 4, 1.5e9, 0.4


class Pilot(NamedTuple):
    """Its families need these `products`, beside those that the screen kept."""

    order: list[int]
    parents: list[tuple[int, ...]]
    products: tuple[Factors, ...] = ()


def is_hurried() -> bool:
    """Whether the search must stop, so that the time limit leaves room for an answer."""
    return has_spent(SEARCH_SHARE)


def find_pilot(
    regressions: Regressions, start: list[int] | None = None, effort: float = 1
) -> Pilot:
    """From a `start`, the first search only improves that order."""
    search, rng = _Search(regressions), np.random.default_rng(0)
    share = effort * WORK_A_COLUMN * math.sqrt(20 * max(len(search.nodes), 20)) / 2
    _, order = search.anneal(
        start or search.shuffled(rng), QUENCHING if start else COOLING, share, rng
    )
    search.doubt_separable_pairs()
    limit = regressions.work + share
    found = [search.anneal(order, QUENCHING, share, rng)]
    while len(found) <= RESTARTS * effort and (left := limit - regressions.work) > 0:
        found.append(search.anneal(search.shuffled(rng), COOLING, left, rng))
    # Rounding lets the first of equally good orders win, whatever the columns' units.
    _, order = max(found, key=lambda own: round(own[0], 5))
    return Pilot(order, search.checked_parents(order))


def _neighbours(regressions: Regressions) -> Bools:
    """Pairs of which one is among the other's strongest partners, factors or Markov blanket."""
    nodes = regressions.design.nodes
    alone, near = np.zeros((nodes, nodes)), regressions.by_product[:nodes, :nodes].copy()
    for child in range(nodes):
        alone[child, :child] = alone[:child, child] = regressions.weigh(
            child, (), range(child), False
        )[0]
    hinted = regressions.affinity[:nodes, :nodes] > 0
    for child in range(nodes):
        ranked = [other for other in np.argsort(-alone[child]).tolist() if other != child]
        near[child, [other for other in ranked[:STRONGEST] if alone[child, other] > 0]] = True
        pool = sorted({*ranked[:POOL], *np.flatnonzero(hinted[child])} - {child})
        blanket: list[int] = []
        while pool and len(blanket) < LARGEST_BLANKET:
            evidence, _ = regressions.weigh(child, blanket, pool, False)
            if evidence.max() < 0:
                break
            blanket.append(pool.pop(evidence.argmax()))
        near[child, blanket] = True
    return near | near.T


class _Family(NamedTuple):
    """The bit of the `worst` parent, if it should go, and those of the `wanted`, best first."""

    evidence: list[float]
    gain: float
    worst: int
    wanted: list[int]
    clearness: list[tuple[int, float]]


class _Search:
    """A set of a child's `neighbours` is a mask, in which `bit[child][other]` stands for each."""

    def __init__(self, regressions: Regressions) -> None:
        self.regressions, near = regressions, _neighbours(regressions)
        self.nodes = [node for node in regressions.canonical_order.tolist() if node < len(near)]
        self.neighbours = [[other for other in self.nodes if row[other]] for row in near]
        self.bit = [{other: 1 << k for k, other in enumerate(own)} for own in self.neighbours]
        # Factors of a product may say nothing one at a time, so they start as parents.
        self.first_tried = [
            sum(bit for other, bit in bits.items() if regressions.by_product[other, child])
            for child, bits in enumerate(self.bit)
        ]
        self.costs = [[1.0] * len(near) for _ in near]
        self.lag = [column.past[1] for column in regressions.design.columns]
        self.lag = np.where(regressions.is_constant, max(self.lag) + 1, self.lag).tolist()
        self.multiplicity = math.log(max(len(near) / 4, 1))  # The prior odds against an edge.
        self.most_parents = max(int(regressions.weights.sum() / ROWS_A_PARENT), 1)
        self.is_checked = False
        self._weighed: dict[tuple[int, int], _Family] = {}
        self._chosen: dict[tuple[int, int], tuple[float, int]] = {}

    def shuffled(self, rng: np.random.Generator) -> list[int]:
        """What never changes comes first, and then the past."""
        return sorted(rng.permutation(self.nodes).tolist(), key=lambda node: -self.lag[node])

    def doubt_separable_pairs(self) -> None:
        for (child, _), family in self._weighed.items():
            for other, own in zip(self.neighbours[child], family.evidence, strict=True):
                cost = 1 + (SEPARABLE_EDGE - 1) * math.exp(-max(own, 0) / CLEAR_EDGE)
                self.costs[child][other] = self.costs[other][child] = max(
                    cost, self.costs[child][other]
                )
        self._chosen.clear()

    def anneal(
        self, order: list[int], heats: Sequence[float], work: float, rng: np.random.Generator
    ) -> tuple[float, list[int]]:
        """An order and its value. Once half of the work is done, the heat goes off."""
        order, before, regressions = order[:], self._before(order), self.regressions
        limit = regressions.work + work
        for heat in heats:
            heat *= regressions.work < limit - work / 2
            visits = (
                node
                for node in rng.permutation(self.nodes).tolist()
                if regressions.work < limit and not is_hurried()
            )
            if not sum(self._move(node, order, before, heat, rng) for node in visits) and not heat:
                break
        return sum(self._choose(*own)[0] for own in enumerate(before)), order

    def checked_parents(self, order: list[int]) -> list[tuple[int, ...]]:
        """The search itself takes the noise to be even, which needs no pass over the rows."""
        self.first_tried = [self._choose(*own)[1] for own in enumerate(self._before(order))]
        self.is_checked, self._weighed, self._chosen = True, {}, {}
        masks = [self._choose(*own)[1] for own in enumerate(self._before(order))]
        return list(map(self._members, range(len(order)), masks))

    def _before(self, order: list[int]) -> list[int]:
        place = np.argsort(order)
        return [
            sum(bit for other, bit in bits.items() if place[other] < place[child])
            for child, bits in enumerate(self.bit)
        ]

    def _move(
        self, node: int, order: list[int], before: list[int], heat: float, rng: np.random.Generator
    ) -> bool:
        """Draw the node's place among its neighbours. Say whether that changed."""
        order.remove(node)
        places = sorted(map(order.index, self.neighbours[node]))
        masks, values, change = [0], [self._choose(node, 0)[0]], 0.0
        for other in (order[place] for place in places):
            mask, bit = before[other], self.bit[other][node]
            change += self._choose(other, mask & ~bit)[0] - self._choose(other, mask | bit)[0]
            masks.append(masks[-1] | self.bit[node][other])
            values.append(change + self._choose(node, masks[-1])[0])
        now, lags = before[node].bit_count(), [self.lag[order[place]] for place in places]
        for count, lag in enumerate(lags):
            if lag != self.lag[node]:
                barred = range(count + 1) if count < now else range(count + 1, len(values))
                values = [-np.inf if k in barred else own for k, own in enumerate(values)]
        values[now] += 1e-4
        passed = int((values + heat * rng.gumbel(size=len(values))).round(5).argmax())
        before[node] = masks[passed]
        for count, other in enumerate(order[place] for place in places):
            bit = self.bit[other][node]
            before[other] = before[other] & ~bit if count < passed else before[other] | bit
        bounds = [-1, *places, len(order)]
        order.insert(rng.integers(bounds[passed], bounds[passed + 1]) + 1, node)
        return passed != now

    def _choose(self, child: int, allowed: int) -> tuple[float, int]:
        """The value of the child's parents among those allowed, and their mask."""
        if (child, allowed) not in self._chosen:
            tried = {mask := self.first_tried[child] & allowed}
            while True:
                family = self._weigh(child, mask)
                if mask ^ (step := family.worst) in tried:
                    step = next((bit for bit in family.wanted if bit & allowed), 0)
                if mask ^ step in tried:
                    break
                tried.add(mask := mask ^ step)
            edges = sum(self.costs[child][parent] * own for parent, own in family.clearness)
            self._chosen[child, allowed] = family.gain / EDGE_WORTH - edges, mask
        return self._chosen[child, allowed]

    def _weigh(self, child: int, mask: int) -> _Family:
        if (child, mask) not in self._weighed:
            regressions, others = self.regressions, self.neighbours[child]
            parents = self._members(child, mask)
            found, gain = regressions.weigh(child, parents, others, self.is_checked)
            # A normal likelihood can credit a column of few values with more than its entropy.
            # A bound on other columns would favour orders that share the gain out evenly.
            margin = regressions.expansion.margins[child]
            if margin.main > 1 or margin.shares.max() * MOST_CODES >= 1:
                entropy = margin.entropy + 1e-9
                gain = -entropy * math.expm1(min(-gain / entropy, 1.0))
            share = regressions.level_of(child).moments.of(child).rows / regressions.weights.sum()
            evidence = (found - self.multiplicity).round(6).tolist()
            inside = sorted((own, k) for k, own in enumerate(evidence) if mask >> k & 1)
            outside = [(-own, k) for k, own in enumerate(evidence) if own > 0 and ~mask >> k & 1]
            self._weighed[child, mask] = _Family(
                evidence,
                gain * share,
                sum(1 << k for own, k in inside[:1] if own < 0),
                [1 << k for _, k in sorted(outside)] * (len(parents) < self.most_parents),
                [(others[k], -math.expm1(-max(own, 0) / CLEAR_EDGE)) for own, k in inside],
            )
        return self._weighed[child, mask]

    def _members(self, child: int, mask: int) -> tuple[int, ...]:
        return tuple(other for other, bit in self.bit[child].items() if mask & bit)

"""Whether an effect hangs on the directions of edges, and its value under each of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from ordermcmc.core.arrays import Parents, pack_parents, unpack_parents
from ordermcmc.core.graphs.equivalence import compelled_parents
from ordermcmc.effects.distribution import (
    Distribution,
    Size,
    size_of,
)
from ordermcmc.effects.questions import Question
from ordermcmc.effects.sampling import ONE_READING, EffectSampler
from ordermcmc.queries.consensus import CLEAR_DIRECTION, oriented

Edge = tuple[int, int]

CLASSES = 96
LEAST_DIRECTION = 1 - CLEAR_DIRECTION
"""An edge is in doubt if each of its directions is this probable."""


class EquivalenceClass:
    """Each variable's `parents` and `children` by compelled edges, and its `loose` neighbours."""

    def __init__(self, dag: Parents, compelled: Parents) -> None:
        self.dag, self.parents = unpack_parents(dag), unpack_parents(compelled)
        self.children: dict[int, set[int]] = defaultdict(set)
        self.loose: dict[int, set[int]] = defaultdict(set)
        for child, parents in enumerate(self.dag):
            for parent in parents:
                if parent in self.parents[child]:
                    self.children[parent].add(child)
                else:
                    self.loose[parent].add(child)
                    self.loose[child].add(parent)

    def reach(self, start: int, barred: set[int], directed: bool = True) -> set[int]:
        """Where loose edges, and `directed` ones followed forwards, lead from the start."""
        found, waiting = set(), {start} - barred
        while waiting:
            found.add(at := waiting.pop())
            waiting |= (
                (self.loose[at] | (self.children[at] if directed else set())) - found - barred
            )
        return found

    def member_with(self, source: int, target: int) -> list[tuple[int, ...]] | None:
        """A DAG of the class with this edge, if there is one."""
        if source in self.dag[target]:
            return self.dag
        if source not in self.loose[target]:
            return None
        part = sorted(self.reach(source, set(), directed=False))
        has_edge = np.array([[a in self.dag[b] for b in part] for a in part])
        is_loose = np.array([[a in self.loose[b] for b in part] for a in part])
        wanted = part.index(source), part.index(target)
        is_loose[wanted] = is_loose[wanted[::-1]] = has_edge[wanted[::-1]] = False
        fixed, loose = (
            [(a, b) for a, b in np.argwhere(has_edge & kind).tolist()]
            for kind in (~is_loose, is_loose)
        )
        dag = [*self.dag]
        for member in part:
            dag[member] = self.parents[member]
        for a, b in [wanted, *oriented([*fixed, wanted], loose, 1.0 * has_edge)]:
            dag[part[b]] += (part[a],)
        return dag


class Directions:
    def __init__(self, sampler: EffectSampler) -> None:
        self.sampler, self._edge = sampler, sampler.post.feature("edge").probability
        everywhere = np.ones(len(sampler.dags.weights), bool)
        self._classes = self._classes_of(
            sampler.dags.systematic_sample(everywhere, CLASSES, sampler.rng)
        )
        self._loose_starts = cache(self._count_loose_starts)

    def unsettled(self, question: Question, effect: Distribution) -> list[Edge]:
        """The edges on whose direction the effect hangs, the one between its two ends first.

        Either most equivalence classes leave it open, however their members are counted, or both
        its directions are probable and move the effect by more than its standard deviation. Edges
        that do so only together all count.
        """
        sources, target = question.sources, question.outcome.variable
        starts = self._loose_starts(sources)[target]
        edges = [edge for edge, count in starts.most_common() if 2 * count >= CLASSES]
        for end in (*sources, target):
            doubt = np.minimum(self._edge[end], self._edge[:, end])
            others = [own for own in np.argsort(-doubt).tolist() if doubt[own] >= LEAST_DIRECTION]
            moving = [other for other in others if self._moves(effect, end, [other])]
            if not moving and len(others) > 1 and self._moves(effect, end, others):
                moving = others
            edges += [(end, own) for own in moving if not {(end, own), (own, end)} & set(edges)]
        return sorted(edges, key=lambda edge: not set(edge) <= {*sources, target})

    def are_loose(self, sources: tuple[int, ...]) -> bool:
        """Whether most equivalence classes leave any one edge at the sources undirected."""
        counts = self._loose_starts(sources).values()
        return any(2 * max(own.values(), default=0) >= CLASSES for own in counts)

    def reading(self, question: Question, edge: Edge, scale: str) -> Size | None:
        """The effect given this edge, in DAGs that have it or are equivalent to one that has."""
        sampler, dags = self.sampler, self.sampler.dags
        linked = dags.has_edge(*edge) | dags.has_edge(*edge[::-1])
        linked &= sampler.admissible(question.sources)
        if not dags.weights @ linked:
            return None
        places = dags.systematic_sample(linked, CLASSES, sampler.rng)
        members = [own.member_with(*edge) for own in self._classes_of(places)]
        if not any(members):
            return None
        packed = pack_parents([parents for dag in members for parents in dag or ()])
        packed = packed.reshape(-1, len(self._edge), packed.shape[1])
        tables = sampler.networks.table_of[places[[dag is not None for dag in members]]]
        arms = sampler.from_dags([question], packed, tables, ONE_READING).arms
        return size_of(arms.at(slice(None), 0), scale, sampler.tails)

    def _classes_of(self, places: np.ndarray) -> list[EquivalenceClass]:
        dags = self.sampler.dags.dags[places]
        return list(
            map(EquivalenceClass, dags, compelled_parents(dags, self.sampler.post.knowledge))
        )

    def _count_loose_starts(self, sources: Sequence[int]) -> dict[int, Counter[Edge]]:
        """By target, how many classes have a possibly causal path that starts with a loose edge.

        Such a path is what leaves an effect unidentified (Perković 2020).
        """
        counts: dict[int, Counter[Edge]] = defaultdict(Counter)
        for own in self._classes:
            for source in sources:
                for other in sorted(own.loose[source]):
                    for target in own.reach(other, {*sources, *own.parents[source]}):
                        counts[target][source, other] += 1
        return counts

    def _moves(self, effect: Distribution, one: int, others: list[int]) -> bool:
        """Between the draws in which most, and fewest, of these edges lead away from the one."""
        dags = self.sampler.dags
        away = sum(1 * dags.has_edge(one, own) - dags.has_edge(own, one) for own in others)
        tails = [LEAST_DIRECTION / 2, 1 - LEAST_DIRECTION / 2]
        low, high = np.quantile(away, tails, weights=dags.weights, method="inverted_cdf")
        moments = effect.moments_given(away <= low), effect.moments_given(away >= high)
        means, variances = zip(*moments, strict=True)
        return bool((means[0] - means[1]) ** 2 > np.mean(variances))

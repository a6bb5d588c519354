"""The search for hidden causes, from starts that lie apart, against the best DAG without any."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ordermcmc.core.arrays import Floats
from ordermcmc.core.deadline import has_spent
from ordermcmc.hidden import moves
from ordermcmc.hidden.linear import FEWEST_CHILDREN, Evidence, Linear

LEAST_OWN_NOISE = 0.35
"""A cause must differ from each of its children: see `Linear.own_noise`."""

SURPLUS_COST = 1.0
"""In nats, for each link past a sparse graph's. It chooses among causes, but is no evidence."""

LEAST_RELIABILITY = 0.55
FEWEST_CHAINS, MOST_CHAINS = 4, 10
CHEAP_CHAINS, FEW_COLUMNS = 16, 12
"""With so few columns, a search is cheap beside the runs that follow, and so many chains run."""

SAME_CAUSES = 0.95
NARROW = 30
"""Past so many columns, each climb costs more and fewer are needed."""

TIME_SHARE = 0.3

FAINT, COARSE_ROWS = 0.02, 300
"""Most real tables' absent links have a larger τ than that, and are worth about so many rows."""


class Found(NamedTuple):
    """Where each search ended, the best first, and the best `dag` without hidden causes."""

    ends: list[Linear]
    dag: Linear

    @property
    def best(self) -> Linear:
        return self.ends[0]

    @property
    def gain(self) -> float:
        return self.best.score - self.dag.score

    @property
    def agreeing(self) -> int:
        """How many ends have the best one's causes, under any labels and rotation."""
        return sum(overlap(self.best, own) >= SAME_CAUSES for own in self.ends)

    @property
    def link_errors(self) -> Floats:
        """By pair, the standard deviation of a link's presence among the better ends."""
        ends = self.ends[: max(len(self.ends) // 2, FEWEST_CHAINS)]
        links = np.array([own.edges + own.edges.T != 0 for own in ends])
        return np.asarray(links.std(axis=0, ddof=min(len(ends) - 1, 1)))


class CauseSearch:
    """For at most so many causes. Work is counted, unless the time limit comes near."""

    def __init__(self, evidence: Evidence, most: int, rng: Generator) -> None:
        self.evidence, self.rng = evidence, rng
        self.most = min(most, int(evidence.may_be_driven.sum()) // FEWEST_CHILDREN)
        self.effort = min(NARROW / evidence.columns, 1.0)

    def merit(self, model: Linear) -> float:
        """Nil if a cause is one of the columns, or if the columns say too little of it."""
        is_faint = np.diag(model.row_covariance).max(initial=0) > 1 - LEAST_RELIABILITY
        if is_faint or model.own_noise.min() < LEAST_OWN_NOISE:
            return -np.inf
        return model.score - SURPLUS_COST * model.surplus_links * bool(self.most)

    def run(self) -> Found:
        """If faint effects abound, it starts again on so few rows that they cannot steer it."""
        plain = CauseSearch(self.evidence, 0, self.rng)
        dag = plain.shaken(Linear.empty(self.evidence, 0, self.rng).climbed(self.rng), 6)
        # Most tables end at this first look, which keeps their cost low.
        firsts = self.started(dag, repeats=2, to_beat=self.merit(dag)), self.grown(dag, must=True)
        first = max(dag, *firsts, key=self.merit)
        if not first.causes:
            return Found([dag], dag)
        cheap = min(CHEAP_CHAINS * (FEW_COLUMNS / self.evidence.columns) ** 2, CHEAP_CHAINS)
        ends = self.with_more([self.settled(first)], dag, int(cheap))
        rows = 1 / (1 / self.evidence.cases + 1 / COARSE_ROWS)
        if ends[0].faintness > FAINT**2 and rows < self.evidence.rows:
            return CauseSearch(replace(self.evidence, rows=rows), self.most, self.rng).run()
        ends = self.with_more(ends, dag, FEWEST_CHAINS * self.effort)
        for count in range(len(ends), MOST_CHAINS):
            if Found(ends, dag).agreeing > 1:
                break
            ends = self.with_more(ends, dag, count + 1)
        bare = ends[0]
        while bare.causes:  # The causes may have led to an order that the DAG's search missed.
            bare = moves.replaced_by_hub(bare, 0)
        dag = plain.shaken(plain.better(plain.shaken(dag, 60), [bare]), 20)
        return Found([own for own in ends if self.merit(own) > -np.inf] or [dag], dag)

    def with_more(self, ends: list[Linear], dag: Linear, count: float) -> list[Linear]:
        """So many ends in all, the best first."""
        while len(ends) < count and not has_spent(TIME_SHARE):
            ends = [*ends, self.settled(self.started(dag, repeats=4))]
        return sorted(ends, key=self.merit, reverse=True)

    def better(self, best: Linear, starts: Iterable[Linear]) -> Linear:
        for start in starts:
            if has_spent(TIME_SHARE):
                break
            best = max(best, start.climbed(self.rng, self.merit(best)), key=self.merit)
        return best

    def shaken(self, best: Linear, times: int) -> Linear:
        for _ in range(self.scaled(times)):
            best = self.better(best, [moves.shaken(best, self.rng)])
        return best

    def scaled(self, times: int) -> int:
        return 0 if has_spent(TIME_SHARE) else int(np.ceil(times * self.effort))

    def started(self, dag: Linear, repeats: int, to_beat: float = -np.inf) -> Linear:
        """The best of fresh starts with one cause, two and so on, until two more gain nothing."""
        found: list[Linear] = []
        leader, top = 0, -np.inf
        for causes in range(1, self.most + 1):
            kinds: list[Callable[[Evidence, int, Generator], Linear]] = [moves.from_factors]
            kinds += [moves.from_low_rank] * self.scaled(repeats) * bool(self.effort > 0.3)
            for kind in kinds:
                own = kind(self.evidence, causes, self.rng).climbed(self.rng, max(to_beat, top))
                found += [own] * bool(own.causes)
                if own.score > top + 1:
                    leader, top = own.causes, own.score
            if causes >= leader + 2 - (top < to_beat and causes > 1) or has_spent(TIME_SHARE):
                break
        return max(found, key=self.merit, default=dag)

    def grown(self, model: Linear, must: bool = False) -> Linear:
        """After the births that gain. If it `must`, it takes the best one even at a loss."""
        while model.causes < self.most and not has_spent(TIME_SHARE):
            groups = sorted(moves.near_cliques(model), key=lambda own: -own.sum())
            tried = groups[: 4 + self.scaled(12)]
            starts = sorted((moves.born(model, own).refitted() for own in tried), key=_loss)[:3]
            if must and starts:
                model, must = (
                    self.better(starts[0].climbed(self.rng, model.score), starts[1:]),
                    False,
                )
            elif (grown := self.better(model, starts)).causes > model.causes:
                model = grown
            else:
                break
        return model

    def settled(self, model: Linear) -> Linear:
        """Where neither shaking, a birth nor a death gains a nat."""
        while True:
            before, model = self.merit(model), self.grown(self.shaken(model, 12))
            fewer = [
                self.shaken(moves.replaced_by_hub(model, cause).climbed(self.rng, before), 2)
                for cause in range(model.causes)
            ]
            model = max([model, *fewer], key=self.merit)
            if self.merit(model) <= before + 1 or has_spent(TIME_SHARE):
                return model


def _loss(model: Linear) -> float:
    return -model.score


def overlap(one: Linear, other: Linear) -> float:
    """The least canonical correlation between two models' expected values of their causes."""
    if one.causes != other.causes or not one.causes:
        return float(one.causes == other.causes)
    a, b, cov = one.weights, other.weights, one.evidence.correlation
    product = np.linalg.pinv(a @ cov @ a.T) @ (a @ cov @ b.T)
    product = product @ np.linalg.pinv(b @ cov @ b.T) @ (b @ cov @ a.T)
    return float(np.sqrt(np.linalg.eigvals(product).real.min().clip(0)))

"""The chains' output in bounded memory: batch means of the features, and thinned draws."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.inference.checkpoint import Arrays
from ordermcmc.inference.estimates import Feature
from ordermcmc.inference.mcmc.chain import Block

EDGE, MARKOV = 0, 1
DRAW_FIELDS = ("dags", "orders", "log_score")
COUNTS = ("batch_steps", "open_steps", "all_steps", "blocks", "thinning", "steps_to_draw", "drawn")

MOST_DRAWS = 32_000
MOST_DRAWN_FAMILIES = 2_000_000
WIDE = 200
RARE, RARE_STEPS = 0.002, 2000
"""On a wide table, a feature has no batches while it stays below this over so many steps."""

ROUNDING = 5e-7


class Report(NamedTuple):
    """A block without its zeros. `features` are flat places in [edge or markov, source, target]."""

    steps: int
    features: Ints
    sums: Floats
    dags: NDArray[np.int16]
    orders: NDArray[np.int16]
    log_score: Floats

    @classmethod
    def of(cls, block: Block) -> "Report":
        edge, markov = np.flatnonzero(block.edge != 0), np.flatnonzero(block.markov != 0)
        features = np.append(edge, block.edge.size + markov)
        sums = np.append(block.edge.take(edge), block.markov.take(markov))
        return cls(block.steps, features, sums, block.dags, block.orders, block.log_score)


class Tally:
    """When batches or draws grow too many, batches merge in pairs and every other draw goes.

    `batches` holds means by [batch, chain, place], and `open_sum` the sums since the last. The
    `tracked` features have a `place` there, and all others share place 0. Of every feature,
    `moments` has the sum, and the sum of the blocks' squared means times their steps.
    """

    def __init__(self, chains: int, variables: int, batch_steps: int) -> None:
        self.shape, self.is_wide = (2, variables, variables), variables > WIDE
        self.fewest_batches = 8 if self.is_wide else 16
        self.most_draws = max(min(MOST_DRAWS, MOST_DRAWN_FAMILIES // variables) // chains, 400)
        self.batch_steps, self.thinning = batch_steps, 1
        self.open_steps = self.all_steps = self.blocks = self.steps_to_draw = self.drawn = 0
        self.tracked, self.place = np.zeros(0, np.int64), np.zeros(2 * variables**2, np.int32)
        self.batches, self.open_sum = np.zeros((0, chains, 1), np.float32), np.zeros((chains, 1))
        self.moments = np.zeros((2, len(self.place)), np.float32)
        self.pieces: dict[str, list[NDArray[Any]]] = {name: [] for name in DRAW_FIELDS}

    @property
    def steps(self) -> int:
        return len(self.batches) * self.batch_steps + self.open_steps

    def plan(self, most_steps: int) -> tuple[int, NDArray[np.int64]]:
        """The length of the next block, and the steps of it whose draws are kept."""
        remaining = self.batch_steps - self.open_steps
        steps = -(-remaining // -(-remaining // most_steps))
        return steps, np.arange(self.steps_to_draw, steps, self.thinning)

    def add(self, reports: Sequence[Report]) -> None:
        """Take in one block of each chain, made to the last plan."""
        steps, least = reports[0].steps, self.is_wide * RARE * max(self.all_steps, RARE_STEPS)
        for _, features, sums, *_ in reports:
            is_common = (self.moments[0, features] + sums > least) & (self.place[features] == 0)
            if is_common.any():
                self._track(features[is_common])
        for total, (_, features, sums, *_) in zip(self.open_sum, reports, strict=True):
            total[self.place[features]] += sums
            self.moments[:, features] += sums, sums**2 / steps
        self.open_sum[:, 0] = 0
        self.open_steps += steps
        self.all_steps, self.blocks = (
            self.all_steps + steps * len(reports),
            self.blocks + len(reports),
        )
        if self.open_steps == self.batch_steps:
            self._close_batch()
        for name, pieces in self.pieces.items():
            pieces.append(np.stack([getattr(report, name) for report in reports]))
        self.drawn += len(reports[0].log_score)
        self.steps_to_draw = (self.steps_to_draw - steps) % self.thinning
        while self.drawn > self.most_draws:
            self.steps_to_draw += self.thinning * (self.drawn % 2)
            self.thinning *= 2
            self._keep_draws(slice(None, None, 2))

    def drop_first_half(self) -> None:
        self.batches = self.batches[len(self.batches) // 2 :]
        self._keep_draws(slice(self.drawn // 2, None))

    def draws(self, name: str) -> NDArray[Any]:
        """One of `DRAW_FIELDS`, as (chains, draws, ...)."""
        if len(self.pieces[name]) > 1:
            self.pieces[name] = [np.concatenate(self.pieces[name], axis=1)]
        return self.pieces[name][0]

    def chain_means(self) -> Floats:
        """By [chain, place], over every step so far."""
        return (
            self.batches.sum(axis=0, dtype=float) * self.batch_steps + self.open_sum
        ) / self.steps

    def errors(self) -> Floats:
        """By place."""
        return standard_error(self._batches())

    def as_matrices(self, by_place: Floats) -> NDArray[Any]:
        """By [edge or markov, source, target], with 0 for rare features."""
        values = np.zeros(len(self.place), np.float32)
        values[self.tracked] = by_place[1:]
        return values.reshape(self.shape)

    def features(self) -> dict[str, Feature]:
        n, batches = self.shape[1], self._batches()
        is_seen = (self.moments[0] != 0).reshape(self.shape).any(axis=0)
        low, high = np.divmod(np.flatnonzero(np.triu(is_seen | is_seen.T)), n)
        both_ways = np.array([low * n + high, high * n + low])
        at = np.array([both_ways, both_ways + n * n])
        place, probability = self.place[at], self.moments[0][at].astype(float) / self.all_steps
        variance = (self.moments[1][at] / self.all_steps - probability**2).clip(0)
        error = np.sqrt(variance / (self.blocks - 1))
        edge, markov = np.where(place, self.chain_means().mean(axis=0)[place], probability)
        edge_error, markov_error = np.where(place, standard_error(batches)[place], error)

        link_error, is_tracked = np.hypot(*edge_error), place[EDGE].any(axis=0)
        forward, backward = place[EDGE][:, is_tracked]
        link_error[is_tracked] = standard_error(batches[..., forward] + batches[..., backward])
        link, markov, markov_error = edge.sum(axis=0), markov.sum(axis=0), markov_error.sum(axis=0)
        # The two are measured at different moments, but a link is always a Markov edge.
        np.maximum(markov_error, link_error, out=markov_error, where=link > markov + ROUNDING)

        def feature(probability: Floats, error: Floats) -> Feature:
            matrices = np.zeros((2, n * n))
            matrices[0][both_ways], matrices[1][both_ways] = _rounded(probability), error
            return Feature(*matrices.reshape(2, n, n))

        return {
            "edge": feature(edge, edge_error),
            "link": feature(link, link_error),
            "markov": feature(np.maximum(markov, link), markov_error),
        }

    def to_arrays(self) -> Arrays:
        seen = np.flatnonzero(self.moments[0])
        return {
            "counts": np.array([getattr(self, name) for name in COUNTS]),
            **{name: getattr(self, name) for name in ("tracked", "batches", "open_sum")},
            "seen": seen.astype(np.min_scalar_type(len(self.place))),
            "moments": self.moments[:, seen],
            **{name: self.draws(name) for name in DRAW_FIELDS if self.pieces[name]},
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, variables: int) -> "Tally":
        tally = cls(len(arrays["open_sum"]), variables, 0)
        vars(tally).update(zip(COUNTS, arrays["counts"].tolist(), strict=True))
        vars(tally).update({name: arrays[name] for name in ("tracked", "batches", "open_sum")})
        tally.place[tally.tracked] = 1 + np.arange(len(tally.tracked))
        tally.moments[:, arrays["seen"]] = arrays["moments"]
        tally.pieces = {name: [arrays[name]] if name in arrays else [] for name in DRAW_FIELDS}
        return tally

    def _batches(self) -> NDArray[Any]:
        """With under two, the chains themselves are the batches."""
        return self.batches if len(self.batches) > 1 else self.chain_means()[None]

    def _track(self, features: Ints) -> None:
        """What little they had before is spread evenly over the past."""
        self.place[features] = len(self.tracked) + 1 + np.arange(len(features))
        self.tracked, past = np.append(self.tracked, features), self.moments[0, features]
        past = np.tile(past / max(self.all_steps, 1), (len(self.open_sum), 1))
        self.batches = np.dstack([self.batches, np.tile(past, (len(self.batches), 1, 1))])
        self.open_sum = np.hstack([self.open_sum, past * self.open_steps])

    def _close_batch(self) -> None:
        closed = self.open_sum[None] / self.batch_steps
        self.batches = np.vstack([self.batches, closed], dtype=np.float32)
        self.open_sum[:] = self.open_steps = 0
        if len(self.batches) == 2 * self.fewest_batches:
            self.batches = (self.batches[::2] + self.batches[1::2]) / 2
            self.batch_steps *= 2

    def _keep_draws(self, chosen: slice) -> None:
        self.pieces = {name: [self.draws(name)[:, chosen].copy()] for name in DRAW_FIELDS}
        self.drawn = self.draws("log_score").shape[1]


def standard_error(batches: NDArray[Any]) -> Floats:
    """Of the grand mean of batch means, by [batch, chain, ...]. Chains that disagree raise it."""
    return batches.std(axis=(0, 1), ddof=1, dtype=float) / np.sqrt(np.prod(batches.shape[:2]))


def _rounded(probability: Floats) -> Floats:
    return np.where(probability > 1 - ROUNDING, 1, probability * (probability >= ROUNDING))

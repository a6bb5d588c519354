"""The chains' output in bounded memory: batch means of every feature, and thinned draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.inference.checkpoint import Arrays
from ordermcmc.inference.estimates import Feature
from ordermcmc.inference.mcmc.chain import Block

EDGE, MARKOV = 0, 1
DRAW_FIELDS = ("dags", "orders", "log_score")

MOST_DRAWS = 32_000
MOST_DRAWN_FAMILIES = 2_000_000
WIDE = 200
ROUNDING = 5e-7


class Tally:
    """When batches or draws grow too many, batches merge in pairs and every other draw goes."""

    def __init__(self, chains: int, variables: int, batch_steps: int) -> None:
        self.batch_steps = batch_steps
        self.fewest_batches = 16 if variables <= WIDE else 8
        self.most_draws = max(min(MOST_DRAWS, MOST_DRAWN_FAMILIES // variables) // chains, 400)
        self.batches: list[NDArray[np.float32]] = []
        self.open_sum = np.zeros((chains, 2, variables, variables))
        self.open_steps = 0
        self.thinning = 1
        self.steps_to_draw = 0
        self.pieces: dict[str, list[NDArray[Any]]] = {name: [] for name in DRAW_FIELDS}
        self.drawn = 0

    @property
    def steps(self) -> int:
        return len(self.batches) * self.batch_steps + self.open_steps

    def plan(self, most_steps: int) -> tuple[int, NDArray[np.int64]]:
        """The length of the next block, and the steps of it whose draws are kept."""
        remaining = self.batch_steps - self.open_steps
        steps = -(-remaining // -(-remaining // most_steps))
        return steps, np.arange(self.steps_to_draw, steps, self.thinning)

    def add(self, blocks: Sequence[Block]) -> None:
        """Take in one block of each chain, made to the last plan."""
        for total, block in zip(self.open_sum, blocks, strict=True):
            total[EDGE] += block.edge
            total[MARKOV] += block.markov
        self.open_steps += blocks[0].steps
        if self.open_steps == self.batch_steps:
            self._close_batch()
        for name, pieces in self.pieces.items():
            pieces.append(np.stack([getattr(block, name) for block in blocks]))
        self.drawn += len(blocks[0].keep)
        self.steps_to_draw = (self.steps_to_draw - blocks[0].steps) % self.thinning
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
        """(chains, edge or markov, source, target), over every step so far."""
        closed = sum(self.batches, np.zeros_like(self.open_sum)) * self.batch_steps
        return (closed + self.open_sum) / self.steps

    def features(self) -> dict[str, Feature]:
        means = self.chain_means()
        # With under two batches, the chains themselves are the batches.
        batches = self.batches if len(self.batches) > 1 else [means.astype(np.float32)]

        def feature(kind: int, symmetric: bool) -> Feature:
            def view(values: NDArray[Any]) -> NDArray[Any]:
                chosen = values[:, kind]
                return chosen + chosen.transpose(0, 2, 1) if symmetric else chosen

            probability = view(means).mean(axis=0).clip(0, 1)
            probability[probability < ROUNDING] = 0
            probability[probability > 1 - ROUNDING] = 1
            return Feature(probability, standard_error([view(batch) for batch in batches]))

        link, markov = feature(EDGE, symmetric=True), feature(MARKOV, symmetric=True)
        # The two are measured at different moments, but a link is always a Markov edge.
        is_raised = link.probability > markov.probability + ROUNDING
        markov = Feature(
            np.maximum(markov.probability, link.probability),
            np.maximum(markov.mcse, link.mcse * is_raised),
        )
        return {"edge": feature(EDGE, symmetric=False), "link": link, "markov": markov}

    def to_arrays(self) -> Arrays:
        counts = (self.batch_steps, self.open_steps, self.thinning, self.steps_to_draw, self.drawn)
        return {
            "counts": np.array(counts),
            "open_sum": self.open_sum,
            **{f"batch{place}": batch for place, batch in enumerate(self.batches)},
            **{name: self.draws(name) for name in DRAW_FIELDS if self.pieces[name]},
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Tally":
        batch_steps, *counts = arrays["counts"].tolist()
        tally = cls(len(arrays["open_sum"]), arrays["open_sum"].shape[-1], batch_steps)
        tally.open_steps, tally.thinning, tally.steps_to_draw, tally.drawn = counts
        tally.open_sum = arrays["open_sum"]
        batches = sum(name.startswith("batch") for name in arrays)
        tally.batches = [arrays[f"batch{place}"] for place in range(batches)]
        tally.pieces = {name: [arrays[name]] if name in arrays else [] for name in DRAW_FIELDS}
        return tally

    def _close_batch(self) -> None:
        self.batches.append((self.open_sum / self.batch_steps).astype(np.float32))
        self.open_sum[:] = 0
        self.open_steps = 0
        if len(self.batches) == 2 * self.fewest_batches:
            for first, second in zip(self.batches[::2], self.batches[1::2], strict=True):
                first += second
                first /= 2
            self.batches = self.batches[::2]
            self.batch_steps *= 2

    def _keep_draws(self, chosen: slice) -> None:
        self.pieces = {name: [self.draws(name)[:, chosen].copy()] for name in DRAW_FIELDS}
        self.drawn = self.draws("log_score").shape[1]


def standard_error(batches: Sequence[NDArray[Any]]) -> Floats:
    """The standard error of the grand mean of batch means, each (chains, ...).

    Deviations are from the grand mean, so chains that disagree raise it.
    """
    count = len(batches) * len(batches[0])
    mean = (sum(batches, np.zeros(batches[0].shape)).sum(axis=0) / count).astype(np.float32)
    squares = np.zeros(batches[0].shape, np.float32)
    for batch in batches:
        deviation = batch - mean
        squares += np.square(deviation, out=deviation)
    return np.sqrt(squares.sum(axis=0, dtype=np.float64) / (count * (count - 1)))

"""An order for each layer in which few edges cross: barycentre sweeps, and then sifting."""

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.views.diagram.layers import Layers

SWEEPS = 4
SIFTINGS = 3
MOST_STARTS = 12
SLOTS_FOR_ALL_STARTS = 1000
MOST_SLOTS_SIFTED = 2500


def arrange(layers: Layers) -> list[Ints]:
    """Each layer's slots, in the best order found from a few starts."""
    slots, rng = len(layers.layer), np.random.default_rng(0)
    tried = []
    for _ in range(np.clip(SLOTS_FOR_ALL_STARTS // slots, 1, MOST_STARTS)):
        order = _Order(layers, _depth_first(layers, rng))
        depths = range(len(order.rows))
        for _ in range(SWEEPS):
            before = order.place.copy()
            for depth in depths[1:]:
                order.follow(depth, side=0)
            for depth in depths[-2::-1]:
                order.follow(depth, side=1)
            if (order.place == before).all():
                break
        for sifting in range(SIFTINGS * (slots <= MOST_SLOTS_SIFTED)):
            for depth in depths[:: -1 if sifting % 2 else 1]:
                order.sift(depth)
        tried.append((order.crossings(), order.rows))
        if tried[-1][0] == 0:
            break
    return min(tried, key=lambda attempt: attempt[0])[1]


def _depth_first(layers: Layers, rng: np.random.Generator) -> Ints:
    """The slots in the order of a random search, which keeps each branch together."""
    around: list[list[int]] = [[] for _ in layers.layer]
    for one, other in rng.permutation(layers.steps).tolist():
        around[one].append(other)
        around[other].append(one)
    seen: dict[int, None] = {}
    stack = [int(rng.integers(layers.nodes))]
    while stack:
        if (slot := stack.pop()) not in seen:
            seen[slot] = None
            stack += around[slot]
    return np.array(list(seen))


class _Order:
    def __init__(self, layers: Layers, slots: Ints) -> None:
        depths = range(layers.layer.max() + 1)
        self.place = np.zeros(len(slots), int)
        self.rows = [slots[layers.layer[slots] == depth] for depth in depths]
        for depth in depths:
            self._reorder(depth, np.arange(len(self.rows[depth])))
        # By depth and side (before, after): pairs of a slot here and its neighbour there.
        steps, ends = layers.steps, layers.layer[layers.steps]
        self.sides = [(steps[ends[:, 1] == d, ::-1], steps[ends[:, 0] == d]) for d in depths]

    def _reorder(self, depth: int, places: Ints) -> None:
        row = self.rows[depth] = self.rows[depth][places]
        self.place[row] = np.arange(len(row))

    def follow(self, depth: int, side: int) -> None:
        """Sort by the mean place of the neighbours on one side. Slots with none stay put."""
        if len(self.rows[depth]) < 2:
            return
        here, there = self.place[self.sides[depth][side]].T
        places = np.arange(len(self.rows[depth]))
        counts = np.bincount(here)
        tied = counts.nonzero()[0]
        means = np.bincount(here, there)[tied] / counts[tied]
        places[tied] = tied[np.argsort(means, kind="stable")]
        self._reorder(depth, places)

    def sift(self, depth: int) -> None:
        """Move each slot in turn to where its edges cross the fewest others."""
        if len(self.rows[depth]) < 2:
            return
        costs = self._costs(depth)
        gains, order = costs.T - costs, list(range(len(costs)))
        for slot in range(len(costs)):
            order.remove(slot)
            change = np.concatenate([[0], gains[slot, order].cumsum()])
            order.insert(int(change.argmin()), slot)
        self._reorder(depth, np.array(order))

    def _costs(self, depth: int) -> Floats:
        """By [a, b], the crossings between the edges of a and of b if a stands first."""
        size = len(self.rows[depth])
        costs = np.zeros((size, size))
        for steps in filter(len, self.sides[depth]):
            here, there = self.place[steps].T
            joined = np.zeros((size, there.max() + 1))
            joined[here, there] = 1
            costs += joined @ (joined.cumsum(axis=1) - joined).T
        return costs

    def crossings(self) -> int:
        gaps = (self.place[after].T for _, after in self.sides)
        return sum(int(((a[:, None] < a) & (b[:, None] > b)).sum()) for a, b in gaps)

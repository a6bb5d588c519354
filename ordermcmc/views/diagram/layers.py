"""A connected graph in layers, with a waypoint wherever an edge passes through one."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ordermcmc.core.arrays import Ints
from ordermcmc.views.diagram.straightening import straighten


@dataclass(frozen=True)
class Layers:
    """Slots are the nodes, numbered first, and then the waypoints.

    `layer` is by slot. `chains` gives each edge's slots from source to target, and `steps` every
    pair of successive slots, the one in the earlier layer first.
    """

    nodes: int
    layer: Ints
    chains: list[list[int]]
    steps: Ints


def assign_layers(nodes: int, edges: Ints) -> Layers:
    """Edges lead onward and are as short as can be. One that closes a cycle leads back."""
    onward, ones = _without_cycles(nodes, edges), np.ones(len(edges))
    layer = straighten(nodes, onward, ones, onward, ones).round().astype(int).tolist()
    chains = []
    steps: list[tuple[int, int]] = []
    for (source, _), (first, last) in zip(edges.tolist(), onward.tolist(), strict=True):
        passed = range(layer[first] + 1, layer[last])
        chain = [first, *range(len(layer), len(layer) + len(passed)), last]
        layer += passed
        steps += pairwise(chain)
        chains.append(chain if source == first else chain[::-1])
    return Layers(nodes, np.array(layer), chains, np.array(steps))


def _without_cycles(nodes: int, edges: Ints) -> Ints:
    reaches, onward = np.eye(nodes, dtype=bool), []
    for source, target in edges.tolist():
        first, last = (target, source) if reaches[target, source] else (source, target)
        reaches[reaches[:, first].copy()] |= reaches[last]
        onward.append((first, last))
    return np.array(onward)

"""A discrete network's variable elimination, written out once as a list of multiply-adds.

The result is a polynomial in one indicator per level. Its value is the probability of the
evidence, and its derivative by an indicator is that of the evidence and that level (Darwiche).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.compiled import inner
from ordermcmc.core.errors import TooLargeError
from ordermcmc.core.graphs.elimination import elimination_order

MOST_STEPS = 10_000_000


class Circuit(NamedTuple):
    """Each step (o, a, b) adds node a × node b to node o, and the last node is the result.

    `leaves` holds every node's value before the steps, with all indicators on. Variable v's
    indicators are the nodes `first_indicator[v]:first_indicator[v + 1]`.
    """

    steps: Ints
    leaves: Floats
    first_indicator: Ints


class CircuitFactor(NamedTuple):
    """Nodes, with an axis for each of the variables."""

    variables: tuple[int, ...]
    nodes: Ints


class _Writer:
    def __init__(self, levels: Sequence[int]) -> None:
        self.levels = levels
        self.leaves: list[Floats] = []
        self.steps: list[Ints] = []
        self.nodes = self.step_count = 0

    def cells(self, variables: Sequence[int]) -> int:
        return math.prod(self.levels[variable] for variable in variables)

    def factor(self, variables: Sequence[int], values: Floats | float) -> CircuitFactor:
        shape, first = [self.levels[variable] for variable in variables], self.nodes
        self.nodes += self.cells(variables)
        self.leaves.append(np.broadcast_to(np.ravel(values), self.cells(variables)))
        return CircuitFactor(tuple(variables), np.arange(first, self.nodes).reshape(shape))

    def product(
        self, left: CircuitFactor, right: CircuitFactor, summed_out: int | None = None
    ) -> CircuitFactor:
        scope = sorted({*left.variables, *right.variables})
        self.step_count += self.cells(scope)
        if self.step_count > MOST_STEPS:
            raise TooLargeError(
                "The prior network is too densely connected for its joint probabilities to be "
                "computed. Use a sparser one, or `score='bdeu'`."
            )
        result = self.factor([variable for variable in scope if variable != summed_out], 0.0)
        grid = dict(
            zip(scope, np.indices([self.levels[v] for v in scope], sparse=True), strict=True)
        )
        nodes = (f.nodes[tuple(grid[v] for v in f.variables)] for f in (result, left, right))
        self.steps.append(np.stack(np.broadcast_arrays(*nodes), axis=-1).reshape(-1, 3))
        return result


def write_circuit(
    levels: Sequence[int], families: dict[int, tuple[Sequence[int], Floats]]
) -> Circuit:
    """`families` gives some variables' parents and tables, and must hold all their ancestors."""
    writer = _Writer(levels)
    indicators = [writer.factor([variable], 1.0) for variable in range(len(levels))]
    total = writer.factor([], 1.0)
    factors = [writer.factor([*parents, v], table) for v, (parents, table) in families.items()]
    order, _ = elimination_order((own.variables for own in factors), dict(enumerate(levels)), ())
    for variable in order:
        *smaller, largest = sorted(
            (f for f in factors if variable in f.variables), key=lambda f: f.nodes.size
        )
        product = indicators[variable]
        for factor in smaller:
            product = writer.product(product, factor)
        factors = [factor for factor in factors if variable not in factor.variables]
        factors.append(writer.product(product, largest, variable))
    for factor in factors:
        total = writer.product(total, factor)
    steps = np.concatenate(writer.steps).astype(np.uint32)
    return Circuit(steps, np.concatenate(writer.leaves), np.cumsum([0, *levels]))


@inner
def differentiate(steps: Ints, values: Floats, slopes: Floats) -> None:
    """Run the steps on `values`, and set `slopes` to the result's derivative by each node."""
    for step in range(len(steps)):
        values[steps[step, 0]] += values[steps[step, 1]] * values[steps[step, 2]]
    for node in range(len(slopes)):
        slopes[node] = 0.0
    slopes[-1] = 1.0
    for step in range(len(steps) - 1, -1, -1):
        slope, left, right = slopes[steps[step, 0]], steps[step, 1], steps[step, 2]
        slopes[left] += slope * values[right]
        slopes[right] += slope * values[left]

"""BDe's pseudo-counts: the equivalent sample size, shared out by a network's probabilities."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints
from ordermcmc.core.compiled import kernel, lowest_bit
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column, Dataset, spelling_hint
from ordermcmc.models.dirichlet.counting.cells import Partitions, descend, new_cells, tally_rows
from ordermcmc.models.dirichlet.counting.circuit import Circuit, differentiate, write_circuit
from ordermcmc.models.dirichlet.counting.layout import CountLayout
from ordermcmc.models.dirichlet.counting.sums import Runs
from ordermcmc.models.dirichlet.counting.terms import log_gamma
from ordermcmc.models.interface import Conditional

UNKNOWN = -1


class PriorNetwork(Protocol):
    """What BDe needs of its prior network."""

    columns: tuple[Column, ...]
    families: tuple[Conditional, ...]

    def joint(self, variables: Sequence[Hashable]) -> Floats: ...

    def table(self, variable: Hashable) -> Any: ...

    def __hash__(self) -> int: ...


class PriorJoint:
    """A prior network, matched by name with a table's variables and then its covariates.

    The network may have more variables and more levels than the table.
    """

    def __init__(self, dataset: Dataset, network: PriorNetwork) -> None:
        self.network, known = network, [column.name for column in network.columns]
        columns = dataset.all_columns
        self.names = [column.name for column in columns]
        for name in (name for name in self.names if name not in known):
            hint = spelling_hint(name, known)
            raise InputError(f"The prior network has no variable named {name!r}. {hint}")
        self.variables = np.array([known.index(name) for name in self.names])
        self.circuit = _circuit(self.network, tuple(self.variables.tolist()))
        self.levels = [
            _matched_levels(column, self.network.columns[variable])
            for column, variable in zip(columns, self.variables, strict=True)
        ]

    def __call__(self, child: int, parents: tuple[int, ...]) -> Floats:
        """The family's joint prior probabilities, by [configuration of the parents, level]."""
        family = *parents, child
        joint = self.network.joint([self.names[variable] for variable in family])
        with_unknown = np.pad(joint, (0, 1))
        own = with_unknown[np.ix_(*(self.levels[variable] for variable in family))]
        return own.reshape(-1, own.shape[-1])

    def cell_sums(self, layout: CountLayout, rows: Bits, runs: Runs) -> Floats:
        """Like `sums.cell_sums`, with each run's alpha shared out by the network."""
        places = np.zeros((len(self.levels), max(map(len, self.levels))), np.int64)
        for row, levels in zip(places, self.levels, strict=True):
            row[: len(levels)] = levels
        sums = runs.new_sums()
        cells = new_cells(layout, rows, runs.bases.shape[1])
        values, slopes = np.empty((2, len(self.circuit.leaves)))
        run, column = _prior_sums(
            layout, runs, cells, self.circuit, self.variables, places, values, slopes, sums
        )
        if run >= 0:
            members = sorted({*runs.bases[run].tolist(), column} & set(range(len(self.names))))
            raise InputError(
                f"The table holds values of {', '.join(self.names[m] for m in members)} to which "
                "the prior network gives probability 0. Give them a small probability there."
            )
        return sums


def _matched_levels(column: Column, declared: Column) -> Ints:
    """Each level's place among the network's. Only a level that no row has may be unknown."""
    places = {label.casefold(): place for place, label in enumerate(declared.levels)}
    exact = {label: place for place, label in enumerate(declared.levels)}
    if len(places) < len(exact):
        places = {}
    matched = np.array([exact.get(x, places.get(x.casefold(), UNKNOWN)) for x in column.levels])
    for level in np.flatnonzero(matched == UNKNOWN):
        if (column.values == level).any():
            raise InputError(
                f"{column.name!r} has the label {column.levels[level]!r}, but the prior network "
                f"knows only {', '.join(declared.levels)}. Use the same labels in both."
            )
    return matched


@lru_cache(maxsize=2)
def _circuit(network: PriorNetwork, variables: tuple[int, ...]) -> Circuit:
    families: dict[int, tuple[Sequence[int], Floats]] = {}
    waiting = list(variables)
    while waiting:
        if (variable := waiting.pop()) in families:
            continue
        column, parents = network.columns[variable], network.families[variable].parents
        if any(network.columns[member].is_continuous for member in (variable, *parents)):
            raise InputError(
                f"{column.name!r} or a parent of it is continuous in the prior network. "
                "Use a discrete network."
            )
        families[variable] = parents, network.table(column.name).to_numpy()
        waiting += parents
    return write_circuit([len(column.levels) for column in network.columns], families)


@kernel
def _prior_sums(
    layout: CountLayout,
    runs: Runs,
    cells: Partitions,
    circuit: Circuit,
    variables: Ints,
    places: Ints,
    values: Floats,
    slopes: Floats,
    sums: Floats,
) -> tuple[int, int]:
    """Fill `sums`. Return the run and column of a seen cell of probability 0, or else -1."""
    done, first_indicator = 0, circuit.first_indicator
    for run in range(len(runs.bases)):
        depth = descend(layout, cells, runs.bases[run])
        for cell in range(cells.first_cell[depth], cells.first_cell[depth + 1]):
            for node in range(len(values)):
                values[node] = circuit.leaves[node]
            entry = cells.first_entry[cell]
            any_row = 64 * cells.words[entry] + lowest_bit(cells.masks[entry])
            for member in cells.path[:depth]:
                first = first_indicator[variables[member]]
                for node in range(first, first_indicator[variables[member] + 1]):
                    values[node] = node - first == places[member, layout.codes[member, any_row]]
            differentiate(circuit.steps, values, slopes)
            for column in range(runs.first[run], runs.stop[run]):
                for place in range(tally_rows(layout, cells, cell, column, layout.weights)):
                    level, chance = cells.seen[place], values[-1]
                    if column < len(variables):
                        chance = slopes[first_indicator[variables[column]] + places[column, level]]
                    if chance <= 0:
                        return run, column
                    for each in range(len(runs.multiples)):
                        alpha = runs.alpha[run] * runs.multiples[each] * chance
                        term = log_gamma(alpha + cells.tally[level]) - log_gamma(alpha)
                        sums[done + column - runs.first[run], each] += term
                    cells.tally[level] = 0
        done += runs.stop[run] - runs.first[run]
    return -1, -1

"""Forbidden and required edges as matrices, with every contradiction named."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Dataset, tidy
from ordermcmc.options.knowledge import Edges
from ordermcmc.options.model import ModelOptions

NO_TIER = -1


def constraints(dataset: Dataset, options: ModelOptions, log_odds: Floats) -> tuple[Bools, Bools]:
    """The forbidden and the required edges, by [source, target]."""
    faults: list[str] = []
    banned = _matrix(dataset, _without_absent(dataset, options.forbid), faults)
    required = _matrix(dataset, options.require, faults)
    tier = _tier_numbers(dataset, options, faults)
    listed = _matrix(dataset, _without_absent(dataset, options.allow), faults) | required
    is_root, is_outcome = (_marked(dataset, own, faults) for own in (options.root, options.outcome))
    is_survival = np.array([column.is_survival for column in dataset.columns])
    is_closed = np.isin(tier + 1, options.forbid_within_tier)
    reasons = {
        "is also forbidden": banned,
        "leads to an earlier tier": (tier[:, None] > tier) & (tier != NO_TIER),
        "is not listed": ~listed & bool(options.allow),
        "lies within a tier that has no edges": (tier[:, None] == tier) & is_closed,
        "leads to a root": is_root,
        "leaves an outcome": is_outcome[:, None],
        "leaves a survival time, which is an outcome": is_survival[:, None],
        "has odds of 0": np.isneginf(log_odds),
    }
    for reason, matrix in reasons.items():
        faults += [
            f"The required edge {dataset.names[source]} → {dataset.names[target]} {reason}."
            for source, target in np.argwhere(matrix & required)
        ]
    faults += [
        f"{name!r} is both a treatment and an outcome."
        for name, number in _numbers(dataset, set(options.treatment), faults).items()
        if is_outcome[number] or is_survival[number]
    ]
    faults += _required_cycle(dataset, required)
    faults += _past_bound(dataset, required, options.max_parents)
    if faults:
        raise InputError(" ".join([*dict.fromkeys(faults), "Correct the knowledge given."]))
    forbidden = np.logical_or.reduce(np.broadcast_arrays(*reasons.values()))
    if dataset.subjects is not None:  # What never changes is there first, unless it is an outcome.
        is_constant = np.array(list(map(Clusters(dataset.subjects).is_constant, dataset.columns)))
        forbidden |= ~is_constant[:, None] & is_constant & ~(is_outcome | is_survival | required)
    np.fill_diagonal(forbidden, False)
    return forbidden, required


def _is_absent(dataset: Dataset, name: str) -> bool:
    """Whether this is a column of the table that is no node, and so has no edges to rule out."""
    return tidy(name) in (*dataset.set_aside, *(column.name for column in dataset.covariates))


def _without_absent(dataset: Dataset, edges: Edges) -> Edges:
    return tuple(edge for edge in edges if not any(_is_absent(dataset, name) for name in edge))


def _numbers(dataset: Dataset, names: set[str], faults: list[str]) -> dict[str, int]:
    numbers = {}
    for name in sorted(names):
        try:
            numbers[name] = dataset.index(name)
        except InputError as error:
            is_covariate = any(name == column.name for column in dataset.covariates)
            faults.append(f"{name!r} is a covariate, not a node." if is_covariate else str(error))
    return numbers


def _matrix(dataset: Dataset, edges: Edges, faults: list[str]) -> Bools:
    numbers = _numbers(dataset, {name for edge in edges for name in edge}, faults)
    matrix = np.zeros((len(dataset.names), len(dataset.names)), bool)
    for source, target in edges:
        if source in numbers and target in numbers:
            matrix[numbers[source], numbers[target]] = True
    return matrix


def _marked(dataset: Dataset, names: Iterable[str], faults: list[str]) -> Bools:
    nodes = {name for name in names if not _is_absent(dataset, name)}
    return np.isin(np.arange(len(dataset.names)), list(_numbers(dataset, nodes, faults).values()))


def _tier_numbers(dataset: Dataset, options: ModelOptions, faults: list[str]) -> Ints:
    tier = np.full(len(dataset.names), NO_TIER)
    for place, names in enumerate(options.tiers):
        nodes = {name for name in names if not _is_absent(dataset, name)}
        if any("," in name and tidy(name) not in dataset.names for name in nodes):
            faults.append("Put ; between the names of a tier.")
        for name, number in _numbers(dataset, nodes, faults).items():
            if tier[number] != NO_TIER:
                faults.append(f"{name!r} is in both tier {tier[number] + 1} and tier {place + 1}.")
            tier[number] = place
    return tier


def _required_cycle(dataset: Dataset, required: Bools) -> Iterator[str]:
    parents = {child: np.flatnonzero(column).tolist() for child, column in enumerate(required.T)}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = " → ".join(dataset.names[variable] for variable in error.args[1])
        yield f"The required edges form a cycle: {cycle}."


def _past_bound(dataset: Dataset, required: Bools, bound: int | str) -> Iterator[str]:
    for child, column in zip(dataset.names, required.T, strict=True):
        if isinstance(bound, int) and column.sum() > bound:
            parents = ", ".join(dataset.names[parent] for parent in np.flatnonzero(column))
            yield (
                f"{child!r} has {column.sum()} required parents ({parents}), "
                f"but `max_parents` is {bound}."
            )

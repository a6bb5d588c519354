"""Other tables made from a run's own: a part of its rows, or all of them beside decoy columns."""

from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import Ints
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.panel import lagged_name

SHARE_KEPT = 0.632
"""The share of distinct rows in a bootstrap sample. Its repeats would count as fresh evidence."""

FEWEST_CLUSTERS = 8


def unit_of(dataset: Dataset) -> str:
    """What is independent enough to be resampled: rows, clusters or blocks of time."""
    if dataset.subjects is None:
        return "blocks of time" if dataset.time else "rows"
    has_few = len(np.unique(dataset.subjects)) < FEWEST_CLUSTERS
    return "blocks of time" if dataset.time and has_few else "clusters"


def subsample(dataset: Dataset, rng: np.random.Generator, share: float = SHARE_KEPT) -> Ints:
    """The rows of that share of the units, drawn without replacement."""
    units = _units(dataset)
    count = units.max() + 1
    return np.flatnonzero(rng.permutation(count)[units] < max(round(share * count), 2))


def with_decoys(dataset: Dataset, copied: list[int], rng: np.random.Generator) -> Dataset:
    """The table with a shuffled copy of each of these variables after its own."""
    taken = {column.name for column in dataset.all_columns}
    decoys, pasts = [], []
    for original in (dataset.columns[variable] for variable in copied):
        rows, name = _shuffled_rows(dataset, rng), f"{original.name} (shuffled)"
        while name in taken:
            name += "'"
        taken.add(name)
        decoys.append(replace(original.take(rows), name=name, numbered=False))
        pasts += [
            replace(own.take(rows), name=lagged_name(name, own.past[1]), past=(name, own.past[1]))
            for own in dataset.lagged
            if own.past[0] == original.name
        ]
    lagged = sorted([*dataset.lagged, *pasts], key=lambda column: column.past[1])
    intervened = dataset.intervened
    return replace(
        dataset,
        columns=(*dataset.columns, *decoys),
        covariates=(*lagged, *dataset.covariates[len(dataset.lagged) :]),
        intervened=None if intervened is None else np.pad(intervened, ((0, len(decoys)), (0, 0))),
    )


def _in_time_order(dataset: Dataset) -> Ints:
    """The rows cluster after cluster, each in the order of time."""
    rows = np.arange(dataset.rows)
    times = rows if dataset.steps is None else dataset.steps
    return np.lexsort((times, rows * 0 if dataset.subjects is None else dataset.subjects))


def _units(dataset: Dataset) -> Ints:
    unit = unit_of(dataset)
    if unit == "blocks of time":
        return np.argsort(_in_time_order(dataset)) // round(np.sqrt(dataset.rows))
    if dataset.subjects is not None:
        return np.unique(dataset.subjects, return_inverse=True)[1]
    return np.arange(dataset.rows)


def _shuffled_rows(dataset: Dataset, rng: np.random.Generator) -> Ints:
    """A decoy must be as clustered and as slow as its original, or it would be too easy a test."""
    unit = unit_of(dataset)
    if unit == "rows":
        return rng.permutation(dataset.rows)
    order, rows = _in_time_order(dataset), np.empty(dataset.rows, np.int64)
    if unit == "blocks of time":
        rows[order] = np.roll(order, rng.integers(dataset.rows // 4, 3 * dataset.rows // 4 + 1))
        return rows
    members = np.split(order, np.cumsum(np.bincount(_units(dataset)))[:-1])
    turn = rng.permutation(len(members))
    for taker, donor in zip(turn, np.roll(turn, 1), strict=True):
        # Left in step, the copy would share any course that all clusters follow.
        turned = np.roll(members[donor], rng.integers(len(members[donor])))
        rows[members[taker]] = np.resize(turned, len(members[taker]))
    return rows

"""Many rows under many networks of probability tables, where each row has few gaps.

A row's gaps fall into small linked groups, each of which is summed over by itself. Networks that
give a group the same families share that sum.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.models.dirichlet.table import Table
from ordermcmc.models.interface import Conditional
from ordermcmc.networks.inference.summing import Rows

MOST_COMBINATIONS, MOST_GAPS = 4096, 62
SPARE_COMBINATIONS = 2**19
"""The rows that need more share these. For a few, that is quicker than starting elimination."""

_SUMS_KEPT, _SMALLEST_SAFE = 1024, 1e-280


class Tables(NamedTuple):
    """A family's entry of `chances` is at its `start` plus its `members`' values times `strides`.

    `networks` lists families by number. A sum of `keys` stands for a set of families.
    """

    members: Ints
    strides: Ints
    start: Ints
    chances: Floats
    logs: Floats
    keys: Ints
    networks: Ints
    log_weights: Floats
    levels: Ints


class _Work(NamedTuple):
    """A row's gaps are bits. `place` and `holds` are by family; `sums` are kept by their key."""

    place: Ints
    holds: Ints
    bit: Ints
    values: Ints
    gaps: Ints
    open: Ints
    group: Ints
    kept: Ints
    sums: Floats
    by_network: Floats
    most: int


def tables_of(
    networks: Sequence[Sequence[Conditional]], weights: Floats, levels: Sequence[int]
) -> Tables | None:
    """None unless every family is a full table."""
    number: dict[Conditional, int] = {}
    numbered = [[number.setdefault(local, len(number)) for local in own] for own in networks]
    tables = [own for own in number if isinstance(own, Table) and own.configurations.seen is None]
    if len(tables) < len(number):
        return None
    members, strides = np.zeros((2, len(tables), 1 + max(len(t.parents) for t in tables)), int)
    for place, table in enumerate(tables):
        own = [table.child, *table.parents[::-1]]
        members[place, : len(own)] = own
        strides[place, : len(own)] = np.cumprod([1, *(levels[member] for member in own[:-1])])
    start = np.cumsum([0, *(table.probabilities.size for table in tables)])
    chances = np.concatenate([table.probabilities.ravel() for table in tables])
    keys = np.random.default_rng(0).integers(2**62, size=len(tables))
    with np.errstate(divide="ignore"):
        rest = np.log(chances), keys, np.array(numbered), np.log(weights), np.array(levels)
    return Tables(members, strides, start, chances, *rest)


def log_joint_of_tables(
    tables: Tables, rows: Rows, target: int | None, most: int = MOST_COMBINATIONS
) -> Floats:
    """By [the target's level, row]. It is NaN for a row that needs variable elimination."""
    count = 1 if target is None else rows.levels[target]
    values = np.where(rows.gaps.T, -1, np.hstack(rows.values)).astype(np.int64, order="C")
    place, holds = np.zeros((2, len(tables.keys)), np.int64)
    bit, at, gaps, waiting, group = np.zeros((5, len(rows.levels)), np.int64)
    sums, by_network = np.zeros((_SUMS_KEPT, count)), np.zeros((len(tables.networks), count))
    kept = np.full((_SUMS_KEPT, 2), -1)
    work = _Work(place, holds, bit, at, gaps, waiting, group, kept, sums, by_network, most)
    logs = np.empty((len(rows), count))
    _rows(tables, work, values, -1 if target is None else int(target), logs)
    left = np.flatnonzero(np.isnan(logs[:, 0]))
    if len(left) and (more := SPARE_COMBINATIONS // len(left)) > most:
        logs[left] = log_joint_of_tables(tables, rows[left], target, more).T
    return logs.T


@kernel
def _rows(tables: Tables, work: _Work, values: Ints, target: int, logs: Floats) -> None:
    for row in range(len(values)):
        is_done = _look_up(tables, work, values[row])
        for network in range(len(tables.networks)):
            is_done = is_done and _network(tables, work, network, row, target)
        for level in range(logs.shape[1]):
            peak, total = -np.inf, 0.0
            for log in work.by_network[:, level]:
                peak = max(peak, log)
            for log in work.by_network[:, level]:
                total += math.exp(log - peak)
            logs[row, level] = peak + math.log(total) if is_done else np.nan


@inner
def _look_up(tables: Tables, work: _Work, values: Ints) -> bool:
    gaps = 0
    for variable, value in enumerate(values):
        work.bit[variable] = 1 << min(gaps, MOST_GAPS) if value < 0 else 0
        gaps += value < 0
    for family in range(len(work.place)):
        place, holds = tables.start[family], 0
        for slot in range(tables.members.shape[1]):
            member, stride = tables.members[family, slot], tables.strides[family, slot]
            place += stride * max(values[member], 0)
            holds |= work.bit[member] if stride else 0
        work.place[family], work.holds[family] = place, holds
    return gaps <= MOST_GAPS


@inner
def _network(tables: Tables, work: _Work, network: int, row: int, target: int) -> bool:
    total, left, logs = tables.log_weights[network], 0, work.by_network[network]
    for family in tables.networks[network]:
        if work.holds[family]:
            work.open[left] = family
            left += 1
        else:
            total += tables.logs[work.place[family]]
    for level in range(len(logs)):
        logs[level] = total
    while left:
        linked, size, key, before = work.holds[work.open[0]], 0, 0, 0
        while linked != before:
            before, rest = linked, 0
            for family in work.open[:left]:
                if work.holds[family] & linked:
                    linked, key = linked | work.holds[family], key + tables.keys[family]
                    work.group[size] = family
                    size += 1
                else:
                    work.open[rest] = family
                    rest += 1
            left = rest
        slot = key & (_SUMS_KEPT - 1)
        if work.kept[slot, 0] != key or work.kept[slot, 1] != row:
            work.kept[slot, 0], work.kept[slot, 1] = key, row
            if not _sum(tables, work, work.group[:size], linked, target, work.sums[slot]):
                return False
        for level in range(len(logs)):
            logs[level] += work.sums[slot, level]
    return True


@inner
def _sum(tables: Tables, work: _Work, group: Ints, linked: int, target: int, sums: Floats) -> bool:
    """The log of the group's product, summed over the gaps but the target."""
    size, combinations, values = 0, 1, work.values
    for variable in range(len(values)):
        values[variable] = 0
        if work.bit[variable] & linked:
            work.gaps[size] = variable
            size += 1
            combinations *= tables.levels[variable]
            if combinations > work.most:
                return False
    has_target = target >= 0 and work.bit[target] & linked != 0
    for level in range(len(sums)):
        sums[level] = 0.0
    for _ in range(combinations):
        product = 1.0
        for family in group:
            place = work.place[family]
            for slot in range(tables.members.shape[1]):
                place += tables.strides[family, slot] * values[tables.members[family, slot]]
            product *= tables.chances[place]
        sums[values[target] * has_target] += product
        for variable in work.gaps[:size]:
            values[variable] += 1
            if values[variable] < tables.levels[variable]:
                break
            values[variable] = 0
    for level in range(len(sums) - 1, -1, -1):
        total = sums[level * has_target]
        if total < _SMALLEST_SAFE:
            return False
        sums[level] = math.log(total)
    return True

"""Moves of missing levels, with the probability tables integrated out."""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.streams import below, uniform
from ordermcmc.inference.mcmc.missing.tallies import (
    Table,
    Tallies,
    add,
    child_of,
    code_at,
    count_rows,
    dirichlet_score,
    predict,
)

GROUP_SWAPS = 6
GIBBS_ROUNDS = 12


class Rivalry(NamedTuple):
    """In turn k the families `start[k]:start[k + 1]` vie for one child."""

    start: Ints
    log_prior: Floats


class Scratch(NamedTuple):
    """`family` and `stride` list those that hold one column. It is the child where that is 0."""

    odds: Floats
    family: Ints
    stride: Ints
    group: Ints


@kernel
def move_levels(
    table: Table, tallies: Tallies, rivalry: Rivalry, work: Scratch, stream: Bits
) -> None:
    for family in range(len(tallies.members)):
        count_rows(table, tallies, family)
    for column in range(len(table.arity)):
        _redraw_column(table, tallies, column, work, stream)
    for _ in range(GROUP_SWAPS if table.is_counted else 0):
        _swap_in_group(table, tallies, work, stream)
    for turn in range(len(rivalry.start) - 1):
        for _ in range(GIBBS_ROUNDS):
            _local_gibbs(table, tallies, rivalry, turn, work, stream)


@inner
def _local_gibbs(
    table: Table, tallies: Tallies, rivalry: Rivalry, turn: int, work: Scratch, stream: Bits
) -> None:
    """Draw one child's parents from its rivals, and then the cells that bear on that choice."""
    first, end, top = rivalry.start[turn], rivalry.start[turn + 1], -np.inf
    for family in range(first, end):
        work.odds[family - first] = rivalry.log_prior[family] + dirichlet_score(tallies, family)
        top = max(top, work.odds[family - first])
    for place in range(end - first):
        work.odds[place] = math.exp(work.odds[place] - top)
    winner = first + _pick(work.odds, end - first, end - first - 1, stream)
    for family in range(first, end):
        tallies.in_dag[family] = family == winner
    for column in range(len(table.arity)):
        is_member = False
        for family in range(first, end):
            for slot in range(tallies.members.shape[1]):
                is_member |= tallies.members[family, slot] == column
        if is_member:
            _redraw_column(table, tallies, column, work, stream)


@inner
def _redraw_column(
    table: Table, tallies: Tallies, column: int, work: Scratch, stream: Bits
) -> None:
    """A Gibbs step for each of its gaps."""
    if table.start[column] == table.start[column + 1]:
        return
    held, levels, odds = _find_holders(tallies, column, work), table.arity[column], work.odds
    for row in table.rows[table.start[column] : table.start[column + 1]]:
        old = code_at(table, column, row)
        for level in range(levels):
            odds[level] = table.background[column, level] if table.is_outside[column, row] else 1.0
        for place in range(held):
            family, stride = work.family[place], work.stride[place]
            child = child_of(tallies, family)
            if not tallies.in_dag[family] or table.is_outside[child, row]:
                continue
            code, top = code_at(table, child, row), 0.0
            add(table, tallies, family, row, code, -table.weights[row])
            for level in range(levels):
                key = tallies.cell[family, row] + stride * (level - old)
                odds[level] *= predict(table, tallies, family, key, code if stride else level)
                top = max(top, odds[level])
            add(table, tallies, family, row, code, table.weights[row])
            for level in range(levels if top < 1e-100 else 0):
                odds[level] *= 1e100
        new = _pick(odds, levels, old, stream)
        if new != old:
            _change(table, tallies, column, row, new, work, held)


@inner
def _swap_in_group(table: Table, tallies: Tallies, work: Scratch, stream: Bits) -> None:
    """Exchange two levels in the gaps of rows that are alike in some of the column's families.

    Where few such rows were seen, their gaps copy one another, and none could change alone.
    """
    gap, column = below(stream, len(table.rows)), 0
    while table.start[column + 1] <= gap:
        column += 1
    model_row, held, size = table.rows[gap], _find_holders(tallies, column, work), 0
    one = code_at(table, column, model_row)
    other = (one + 1 + below(stream, table.arity[column] - 1)) % table.arity[column]
    for row in table.rows[table.start[column] : table.start[column + 1]]:
        work.group[size] = row
        size += table.codes[column, row] == one or table.codes[column, row] == other
    surely, share = below(stream, held), uniform(stream)
    for place in range(held):
        if place == surely or uniform(stream) < share:
            family, stride, alike = work.family[place], work.stride[place], 0
            cell, codes = tallies.cell[family], table.codes[child_of(tallies, family)]
            for row in work.group[:size]:
                is_alike = cell[row] - cell[model_row] == stride * (table.codes[column, row] - one)
                work.group[alike] = row
                alike += is_alike and (stride == 0 or codes[row] == codes[model_row])
            size = alike
    log_odds = 0.0
    for _ in range(2):  # The second pass undoes the first.
        for row in work.group[:size]:
            new = one + other - table.codes[column, row]
            log_odds += _change(table, tallies, column, row, new, work, held)
        if math.log(1 - uniform(stream)) < log_odds:
            return


@inner
def _change(
    table: Table, tallies: Tallies, column: int, row: int, new: int, work: Scratch, held: int
) -> float:
    """Change one cell, and return the rise in the log weight of the completion."""
    old, rise = code_at(table, column, row), 1.0
    if table.is_outside[column, row]:
        rise = table.background[column, new] / table.background[column, old]
    log_rise = 0.0
    for place in range(held):
        family, stride = work.family[place], work.stride[place]
        child, key = child_of(tallies, family), tallies.cell[family, row]
        code = code_at(table, child, row)
        new_key, new_code = key + stride * (new - old), code if stride else new
        add(table, tallies, family, row, code, -table.weights[row])
        if tallies.in_dag[family] and not table.is_outside[child, row]:
            rise *= predict(table, tallies, family, new_key, new_code)
            rise /= predict(table, tallies, family, key, code)
            if not 1e-100 < rise < 1e100:
                log_rise, rise = log_rise + math.log(rise), 1.0
        tallies.cell[family, row] = new_key
        add(table, tallies, family, row, new_code, table.weights[row])
    table.codes[column, row] = new
    return log_rise + math.log(rise)


@inner
def _find_holders(tallies: Tallies, column: int, work: Scratch) -> int:
    held, last = 0, tallies.members.shape[1] - 1
    for family in range(len(tallies.members)):
        for slot in range(last + 1):
            if tallies.members[family, slot] == column:
                work.family[held] = family
                work.stride[held] = tallies.stride[family, slot] * (slot < last)
                held += 1
    return held


@inner
def _pick(odds: Floats, levels: int, otherwise: int, stream: Bits) -> int:
    total = 0.0
    for level in range(levels):
        total += odds[level]
    remaining = total * uniform(stream)
    for level in range(levels):
        remaining -= odds[level]
        if remaining < 0:
            return level
    return otherwise

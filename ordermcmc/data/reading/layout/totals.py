"""Rows that sum other rows up: totals, means, deviations, quartiles and subtotals.

Such a row is known by its numbers, which equal one statistic of the rows beside it more closely
than a row of data would by chance.
"""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.reading.cells import Grid
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.layout.header import is_stranger

_MOST_COLUMNS = 30
_MOST_CELLS = 600_000
_MOST_BLOCK_ROWS = 15
_FEWEST_ROWS = 4
_SAMPLE_ROWS = 1000
_ROUNDING = 1e-3  # A spreadsheet adds its numbers before it rounds them for the file.
_STALE = 0.2  # How far a labelled total may be from the sum, as after rows were edited.

# The largest chance of a coincidence, alone and where a label or the place says as much too.
_SURE, _LIKELY = 1e-5, 5e-3


def summary_rows(grid: Grid, fields: Sequence[Field], gaps: Collection[str]) -> Bools:
    """A block of such rows at either end of the table, or one at the same end of every group."""
    variety = {f: len(np.unique(f.numbers[:_SAMPLE_ROWS])) for f in fields if not f.cells.declared}
    numeric = [field for field in variety if field.counts[field.words].sum() < field.present / 2]
    numeric.sort(key=lambda field: (field.gaps[field.cells.codes[-1]], -variety[field]))
    if not numeric:
        return np.zeros(grid.rows, np.bool_)
    columns = min(_MOST_COLUMNS, max(3, _MOST_CELLS // grid.rows))
    table = np.array([field.values() for field in numeric[:columns]])
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # Gaps and infinities
        for step in (1, -1):
            rows = grid.select(slice(None, None, step))
            found = _last_block(table[:, ::step], lambda a, b, r=rows: is_stranger(r, a, b, gaps))
            if found.any() or (found := _subtotals(table[:, ::step])).any():
                break
    return found[::step]


def _last_block(table: Floats, is_labelled: Callable[..., bool]) -> Bools:
    """`is_labelled(row, end)` says whether a row's text is unlike that of the rows before `end`."""
    rows = table.shape[1]
    first = max(_FEWEST_ROWS, rows - _MOST_BLOCK_ROWS)
    ends = set(_possible_ends(table, first, lags=5).tolist()) if first < rows else set()
    for end in range(rows - 1, first - 1, -1):
        if end not in ends and not (is_labelled(end, end) and is_labelled(rows - 1, end)):
            continue
        labelled = [is_labelled(row, end) for row in range(end, rows)]
        chances = _chances(table[:, end:], table[:, :end], labelled)
        fits = np.isfinite(chances) | np.isnan(table[:, end:]).all(axis=0)
        convincing = chances < np.where(labelled, _LIKELY, _SURE)
        if convincing.any() and fits[0] and fits.mean() >= 0.5 and (fits | labelled).all():
            return np.arange(rows) >= end
    return np.zeros(rows, np.bool_)


def _subtotals(table: Floats) -> Bools:
    """Blocks that cut the whole table into groups. Only grand totals may follow the last."""
    found = np.zeros(table.shape[1], np.bool_)
    start, groups, single_rows, chance = 0, 0, 0, 1.0
    while start < len(found) - 1:
        rest = table[:, start:]
        if block := next(_blocks(rest), None):
            groups += 1
        elif single_rows <= groups and np.allclose(rest[:, 0], rest[:, 1], equal_nan=True):
            block, single_rows = (1, 2, 1.0), single_rows + 1
        else:
            break
        found[start + block[0] : start + block[1]] = True
        start, chance = start + block[1], chance * block[2]
    if groups < 2 or chance > _SURE or start < len(found) - _MOST_BLOCK_ROWS:
        return found & False
    found[start:] = True
    grand = [_chances(table[:, start:], rows) for rows in (table[:, ~found], table[:, :start])]
    return found & np.isfinite(np.minimum(*grand)).all()


def _blocks(table: Floats) -> Iterator[tuple[int, int, float]]:
    """Where summaries of the first rows start and stop, and the chance of a coincidence."""
    first = 2
    while first < table.shape[1]:
        for end in _possible_ends(table[:3, : 8 * first + 64], first, lags=2)[:20].tolist():
            chances = _chances(table[:, end : end + _MOST_BLOCK_ROWS], table[:, :end])
            fits = np.logical_and.accumulate(chances < np.append(np.inf, [0.02] * len(chances[1:])))
            if fits.any() and (least := chances[fits].min()) < _LIKELY:
                yield end, end + int(fits.sum()), least
        first = 8 * first + 62


def _possible_ends(table: Floats, first: int, lags: int) -> Ints:
    """Rows from `first` on, within `lags` of which stands the sum or the mean of all before."""
    before, cells = table[:, :first], table[:, first:]
    seen = cells == cells
    added = np.where(seen, cells, 0)
    sums = np.nansum(before, axis=1, keepdims=True) + np.cumsum(added, axis=1) - added
    means = sums / ((before == before).sum(axis=1, keepdims=True) + np.cumsum(seen, axis=1) - seen)
    needed, found = np.maximum(seen.sum(axis=0) / 2, 1), []
    roughly = np.where(cells == np.rint(cells), 0.51, 0.051)  # It spares most rows a closer look.
    for statistic, share in ((sums, _ROUNDING), (means, 0)):
        for lag in range(min(lags, len(needed))):
            error = abs(cells[:, lag:] - statistic[:, : len(needed) - lag])
            error -= share and share * abs(cells[:, lag:])
            ends = np.flatnonzero((error <= roughly[:, lag:]).sum(axis=0) >= needed[lag:])
            close = error[:, ends] <= _half_unit(cells[:, ends + lag])
            found.append(ends[close.sum(axis=0) >= needed[ends + lag]])
    return first + np.unique(np.concatenate(found))


def _chances(block: Floats, data: Floats, labelled: Sequence[bool] = ()) -> Floats:
    """How often data would equal a statistic as closely as each row does. Infinite for none."""
    count, sd = (data == data).sum(axis=1), np.nanstd(data, axis=1, ddof=1)
    moments = [np.nansum(data, axis=1), np.nanmean(data, axis=1), np.nanstd(data, axis=1), sd]
    quartiles = np.nanquantile(data, [0, 0.25, 0.5, 0.75, 1], axis=1)
    statistics = np.array([*moments, sd**2, sd / np.sqrt(count), count, *quartiles])
    sample = data[:, :: 1 + data.shape[1] // _SAMPLE_ROWS].T
    chances = np.full(block.shape[1], np.inf)
    for place, row in enumerate(block.T):
        has_label, filled = any(labelled[place : place + 1]), (row == row).sum()
        error, slack = abs(statistics - row), _half_unit(row)
        hits = error <= slack
        hits[0] = error[0] <= slack + (_STALE if has_label else _ROUNDING) * abs(row)
        needed = np.full(len(hits), max(1, filled - (has_label and filled > 2)))
        needed[0] = max(1, min(filled, 2), filled / 2)
        for which in np.flatnonzero(hits.sum(axis=1) >= needed):
            at = hits[which]
            chance = _chance(row[at], np.maximum(slack, error[which])[at], sample[:, at], has_label)
            chances[place] = min(chances[place], chance)
    return chances


def _chance(row: Floats, margin: Floats, sample: Floats, has_label: bool) -> float:
    """That a row of the sample lies within `margin` of this one, from each column's density."""
    distance = abs(sample - row)
    if (distance == 0).all(axis=1).any() or (not has_label and (distance == 0).any(axis=0).all()):
        return 1.0
    window = np.fmax(margin, np.nanmedian(distance, axis=0) / 2)
    share = ((distance <= window).sum(axis=0) + 1) / (len(sample) + 1)
    return float(np.prod(share * margin / window))


def _half_unit(numbers: Floats) -> Floats:
    """How far rounding can have moved each number, going by the decimals that it shows."""
    half = 1e-6 * abs(numbers) + np.finfo(float).tiny
    for decimals in range(6, -1, -1):
        half[np.round(numbers, decimals) == numbers] = 0.500001 * 10.0**-decimals
    return half

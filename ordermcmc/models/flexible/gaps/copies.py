"""A table in which each row with gaps stands several times, with cells of its own."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Bools, Floats, Ints
from ordermcmc.data.canonical import salted, uniforms
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design


class Lagged(NamedTuple):
    """The gaps at these `rows` of a lagged `column` are the cells at `sources` of a nearer one."""

    column: int
    rows: Ints
    sources: Ints


class Copies:
    """After the complete rows, each other row stands `count` times, with a share of its weight.

    `values` holds every column in that layout. Its gaps begin as random seen cells. A cell that
    stands at several lags `is_drawn` at the nearest, and its `lagged` places follow. Rows
    take their random numbers from their `keys`, and count each column's `turns` to do so.
    `columns` is their canonical order.
    """

    def __init__(
        self, design: Design, columns: list[int], is_gap: Bools, keys: Bits, count: int
    ) -> None:
        self.design, self.columns, self.count, dataset = design, columns, count, design.dataset
        self._seen_values: dict[int, Floats] = {}
        has_gap = is_gap.any(axis=0)
        self.complete, self.gappy = np.flatnonzero(~has_gap), np.flatnonzero(has_gap)
        self.rows = np.append(self.complete, np.tile(self.gappy, count))
        self.copy = np.append(0 * self.complete, np.arange(count).repeat(len(self.gappy)))
        self.keys, self.turns = salted(keys, count)[self.rows], np.zeros(len(is_gap), int)
        self.is_gap, self.is_drawn = is_gap[:, self.rows], is_gap[:, self.rows]
        self.weights = dataset.row_weights()[self.rows] / np.where(
            self.is_gap.any(axis=0), count, 1
        )
        self.values = [column.values[self.rows] for column in design.columns]
        self.is_set = np.zeros_like(self.is_gap)
        if dataset.intervened is not None:
            self.is_set[: design.nodes] = dataset.intervened[:, self.rows]
        self.subjects = None if dataset.subjects is None else dataset.subjects[self.rows]
        self.steps = 0 * self.rows if dataset.steps is None else dataset.steps[self.rows]
        self.lagged: list[list[Lagged]] = [[] for _ in self.values]
        if dataset.steps is not None:
            self._find_lagged()
        for column in self.columns:
            if len(gaps := np.flatnonzero(self.is_gap[column])):
                self.values[column][gaps] = self.seen_cells(column, gaps, 1, self.weights > 0)[0]
            if self.subjects is not None:
                self._start_from_donors(column, self.subjects)
        for column in self.columns:
            self.pass_on(column)

    def start_from(self, other: "Copies") -> "Copies":
        end = len(self.complete)
        for own, theirs in zip(self.values, other.values, strict=True):
            own[end:] = np.resize(theirs[end:], len(own) - end)
        return self

    def table(self, places: Ints | slice = slice(None)) -> Dataset:
        """Those rows as one weighted table."""
        table = self.design.dataset.take(self.rows[places])
        pairs = zip(table.all_columns, self.values, strict=True)
        columns = (replace(column, values=values[places]) for column, values in pairs)
        return table.with_columns(columns, weights=self.weights[places])

    def completions(self) -> list[Dataset]:
        """The table as it was read, once with each copy's cells."""
        columns, end, tables = self.design.columns, len(self.complete), []
        with_gaps = np.flatnonzero(self.is_gap[:, end:].any(axis=1)).tolist()
        by_copy = {own: self.values[own][end:].reshape(self.count, -1) for own in with_gaps}
        for copy in range(self.count):
            filled = list(columns)
            for own, cells in by_copy.items():
                filled[own] = replace(columns[own], values=columns[own].values.copy())
                filled[own].values[self.gappy] = cells[copy]
            tables.append(self.design.dataset.with_columns(filled))
        return tables

    def uniforms(self, column: int, rows: Ints, count: int) -> Floats:
        """Fresh ones, by [draw, row]."""
        return uniforms(salted(self._fresh_keys(column, rows), self.copy[rows]), count)

    def strata(self, column: int, rows: Ints) -> Floats:
        """A uniform number a row. A row's copies spread theirs evenly, and so average well."""
        shared = uniforms(self._fresh_keys(column, rows), self.count)
        places = (shared < shared[self.copy[rows], np.arange(len(rows))]).sum(axis=0)
        return (places + self.uniforms(column, rows, 1)[0]) / self.count

    def _fresh_keys(self, column: int, rows: Ints) -> Bits:
        self.turns[column] += 1
        earlier = self.columns[: self.columns.index(column)]
        earlier_gaps = self.is_gap[np.array(earlier, int)[:, None], rows].sum(axis=0)
        return salted(self.keys[rows], earlier_gaps, self.turns[column])

    def seen_values(self, column: int) -> Floats:
        if column not in self._seen_values:
            self._seen_values[column] = np.unique(self.values[column][~self.is_gap[column]])
        return self._seen_values[column]

    def seen_cells(self, column: int, rows: Ints, count: int, among: Bools) -> Floats:
        """By [draw, row], random ones of the column, from `among` those rows if they have any."""
        values, is_seen = self.values[column], ~self.is_gap[column]
        pools = (values[is_seen & among], values[is_seen], np.zeros(1))
        pool = np.sort(next(own for own in pools if len(own)))
        return pool[(self.uniforms(column, rows, count) * len(pool)).astype(int)]

    def pass_on(self, column: int) -> None:
        for lagged, rows, sources in self.lagged[column]:
            self.values[lagged][rows] = self.values[column][sources]

    def donors(self, column: int, rows: Ints, count: int) -> Ints:
        """By [draw, row], a random row of its cluster that shows the column, or -1."""
        assert self.subjects is not None
        seen = np.flatnonzero(~self.is_gap[column])
        seen = seen[np.lexsort([self.values[column][seen], self.subjects[seen]])]
        first, end = (
            self.subjects[seen].searchsorted(self.subjects[rows], s) for s in ("left", "right")
        )
        chosen = first + (self.uniforms(column, rows, count) * (end - first)).astype(int)
        return np.where(end > first, np.append(seen, -1)[chosen], -1)

    def _start_from_donors(self, column: int, subjects: Ints) -> None:
        """A column that is constant within clusters stays so, and is not drawn again."""
        values, rows = self.values[column], np.flatnonzero(self.is_gap[column])
        donors = self.donors(column, rows, 1)[0]
        values[rows[donors >= 0]] = values[donors[donors >= 0]]
        if Clusters(subjects).is_constant(self.design.columns[column].take(self.rows)):
            rows = rows[np.lexsort([self.copy[rows], self.keys[rows]])]
            _, first, cluster = np.unique(subjects[rows], return_index=True, return_inverse=True)
            values[rows] = values[rows[first]][cluster]
            self.is_drawn[column] = False

    def _find_lagged(self) -> None:
        columns = self.design.columns
        pasts = [own.past if own.past[1] else (own.name, 0) for own in columns]
        cells = [(self.steps - lag) * self.count + self.copy for _, lag in pasts]
        for near, far in combinations(range(len(columns)), 2):
            if pasts[near][0] == pasts[far][0] and self.is_drawn[near].any():
                sources, rows = (np.flatnonzero(self.is_drawn[own]) for own in (near, far))
                sources = sources[cells[near][sources].argsort()]
                rows = rows[np.isin(cells[far][rows], cells[near][sources])]
                sources = sources[cells[near][sources].searchsorted(cells[far][rows])]
                self.lagged[near].append(Lagged(far, rows, sources))
                self.is_drawn[far, rows] = False

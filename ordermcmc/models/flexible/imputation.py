"""Missing cells, drawn several times over from the regressions of one DAG."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.deadline import has_spent
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fitting import Families
from ordermcmc.models.flexible.greedy import ROWS_A_PARENT, Greedy
from ordermcmc.models.flexible.margins import MOST_CODES, standardised
from ordermcmc.models.flexible.measurement import Measurement
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.interface import Conditional

FEWEST_COPIES, MOST_COPIES, COPIED_ROWS = 4, 24, 12_000
MOST_COMPLETIONS, COMPLETIONS_A_SHARE = 16, 100
SWEEPS, CANDIDATES, FITTED_ROWS = 3, 8, 12_000
EARLY_DRAWS = 60_000
"""Each round goes on from the cells of the one before, so all but the last can spare sweeps."""

WELL_SEEN = 0.75
LENIENCY = 3.0
TIME_SHARE = 0.4


def is_hurried() -> bool:
    """Whether the draws must stop, so that the time limit leaves room for an answer."""
    return has_spent(TIME_SHARE)


class Echo(NamedTuple):
    """The gaps at these `rows` of a lagged `column` are the cells at `sources` of a nearer one."""

    column: int
    rows: Ints
    sources: Ints


class Imputation:
    """After the complete rows, each other row stands `copies` times, with a share of its weight.

    `values` holds every column in that layout, and `is_gap` marks the cells that were drawn.
    A cell that stands at several lags is drawn at the nearest, and its `echoes` follow.
    """

    def __init__(self, design: Design, is_gap: Bools) -> None:
        self.design, self.rng = design, np.random.default_rng(0)
        ranks = np.array([_ranks(column) for column in design.columns]) * ~is_gap
        # The draws follow an order of the rows and columns that their values alone decide.
        keys = [*zip(*map(_shape, design.columns), strict=True), np.sin(ranks).sum(axis=1)]
        self.columns = np.lexsort([*np.round(keys, 5), is_gap.sum(axis=1)]).tolist()
        rows = np.lexsort(np.vstack([ranks[self.columns], design.dataset.row_weights()]))
        has_gap = is_gap.sum(axis=0)[rows] > 0
        self.complete, self.gappy = rows[~has_gap], rows[has_gap]
        self.copies = int(np.clip(COPIED_ROWS // len(self.gappy), FEWEST_COPIES, MOST_COPIES))
        wanted = min(self.copies / 3, COMPLETIONS_A_SHARE * is_gap.mean(axis=1).max())
        self.kept = int(np.clip(wanted, FEWEST_COPIES, MOST_COMPLETIONS))
        self.rows = np.append(self.complete, np.tile(self.gappy, self.copies))
        self.is_gap, weights = is_gap[:, self.rows], design.dataset.row_weights()
        self.weights = weights[self.rows] / np.where(self.is_gap.any(axis=0), self.copies, 1)
        self.both_seen = (~is_gap * weights) @ ~is_gap.T / weights.sum()
        self.values = [column.values[self.rows] for column in design.columns]
        self.is_set = np.zeros_like(self.is_gap)
        if design.dataset.intervened is not None:
            self.is_set[: design.nodes] = design.dataset.intervened[:, self.rows]
        subjects = design.dataset.subjects
        self.subjects, self.rounds = None if subjects is None else subjects[self.rows], 0
        self.copy = np.append(0 * self.complete, np.arange(self.copies).repeat(len(self.gappy)))
        steps = design.dataset.steps
        self.steps = 0 * self.rows if steps is None else steps[self.rows]
        self.is_drawn = self.is_gap.copy()
        self.echoes: list[list[Echo]] = [[] for _ in self.values]
        if steps is not None:
            self._find_echoes()
        self.settled: set[int] = set()
        for column in self.columns:
            gaps, values = self.is_gap[column], self.values[column]
            donors = values[~gaps & (self.weights > 0)]
            values[gaps] = self.rng.choice(donors if len(donors) else [0], gaps.sum())
            if self.subjects is not None:
                self._start_from_mates(column, self.subjects)
        for column in self.columns:
            self._pass_on(column)

    def pooled(self) -> Design:
        """All the copies as one weighted table."""
        return self.design.with_data(self._table(np.arange(len(self.rows)), self.weights))

    def completions(self) -> list[Dataset]:
        """The table as it was read, once with each copy's cells."""
        places = np.arange(len(self.complete) + len(self.gappy))
        is_gappy, in_order = places >= len(self.complete), np.argsort(self.rows[places])
        copies = ((places + copy * len(self.gappy) * is_gappy) for copy in range(self.kept))
        return [self._table(own[in_order], self.design.dataset.weights) for own in copies]

    def seen(self, dag: Greedy | None = None) -> Floats:
        """Cells drawn under an edge repeat its evidence, and those drawn without one dilute it."""
        seen = 1 / self.both_seen.clip(0.25)
        for child, parents in enumerate(dag.parents if dag else ()):
            seen[child, parents] = seen[parents, child] = self.both_seen[child, parents].clip(1e-6)
        return seen

    def leniency(self) -> Floats:
        nodes = self.design.nodes
        return LENIENCY * np.minimum((1 - self.both_seen[:nodes, :nodes]) / 0.2, 1)

    def redraw(self, regressions: Regressions, dag: Greedy, is_last: bool) -> None:
        """Gibbs sweeps. In the last, each copy draws the parameters that few rows inform."""
        design, (thinned, shares_seen) = regressions.design, self._thinned(dag)
        families, has_gaps = Families(regressions, thinned), self.is_gap.sum(axis=1) > 0
        parents = [*dag.parents, *[()] * (len(self.values) - design.nodes)]
        fits: dict[int, Conditional] = {}
        by_copy: dict[int, list[Conditional]] = {}
        for child in self.columns:
            own = parents[child]
            if is_last and child < design.nodes and shares_seen[child] < WELL_SEEN:
                weights = thinned.dataset.row_weights() * shares_seen[child]
                lighter = thinned.with_data(replace(thinned.dataset, weights=weights))
                fits[child] = fit = Families(regressions, lighter).fit(child, own)
                by_copy[child] = [fit.draw(self.rng) for _ in range(self.copies)]
            elif has_gaps[[child, *design.regressors(min(child, design.nodes - 1), own)]].any():
                fits[child] = families.fit(child, own)
        alone = cache(partial(families.fit, parents=()))
        order = [*(c for c in self.columns if c >= design.nodes), *dag.order]
        # Cells that are further apart than the last lag meet in no family.
        turns = self.steps % (1 + max(column.past[1] for column in design.columns))
        sweep = [own for own in order if has_gaps[own] and own not in self.settled]
        sweeps = SWEEPS if is_last else np.clip(EARLY_DRAWS // self.is_gap.sum(), 1, SWEEPS)
        for count, column in enumerate(sweep * int(sweeps)):
            if count >= len(sweep) and is_hurried():
                break
            rows = np.flatnonzero(self.is_drawn[column])
            self.strata = self._strata()
            sources = {column, *(echo.column for echo in self.echoes[column])}
            differs = any(sources & {child, *fits[child].parents} for child in by_copy)
            copies = self.copy[rows] * differs
            for copy, turn in sorted({*zip(copies.tolist(), turns[rows].tolist(), strict=True)}):
                used = fits | {child: own[copy] for child, own in by_copy.items()}
                self._draw_cells(
                    column, rows[(copies == copy) & (turns[rows] == turn)], used, alone
                )
                self._pass_on(column)

    def _draw_cells(
        self,
        column: int,
        rows: Ints,
        fits: dict[int, Conditional],
        alone: Callable[[int], Conditional],
    ) -> None:
        """A cell keeps its value, or takes one that its parents suggest.

        Its children's densities choose among those, so curves and products hold in the gaps too.
        """
        own, is_set = fits[column], self.is_set
        children = [
            (fit, Echo(column, rows, rows)) for fit in fits.values() if column in fit.parents
        ]
        for lagged, later, sources in self.echoes[column]:
            is_here = np.isin(sources, rows)
            children += [
                (fit, Echo(lagged, later[is_here], sources[is_here]))
                for child, fit in fits.items()
                if lagged in fit.parents and not self.design.columns[child].past[1]
            ]
        count = CANDIDATES
        given = {parent: np.tile(self.values[parent][rows], count) for parent in own.parents}
        drawn = own.sample(given, count * len(rows), self.rng).reshape(count, -1)
        options = np.vstack(
            [self._like_seen(column, drawn, is_set[column], rows), self.values[column][rows]]
        )

        def log_density(fit: Conditional, at: Echo) -> Floats:
            values = {other: self.values[other][at.rows] for other in (fit.child, *fit.parents)}
            fit = fit.at_mode() if isinstance(fit, Measurement) else fit
            return fit.log_density(values | {at.column: options[:, rows.searchsorted(at.sources)]})

        log_odds = np.zeros(options.shape)
        log_odds[-1] -= 0 if children else np.inf
        if self.subjects is not None and column < self.design.nodes:
            # The cluster suggests the values, and the parents choose among them too.
            mates = self._mates(column, np.tile(rows, count)).reshape(count, -1)
            has_mates = mates[0] >= 0
            options[:-1, has_mates] = self.values[column][mates[:, has_mates]]
            here = Echo(column, rows, rows)
            log_odds += has_mates * (log_density(own, here) - log_density(alone(column), here))
        for fit, at in children:
            if len(at.rows):
                is_silent = is_set[fit.child, at.rows] | self._is_censored(fit.child, at.rows)
                logs = np.where(is_silent, 0, log_density(fit, at))
                log_odds[:, rows.searchsorted(at.sources)] += logs
        self.values[column][rows] = _quantiles(options, log_odds, self.strata[rows])

    def _strata(self) -> Floats:
        """A uniform number for each row. A row's copies spread theirs evenly, which averages well."""
        places = self.rng.permuted(np.arange(self.copies).repeat(len(self.gappy)).reshape(self.copies, -1), axis=0)
        return np.append(0 * self.complete, (places + self.rng.random(places.shape)) / self.copies)

    def _find_echoes(self) -> None:
        columns = self.design.columns
        pasts = [own.past if own.past[1] else (own.name, 0) for own in columns]
        cells = [(self.steps - lag) * self.copies + self.copy for _, lag in pasts]
        for near, far in combinations(range(len(columns)), 2):
            if pasts[near][0] == pasts[far][0] and self.is_drawn[near].any():
                sources, rows = (np.flatnonzero(self.is_drawn[own]) for own in (near, far))
                sources = sources[cells[near][sources].argsort()]
                rows = rows[np.isin(cells[far][rows], cells[near][sources])]
                sources = sources[cells[near][sources].searchsorted(cells[far][rows])]
                self.echoes[near].append(Echo(far, rows, sources))
                self.is_drawn[far, rows] = False

    def _pass_on(self, column: int) -> None:
        for lagged, rows, sources in self.echoes[column]:
            self.values[lagged][rows] = self.values[column][sources]

    def _thinned(self, dag: Greedy) -> tuple[Design, Floats]:
        """Enough of the pooled rows to fit on, and the share of each family's that were seen whole.

        Cells drawn at random say nothing of a family, and nor does a child's that nothing informs.
        """
        share, nodes = min(FITTED_ROWS / len(self.rows), 1), self.design.nodes
        places = np.flatnonzero(np.diff(np.floor(np.arange(len(self.rows) + 1) * share)))
        weights = self.weights[places] * min(1 / share, max(1 / self.weights.mean(), 1))
        table = replace(self._table(places, weights), subjects=None)
        is_gap, is_left_out = self.is_gap[:, places], np.zeros((nodes, len(places)), bool)
        shares_seen = np.ones(nodes)
        for child, parents in enumerate(dag.parents):
            is_informed = any(child in own for own in dag.parents)
            unusable = (
                [[child, *parents], [child]] if self.rounds == 0 else [[child]] * (not is_informed)
            )
            for columns in reversed(unusable):
                is_out = is_gap[columns].any(axis=0)
                if weights @ ~is_out >= ROWS_A_PARENT * (len(parents) + 1):
                    is_left_out[child] = is_out
            whole = weights @ ~is_gap[[child, *parents]].any(axis=0)
            shares_seen[child] = max(whole / (weights @ ~is_left_out[child]), 0.1)
        self.rounds += 1
        if table.intervened is not None:
            is_left_out |= table.intervened
        return self.design.with_data(replace(table, intervened=is_left_out)), shares_seen

    def _mates(self, column: int, rows: Ints) -> Ints:
        """For each row, a random one of its cluster that shows the column, or -1."""
        assert self.subjects is not None
        seen = np.flatnonzero(~self.is_gap[column])
        seen = seen[np.argsort(self.subjects[seen], kind="stable")]
        first, end = (
            self.subjects[seen].searchsorted(self.subjects[rows], s) for s in ("left", "right")
        )
        chosen = first + (self.rng.random(len(rows)) * (end - first)).astype(int)
        return np.where(end > first, np.append(seen, -1)[chosen], -1)

    def _start_from_mates(self, column: int, subjects: Ints) -> None:
        """A column that is constant within clusters stays so."""
        values, rows = self.values[column], np.flatnonzero(self.is_gap[column])
        mates = self._mates(column, rows)
        values[rows[mates >= 0]] = values[mates[mates >= 0]]
        if Clusters(subjects).is_constant(self.design.columns[column].take(self.rows)):
            _, first, cluster = np.unique(subjects[rows], return_index=True, return_inverse=True)
            values[rows] = values[rows[first]][cluster]
            self.settled.add(column)

    def _is_censored(self, column: int, rows: Ints) -> Bools:
        censored = self.design.columns[column].censored
        return np.zeros(len(rows), bool) if censored is None else censored[self.rows[rows]] != 0

    def _like_seen(self, column: int, drawn: Floats, is_set: Bools, rows: Ints) -> Floats:
        """Codes take a value that was seen. So does a cell that was set, which no parent moves."""
        seen = self.values[column][~self.is_gap[column]]
        if not len(seen):
            return drawn
        if (
            self.design.columns[column].is_continuous
            and len(codes := np.unique(seen)) <= MOST_CODES
        ):
            drawn = codes[((codes[:-1] + codes[1:]) / 2).searchsorted(drawn)]
        if is_set[rows].any():
            also_set = self.values[column][~self.is_gap[column] & is_set]
            donors = self.rng.choice(also_set if len(also_set) else seen, drawn.shape)
            drawn = np.where(is_set[rows], donors, drawn)
        return drawn

    def _table(self, places: Ints, weights: Floats | None) -> Dataset:
        table = self.design.dataset.take(self.rows[places])
        pairs = zip(table.all_columns, self.values, strict=True)
        return table.with_columns((replace(c, values=v[places]) for c, v in pairs), weights=weights)


def _quantiles(options: Floats, log_odds: Floats, levels: Floats) -> Floats:
    """Of each cell's weighted options, which are by [option, cell]."""
    rising = options.argsort(axis=0, kind="stable")
    below = softmax(np.take_along_axis(log_odds, rising, 0), axis=0).cumsum(axis=0)
    cells = np.arange(len(levels))
    return options[rising[(below[:-1] < levels).sum(axis=0), cells], cells]


def _shape(column: Column) -> Floats:
    """Its third and fourth moments, which have no units."""
    seen = column.values[~column.gaps].astype(float)
    scores = standardised(seen, np.ones(len(seen)) / len(seen)) if len(seen) else np.zeros(1)
    return np.array([np.mean(scores**3), np.mean(scores**4)])


def _ranks(column: Column) -> Ints:
    return np.unique(column.values, return_inverse=True)[1] + 1

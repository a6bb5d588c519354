"""Missing levels under the scores that count."""

from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents, unpack_parents
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.families.sets import stack
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.imputer import Families, Imputer
from ordermcmc.inference.mcmc.missing.level_moves import (
    MOST_COMBINATIONS,
    NeighbourOdds,
    Scratch,
    move_levels,
)
from ordermcmc.inference.mcmc.missing.tallies import TINY, Codes, Tallies
from ordermcmc.models.dirichlet.scorer import CategoricalScorer

ALWAYS_DENSE = 256
STRONGEST = 16.0
"""A stronger prior would fit only the completion that it was chosen on."""


class CountImputer(Imputer):
    def __init__(self, model: Model, gaps: Gaps, scorer: CategoricalScorer) -> None:
        super().__init__(model, gaps)
        background = np.zeros((len(gaps.columns), gaps.arity.max()))
        for row, each in zip(background, gaps.backgrounds, strict=True):
            row[: len(each.shares)] = each.shares
        rows, columns = gaps.sequence
        codes = np.zeros((gaps.dataset.rows, len(columns) + 1), np.int16)
        codes[:, :-1] = np.transpose([column.values for column in gaps.columns])
        self.table = Codes(
            codes,
            np.append(gaps.arity, 1),
            gaps.weights,
            codes < 0,
            gaps.is_outside.T.copy(),
            rows,
            columns[gaps.has_gaps[columns]],
            background,
            scorer.is_likelihood,
        )
        self.columns, self.rank = np.append(columns, len(columns)), np.argsort(columns)
        self.prior, self.network = scorer.prior, scorer.network
        self.cost = 200 + 0.005 * gaps.variables * gaps.dataset.rows + 0.3 * len(gaps.rows)

    def settle(self, imputed: Floats, dag: Parents, stream: Bits, sweeps: int) -> None:
        self.move(imputed, self.tallies(imputed, dag), sweeps, np.zeros(0), stream)

    def log_factors(
        self, completions: list[Floats], dag: Parents, neighbours: Families, workers: Workers
    ) -> Floats | None:
        if self.table.is_likelihood:
            return None
        shared = self, self.tallies(completions[0], dag, neighbours)
        tasks = [(own, new_stream(copy)) for copy, own in enumerate(completions)]
        gappy = logsumexp(list(workers.map(_in_gappy_rows, shared, tasks)), 0, 1 / len(tasks))
        # The rows that show both families count under the score itself.
        scorer, (children, parents), whole = self._scorer(completions[0]), neighbours, []
        for neighbour, child in enumerate(children.tolist()):
            pair = stack([dag[[child]], parents[[neighbour]]])
            gaps = self.table.is_gap[:, self.members(np.full(2, child), pair).ravel()]
            old, new = scorer.score_among(gaps.sum(axis=1) == 0, child, pair)
            whole.append(new - old)
        return gappy + whole

    def move(
        self, imputed: Floats, tallies: Tallies, sweeps: int, bars: Floats, stream: Bits
    ) -> NeighbourOdds:
        """Gibbs sweeps, and then the turns of as many neighbours as have bars."""
        table = self.table._replace(codes=self._codes(imputed))
        tallies = tallies._replace(keys=tallies.keys.copy(), counts=tallies.counts.copy())
        n, width = self.gaps.variables, tallies.members.shape[1]
        work = Scratch(
            np.arange(n),
            np.empty(len(self.rank), np.int64),
            np.empty(tallies.members.size, np.int64),
            np.empty(2 * width + 1, np.int64),
            np.empty(2 * width, np.int64),
            np.empty(n + 1, np.int64),
            np.empty(max(MOST_COMBINATIONS, table.arity.max())),
            np.empty((len(table.gappy_rows) if len(bars) else 0, 2 * width), np.int16),
        )
        neighbours = NeighbourOdds(bars, *np.zeros((2, len(bars))))
        move_levels(table, tallies, sweeps, neighbours, work, stream)
        imputed[:] = table.codes[self.gaps.rows, self.gaps.column]
        return neighbours

    def tallies(self, imputed: Floats, dag: Parents, neighbours: Families | None = None) -> Tallies:
        """Empty ones, for the DAG's families and then the neighbours."""
        children, parents = np.arange(len(dag)), dag
        if neighbours:
            children, parents = np.append(children, neighbours[0]), stack([dag, neighbours[1]])
        strengths = self._strengths(imputed, dag)[children]
        members = self.members(children, parents)
        padded = np.append(self.rank, len(self.rank))
        members[:, :-1] = self.columns[np.sort(padded[members[:, :-1]], axis=1)]
        sizes = self.table.arity[members]
        levels, possible = sizes[:, -1], sizes[:, :-1].prod(axis=1, dtype=float)
        stride = np.ones_like(members)
        stride[:, 1:] = sizes[:, :-1].cumprod(axis=1)
        # A row may take a new place whenever one of its gaps is redrawn, once for each holder.
        holders = 1 + np.bincount(members[: len(dag)].ravel(), minlength=len(padded))
        redrawn = (np.append(np.diff(self.gaps.start), 0) * holders)[members].sum(axis=1)
        reachable = self.gaps.dataset.rows + np.maximum(redrawn, len(self.table.gappy_rows))
        is_hashed = (possible > np.maximum(2 * reachable, ALWAYS_DENSE)) & (self.network is None)
        room = np.where(is_hashed, 2 * reachable, possible).astype(np.int64)
        first_key = np.append(0, np.cumsum(room * is_hashed))
        base = np.append(0, np.cumsum(room * (levels + 1)))
        if self.network is not None:
            shares = self._network_shares(members)
        else:
            seen = [self._cells_seen(own, imputed) for own in members if self.prior.rule == "bds"]
            shares = np.repeat(self.prior.share(levels, possible, np.array(seen)), np.diff(base))
            shares[np.cumsum(np.repeat(levels + 1, room)) - 1] *= np.repeat(levels, room)
        pseudo_counts = np.maximum(shares * np.repeat(strengths, np.diff(base)), TINY)
        keys, counts = np.empty(first_key[-1], np.int64), np.empty(base[-1])
        return Tallies(members, stride, room, first_key, keys, base, counts, pseudo_counts)

    def _strengths(self, imputed: Floats, dag: Parents) -> Floats:
        """Where the data weigh the prior's strength, all of a child's families share one."""
        if len(self.prior.strengths) == 1:
            return np.full(len(dag), self.prior.strengths[0])
        return np.minimum(self._scorer(imputed).likeliest_strengths(dag), STRONGEST)

    def _scorer(self, imputed: Floats) -> CategoricalScorer:
        return cast(CategoricalScorer, self.scorer(imputed))

    def _codes(self, imputed: Floats) -> NDArray[np.int16]:
        codes = self.table.codes.copy()
        codes[self.gaps.rows, self.gaps.column] = imputed
        return codes

    def _cells_seen(self, family: Ints, imputed: Floats) -> int:
        codes = self._codes(imputed)[~self.gaps.is_outside[family[-1]]]
        return len(np.unique(codes[:, family[:-1]], axis=0))

    def _network_shares(self, members: Ints) -> Floats:
        assert self.network is not None
        tables, padded = [], np.where(members < len(self.rank), members, NO_PARENT)
        for *parents, child in unpack_parents(padded):
            joint = self.network(child, tuple(parents[::-1]))
            tables.append(np.column_stack([joint, joint.sum(axis=1)]).ravel())
        return np.concatenate(tables)


def _in_gappy_rows(shared: tuple[CountImputer, Tallies], task: tuple[Floats, Bits]) -> Floats:
    imputer, tallies = shared
    never = np.full(len(tallies.members) - imputer.gaps.variables, np.inf)
    return imputer.move(task[0].copy(), tallies, 0, never, task[1].copy()).gappy_factor

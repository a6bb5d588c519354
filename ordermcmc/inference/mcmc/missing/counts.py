"""Missing levels under the scores that count."""

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Bools, Floats, Ints, Parents
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.imputer import Imputer
from ordermcmc.inference.mcmc.missing.level_moves import (
    GIBBS_ROUNDS,
    GROUP_SWAPS,
    Rivalry,
    Scratch,
    move_levels,
)
from ordermcmc.inference.mcmc.missing.tallies import EMPTY, ENTRIES, TOTALS, Priors, Table, Tallies
from ordermcmc.models.dirichlet.scorer import CategoricalScorer

ALWAYS_DENSE = 256


class CountImputer(Imputer):
    def __init__(self, model: Model, gaps: Gaps, scorer: CategoricalScorer) -> None:
        super().__init__(model, gaps)
        background = np.zeros((len(gaps.columns), gaps.arity.max()))
        for row, each in zip(background, gaps.backgrounds, strict=True):
            row[: len(each.shares)] = each.shares
        codes = np.array([column.values for column in gaps.columns], np.int16)
        weights = np.array(gaps.weights, float)
        self.table = Table(
            codes,
            gaps.arity,
            weights,
            gaps.is_outside,
            gaps.start,
            gaps.rows,
            background,
            scorer.is_likelihood,
            not gaps.is_fractional,
        )
        self.has_local_gibbs = model.score in ("bdeu", "k2") and not gaps.is_fractional
        self.places = np.repeat(np.arange(len(codes)), np.diff(gaps.start)), gaps.rows
        self.bound, self.prior, self.network = scorer, scorer.prior, scorer.network
        touched = min(gaps.variables, 3 * gaps.has_gaps.sum())
        self.cost = 150 + 0.005 * touched * gaps.dataset.rows + 0.08 * len(gaps.rows)

    def redraw(
        self, imputed: Floats, dag: Parents, scores: Floats | None, share: float, stream: Bits
    ) -> bool:
        self.redraw_with_rivals(imputed, dag, np.zeros(0, np.int64), dag[:0], np.zeros(0), stream)
        return True

    def redraw_with_rivals(
        self,
        imputed: Floats,
        dag: Parents,
        children: Ints,
        rivals: Parents,
        log_prior: Floats,
        stream: Bits,
    ) -> Bools:
        """Also draw each of these children's parents from its rivals, and say which ones won.

        The children ascend, and the DAG's own parents are among each one's rivals.
        """
        table = self.table._replace(codes=self.table.codes.copy())
        table.codes[self.places] = imputed
        members, is_touched = self.families(dag)
        is_touched[children] = False
        members = np.vstack([members[children], members[is_touched]])
        members[: len(rivals), : dag.shape[1]] = rivals
        in_dag = (members[:, : dag.shape[1]] == dag[members[:, -1]]).all(axis=1)
        rivalry = Rivalry(
            np.append(np.unique(children, return_index=True)[1], len(rivals)), log_prior
        )
        sweeps = 1 + GROUP_SWAPS + GIBBS_ROUNDS * (len(rivalry.start) - 1)
        tallies = self._empty_tallies(members, in_dag, table.codes, sweeps)
        odds = np.empty(table.background.shape[1] + len(rivals))
        family, stride = np.empty((2, len(members)), np.int64)
        work = Scratch(odds, family, stride, np.empty_like(table.rows))
        move_levels(table, tallies, rivalry, work, stream)
        imputed[:] = table.codes[self.places]
        return in_dag[: len(rivals)]

    def _empty_tallies(self, members: Ints, in_dag: Bools, codes: Ints, sweeps: int) -> Tallies:
        sizes = np.where(members == NO_PARENT, 1, self.gaps.arity[members])
        levels, possible = sizes[:, -1], sizes[:, :-1].prod(axis=1, dtype=float)
        stride = np.ones_like(members)
        stride[:, 1:] = sizes[:, :-1].cumprod(axis=1)
        # A row is in one cell at first, and may move to a new one whenever a gap of it changes.
        gaps = (np.diff(self.gaps.start)[members] * (sizes > 1)).sum(axis=1)
        reachable = codes.shape[1] + sweeps * gaps
        is_hashed = (possible > np.maximum(2 * reachable, ALWAYS_DENSE)) & (self.network is None)
        room = np.where(is_hashed, 2 * reachable, possible).astype(np.int64)
        first_key = np.append(0, np.cumsum(room * is_hashed))
        base = np.append(0, np.cumsum(room * (levels + 1)))
        keys, cell = np.full(first_key[-1], EMPTY), np.empty((len(room), codes.shape[1]), np.int64)
        counts, priors = np.zeros(base[-1]), self._priors(members, possible, codes)
        return Tallies(members, in_dag, stride, room, first_key, keys, base, counts, priors, cell)

    def _priors(self, members: Ints, possible: Floats, codes: Ints) -> Priors:
        share, log_unit, total, moment = np.zeros((4, len(members), 2))
        shares, levels = np.zeros(0), self.gaps.arity[members[:, -1]]
        if self.network is not None:
            shares = self._network_shares(members)
        else:
            seen = [self._cells_seen(own, codes) for own in members if self.prior.rule == "bds"]
            share[:, ENTRIES] = self.prior.share(levels, possible, np.array(seen))
            share[:, TOTALS] = share[:, ENTRIES] * levels
        strengths, log_weights = np.array(self.prior.strengths), self.bound.log_weights(members)
        return Priors(strengths, share, shares, log_weights, log_unit, total, moment)

    def _cells_seen(self, family: Ints, codes: Ints) -> int:
        keys = np.zeros(codes.shape[1], np.int64)
        for parent in family[:-1][family[:-1] != NO_PARENT]:
            keys = keys * self.gaps.arity[parent] + codes[parent]
        return len(np.unique(keys[~self.gaps.is_outside[family[-1]]]))

    def _network_shares(self, members: Ints) -> Floats:
        assert self.network is not None
        tables = []
        for family in members:
            *parents, child = family[family != NO_PARENT].tolist()
            joint = self.network(child, tuple(parents[::-1]))
            tables.append(np.column_stack([joint, joint.sum(axis=1)]).ravel())
        return np.concatenate(tables)

"""Structural EM (Friedman 1997): a DAG and the gaps that are drawn under it improve in turn.

Cells drawn without an edge would hide it, so the DAG has every edge that is not clearly absent.
Each row has random numbers of its own, and so the score is a stable function of the table.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, pack_parents
from ordermcmc.core.deadline import has_spent
from ordermcmc.data.canonical import canonical_columns, row_keys, salted, uniforms
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fits.fitting import Families
from ordermcmc.models.flexible.gaps.copies import Copies
from ordermcmc.models.flexible.gaps.gibbs import FittedDag, sweep
from ordermcmc.models.flexible.greedy import ROWS_A_PARENT, Greedy, greedy_dag
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.gaussian.scatter import covariance

ROUNDS_AT_SHARES = (0.0, 0.02, 0.1, 0.25)
"""There is a round for each of these that some column's share of gaps exceeds."""

LENIENCY, LENIENT_SHARE = 3.0, 0.2
"""The DAG asks so many nats less of a pair, if either has a gap in that share of the rows."""

CLEAR_EVIDENCE = 8.0
"""In nats. A link that keeps so much pays no more, lest it be lost in other families."""

WELL_SEEN = 0.75
"""The completions draw their own parameters for a family that is whole in fewer of the rows."""

SWEEPS, TIME_SHARE = 2, 0.4
FEWEST_COPIES, MOST_COPIES, MOST_COPIED_ROWS, MOST_FITTED_ROWS = 4, 24, 12_000, 8_000
MOST_COMPLETIONS, COMPLETIONS_A_SHARE = 16, 100
FEW_GAPS = 0.002
"""With a smaller share in each column, as of a long table's outliers, one completion will do."""


class Round(NamedTuple):
    """A `dag` and its `network`, fitted to some of the copies, whose cells `were_seen` or not.

    `shares_whole` has, by child, the share of its family's rows that had no gap.
    """

    dag: Greedy
    network: FittedDag
    families: Families
    were_seen: Bools
    shares_whole: Floats


class Imputation:
    """The `regressions` pool many copies. The rounds that lead to them get by with a quarter."""

    def __init__(self, design: Design, is_gap: Bools) -> None:
        self.design, weights = design, design.dataset.row_weights()
        canonical = canonical_columns(design.columns, is_gap)
        keys = row_keys(design.columns, canonical, is_gap, weights)
        self.new_copies = partial(Copies, design, canonical.tolist(), is_gap, keys)
        self.both_seen = (~is_gap * weights) @ ~is_gap.T / weights.sum()
        self.share, self.is_cut_short = is_gap.mean(axis=1).max(), False
        count = MOST_COPIED_ROWS // is_gap.any(axis=0).sum()
        count = int(np.clip(count, FEWEST_COPIES, MOST_COPIES))
        self.copies = self.new_copies(count // 4)
        rounds = sum(self.share > np.array(ROUNDS_AT_SHARES))
        for number in range(1, rounds + 1):
            self.last = self._fitted(is_first=number == 1)
            self.is_cut_short = has_spent(TIME_SHARE)
            if self.is_cut_short or number == rounds:
                self.copies = self.new_copies(count).start_from(self.copies)
            for _ in range(1 if self.is_cut_short else SWEEPS):
                sweep(self.copies, self.last.network)
            if self.is_cut_short:
                break
        self.regressions = Regressions(design.with_data(self.copies.table()))

    @cached_property
    def repeated(self) -> Floats:
        """By pair, the nats that a link owes to cells drawn under it, which repeat its evidence."""
        found, penalties = np.zeros(self.both_seen.shape), self.regressions.penalties()
        for (child, parent), variety in _variety(self.last).items():
            sets = pack_parents([own := self.last.dag.parents[child], {*own} - {parent}])
            scores = self.regressions.score(np.full(2, child), sets, trust=0)
            ratio = max(scores[0] - scores[1] + penalties[child, parent], 0)
            seen = max(self.both_seen[child, parent] * variety, 1e-6)
            most = (penalties[child, parent] + CLEAR_EVIDENCE) / seen
            found[child, parent] = found[parent, child] = (1 - seen) * min(ratio, most)
        return found

    @cached_property
    def completions(self) -> list[Dataset]:
        """Whole tables. All but the first differ by what is unknown of the parameters too."""
        count = min(COMPLETIONS_A_SHARE * self.share, self.copies.count / 2, MOST_COMPLETIONS)
        count = 1 if self.share < FEW_GAPS else int(max(count, FEWEST_COPIES))
        copies = self.new_copies(count).start_from(self.copies)
        dag, network, families, _, shares_whole = self.last
        doubtful, table, rng = {}, families.design.dataset, np.random.default_rng(0)
        for child in (own for own in dag.order if shares_whole[own] < WELL_SEEN):
            lighter = replace(table, weights=table.row_weights() * shares_whole[child])
            own = Families(families.regressions, self.design.with_data(lighter))
            doubtful[child] = own.fit(child, dag.parents[child])
        for copy in range(1, copies.count * bool(doubtful)):
            drawn = {child: fit.draw(rng) for child, fit in doubtful.items()}
            for _ in range(SWEEPS):
                sweep(copies, network._replace(fits={**network.fits, **drawn}), copy)
        return copies.completions()

    def _fitted(self, is_first: bool) -> Round:
        """Find a DAG on the present cells, and fit those of its families that have gaps."""
        copies, nodes = self.copies, self.design.nodes
        chances = uniforms(salted(copies.keys, copies.copy), 1)[0]
        places = np.flatnonzero(chances * len(chances) < MOST_FITTED_ROWS)
        table = copies.table(places)
        rough = Regressions(self.design.with_data(table), is_rough=True)
        unseen = (1 - self.both_seen).clip(max=0.75)
        leniency = LENIENCY * np.minimum(unseen / LENIENT_SHARE, 1) + unseen * rough.penalties()
        # With the best seen columns first, few gaps shape the relations among seen cells.
        dag = greedy_dag(rough, leniency[:nodes, :nodes], np.argsort(copies.columns))
        is_gap = copies.is_gap[:, places]
        is_left_out, shares_whole = _uninformed(dag, is_gap, rough.weights, is_first)
        table = replace(
            table, subjects=None, intervened=is_left_out | copies.is_set[:nodes, places]
        )
        families = Families(rough, self.design.with_data(table))
        has_gaps, fits = copies.is_gap.sum(axis=1) > 0, {}
        for child in copies.columns:
            parents = dag.parents[child] if child < nodes else ()
            if has_gaps[[child, *self.design.regressors(min(child, nodes - 1), parents)]].any():
                fits[child] = families.fit(child, parents)
        order = [*(own for own in copies.columns if own >= nodes), *dag.order]
        is_clustered = copies.subjects is not None
        alone = {j: families.fit(j, ()) for j in fits if has_gaps[j] and is_clustered}
        return Round(dag, FittedDag(order, fits, alone), families, ~is_gap, shares_whole)


def _uninformed(
    dag: Greedy, is_gap: Bools, weights: Floats, is_first: bool
) -> tuple[Bools, Floats]:
    """By child, the rows that say nothing of its family; and the share of the rest seen whole.

    Those are the rows with cells drawn at random, and with a child's that nothing informs.
    """
    is_left_out = np.zeros((len(dag.parents), len(weights)), bool)
    shares_whole = np.ones(len(dag.parents))
    for child, parents in enumerate(dag.parents):
        is_leaf = not any(child in own for own in dag.parents)
        for columns in [[child], [child, *parents]] if is_first else [[child]] * is_leaf:
            is_out = is_gap[columns].any(axis=0)
            if weights @ ~is_out >= ROWS_A_PARENT * (len(parents) + 1):
                is_left_out[child] = is_out
        whole = weights @ ~is_gap[[child, *parents]].any(axis=0)
        shares_whole[child] = max(whole / (weights @ ~is_left_out[child]), 0.1)
    return is_left_out, shares_whole


def _variety(last: Round) -> dict[tuple[int, int], float]:
    """By (child, parent), how far the parent varies where the child is seen, from 0 to 1."""
    rough, found = last.families.regressions, {}
    mains = rough.expansion.of_mains().terms(rough.design.columns)
    owner = np.repeat(range(len(last.were_seen)), rough.expansion.main)
    for child, parents in enumerate(last.dag.parents):
        terms = np.isin(owner, parents)
        in_all, in_seen = (
            np.linalg.inv(covariance(mains[terms], own) + 1e-3 * np.eye(terms.sum()))
            for own in (rough.weights, rough.weights * last.were_seen[child])
        )
        for parent in parents:
            own = np.diag(owner[terms] == parent)
            found[child, parent] = min(in_all[own].sum() / (in_seen[own].sum() or 1), 1.0)
    return found

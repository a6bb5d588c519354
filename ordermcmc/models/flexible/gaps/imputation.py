"""Structural EM (Friedman 1997): a DAG and the gaps that are drawn under it improve in turn.

Cells drawn without an edge would hide it, so the DAG has every edge that is not clearly absent.
The draws have a fixed seed, and so the score is a function of the table.
"""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints, pack_parents
from ordermcmc.core.deadline import has_spent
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


class Imputation:
    """The `regressions` pool many copies. The rounds that lead to them get by with a quarter."""

    def __init__(self, design: Design, is_gap: Bools) -> None:
        self.design, weights = design, design.dataset.row_weights()
        self.new_copies = partial(Copies, design, is_gap, rng=np.random.default_rng(0))
        self.both_seen = (~is_gap * weights) @ ~is_gap.T / weights.sum()
        self.share, self.is_cut_short = is_gap.mean(axis=1).max(), False
        count = MOST_COPIED_ROWS // is_gap.any(axis=0).sum()
        count = int(np.clip(count, FEWEST_COPIES, MOST_COPIES))
        self.copies, self.dag = self.new_copies(count // 4), Greedy([], [])
        for left in reversed(range(sum(self.share > np.array(ROUNDS_AT_SHARES)))):
            self._fit()
            self.is_cut_short = has_spent(TIME_SHARE)
            if self.is_cut_short or not left:
                self.copies = self.new_copies(count).start_from(self.copies)
            for _ in range(1 if self.is_cut_short else SWEEPS):
                sweep(self.copies, self.network)
            if self.is_cut_short:
                break
        self.regressions = Regressions(design.with_data(self.copies.table()))

    @cached_property
    def repeated(self) -> Floats:
        """By pair, the nats that a link owes to cells drawn under it, which repeat its evidence."""
        found, penalties = np.zeros(self.both_seen.shape), self.regressions.penalties()
        for (child, parent), variety in self.variety.items():
            sets = pack_parents([own := self.dag.parents[child], {*own} - {parent}])
            scores = self.regressions.score(np.full(2, child), sets, is_symmetric=False)
            ratio = max(scores[0] - scores[1] + penalties[child, parent], 0)
            seen = max(self.both_seen[child, parent] * variety, 1e-6)
            most = (penalties[child, parent] + CLEAR_EVIDENCE) / seen
            found[child, parent] = found[parent, child] = (1 - seen) * min(ratio, most)
        return found

    @cached_property
    def completions(self) -> list[Dataset]:
        """Whole tables, which differ by what is unknown of the parameters too."""
        count = min(COMPLETIONS_A_SHARE * self.share, self.copies.count / 2, MOST_COMPLETIONS)
        copies = self.new_copies(int(max(count, FEWEST_COPIES))).start_from(self.copies)
        doubtful, table = {}, self.families.design.dataset
        for child in (own for own in self.dag.order if self.shares_whole[own] < WELL_SEEN):
            lighter = replace(table, weights=table.row_weights() * self.shares_whole[child])
            families = Families(self.families.regressions, self.design.with_data(lighter))
            doubtful[child] = families.fit(child, self.dag.parents[child])
        for copy in range(copies.count * bool(doubtful)):
            drawn = {child: fit.draw(copies.rng) for child, fit in doubtful.items()}
            network = self.network._replace(fits={**self.network.fits, **drawn})
            for _ in range(SWEEPS):
                sweep(copies, network, np.array([copy]))
        return copies.completions()

    def _fit(self) -> None:
        """Find a DAG on the present cells, and fit those of its families that have gaps."""
        copies, nodes, is_first = self.copies, self.design.nodes, not self.dag.order
        share = min(MOST_FITTED_ROWS / len(copies.rows), 1)
        places = np.flatnonzero(np.diff(np.floor(np.arange(len(copies.rows) + 1) * share)))
        table = copies.table(places)
        rough = Regressions(self.design.with_data(table), is_rough=True)
        unseen = (1 - self.both_seen).clip(max=0.75)
        leniency = LENIENCY * np.minimum(unseen / LENIENT_SHARE, 1) + unseen * rough.penalties()
        # With the best seen columns first, few gaps shape the relations among seen cells.
        self.dag = greedy_dag(rough, leniency[:nodes, :nodes], np.argsort(copies.columns))
        self.variety = self._variety(rough, ~copies.is_gap[:, places])
        is_left_out, self.shares_whole = self._uninformed(places, is_first)
        table = replace(table, subjects=None, intervened=is_left_out)
        self.families = Families(rough, self.design.with_data(table))
        has_gaps, fits = copies.is_gap.sum(axis=1) > 0, {}
        for child in copies.columns:
            parents = self.dag.parents[child] if child < nodes else ()
            if has_gaps[[child, *self.design.regressors(min(child, nodes - 1), parents)]].any():
                fits[child] = self.families.fit(child, parents)
        order = [*(own for own in copies.columns if own >= nodes), *self.dag.order]
        is_clustered = copies.subjects is not None
        alone = {j: self.families.fit(j, ()) for j in fits if has_gaps[j] and is_clustered}
        self.network = FittedDag(order, fits, alone)

    def _uninformed(self, places: Ints, is_first: bool) -> tuple[Bools, Floats]:
        """By child, the rows that say nothing of its family; and the share of the rest seen whole.

        Those are the rows with cells drawn at random, and with a child's that nothing informs.
        """
        is_gap, weights = self.copies.is_gap[:, places], self.copies.weights[places]
        is_left_out = np.zeros((self.design.nodes, len(places)), bool)
        shares_whole = np.ones(self.design.nodes)
        for child, parents in enumerate(self.dag.parents):
            is_leaf = not any(child in own for own in self.dag.parents)
            for columns in [[child], [child, *parents]] if is_first else [[child]] * is_leaf:
                is_out = is_gap[columns].any(axis=0)
                if weights @ ~is_out >= ROWS_A_PARENT * (len(parents) + 1):
                    is_left_out[child] = is_out
            whole = weights @ ~is_gap[[child, *parents]].any(axis=0)
            shares_whole[child] = max(whole / (weights @ ~is_left_out[child]), 0.1)
        return is_left_out | self.copies.is_set[: len(is_left_out), places], shares_whole

    def _variety(self, rough: Regressions, is_seen: Bools) -> dict[tuple[int, int], float]:
        """By (child, parent), how far the parent varies where the child is seen, from 0 to 1."""
        found, mains = {}, rough.expansion.of_mains().terms(rough.design.columns)
        owner = np.repeat(range(len(is_seen)), rough.expansion.main)
        for child, parents in enumerate(self.dag.parents):
            terms = np.isin(owner, parents)
            in_all, in_seen = (
                np.linalg.inv(covariance(mains[terms], own) + 1e-3 * np.eye(terms.sum()))
                for own in (rough.weights, rough.weights * is_seen[child])
            )
            for parent in parents:
                own = np.diag(owner[terms] == parent)
                found[child, parent] = min(in_all[own].sum() / (in_seen[own].sum() or 1), 1.0)
        return found

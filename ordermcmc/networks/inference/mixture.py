"""Predictions of a weighted list of networks. One network is a list of one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.panel import rank_scores
from ordermcmc.models.interface import Conditional
from ordermcmc.models.random_effects import Traits
from ordermcmc.networks.inference.proposal import ImportanceProposal
from ordermcmc.networks.inference.simulation import Subject, simulate
from ordermcmc.networks.inference.summing import Rows, log_joint, relevance
from ordermcmc.networks.inference.tabled import Tables, log_joint_of_tables, tables_of

DRAWS_FOR_GAPS = 2048
_WORTH_COMPILING = 20_000
_WORTH_SETTING_APART = 200  # Rows with nothing to draw, from rows that are repeated for each draw.
_SIMULATED_ROWS = 4096
_NETWORKS_SIMULATED = 16


@dataclass(eq=False)
class Mixture:
    """Each network is its families, by child. Continuous gaps are drawn with fixed seeds.

    The last variable may be a known `subject`, whose traits guide those draws.
    """

    levels: Sequence[int]
    networks: Sequence[Sequence[Conditional]]
    weights: Floats
    subject: Traits | None = None

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        networks: Sequence[Sequence[Conditional]],
        weights: Floats,
        is_within: bool = False,
    ) -> "Mixture":
        """If it `is_within`, the families are those of the dataset's own subjects."""
        levels = [len(column.levels) for column in dataset.all_columns]
        if not is_within or dataset.subjects is None:
            return cls(levels, networks, weights)
        scores = np.array([rank_scores(column) for column in dataset.all_columns])
        traits = Traits(len(levels), Clusters(dataset.subjects).means(scores).T)
        with_subject = [[*own, Subject(len(levels), len(traits.table))] for own in networks]
        return cls([*levels, len(traits.table)], with_subject, weights, traits)

    def log_joint(self, rows: Rows, targets: Sequence[int]) -> Floats:
        """log P(row, targets' levels) by [combination, row]. Without a target there is one."""
        is_many = len(rows) * len(self.networks) >= _WORTH_COMPILING
        if not (is_many and len(targets) < 2 and self._tables):
            return self._eliminated(rows, targets)
        logs = log_joint_of_tables(self._tables, rows, next(iter(targets), None))
        if len(left := np.flatnonzero(np.isnan(logs).any(axis=0))):
            logs[:, left] = self._eliminated(rows[left], targets)
        return logs

    @cached_property
    def _tables(self) -> Tables | None:
        return tables_of(self.networks, self.weights, self.levels)

    def _eliminated(self, rows: Rows, targets: Sequence[int]) -> Floats:
        is_drawn = rows.gaps[np.equal(self.levels, 0)].sum(axis=0) > 0
        if is_drawn.any() and (~is_drawn).sum() >= _WORTH_SETTING_APART:
            parts = [self._eliminated(rows[own], targets) for own in (~is_drawn, is_drawn)]
            return np.hstack(parts)[:, np.argsort(np.argsort(is_drawn, kind="stable"))]
        total = np.full((1, len(rows)), -np.inf)
        for _, logs in self._weighted(rows, targets, DRAWS_FOR_GAPS):
            total = np.logaddexp(total, log_sum(logs, axis=-1).reshape(-1, len(rows)))
        return total

    def weighted_values(
        self, rows: Rows, targets: Sequence[int], draws: int
    ) -> tuple[Floats, Floats]:
        """Draws of continuous targets by [target, row, draw], and their log weights."""
        weighted = self._weighted(rows, targets, draws)
        parts = [([filled.values[own] for own in targets], logs) for filled, logs in weighted]
        values, logs = zip(*parts, strict=True)
        return np.concatenate(values, axis=-1), np.hstack(logs)

    def _weighted(
        self, rows: Rows, asked: Sequence[int], in_all: int
    ) -> Iterator[tuple[Rows, Floats]]:
        keep = [variable for variable in asked if self.levels[variable]]
        measured = [variable for variable in rows.incomplete if not self.levels[variable]]
        for seed, (families, weight) in enumerate(zip(self.networks, self.weights, strict=True)):
            relevant = relevance(families, rows.unseen, asked)
            filled, log_weight = rows, np.log(weight)
            if relevant[measured].any():
                draws = 2 * int(np.ceil(weight * in_all / 2))
                filled, log_proposal = self._proposal.fill(families, rows, relevant, draws, seed)
                log_weight = np.log(weight / draws) - log_proposal
            yield filled, log_joint(families, filled, keep, relevant) + log_weight

    @cached_property
    def _proposal(self) -> ImportanceProposal:
        rng = np.random.default_rng(0)
        chosen = rng.choice(len(self.networks), _NETWORKS_SIMULATED, p=self.weights)
        rows = _SIMULATED_ROWS // _NETWORKS_SIMULATED
        parts = [simulate(self.networks[number], rows, rng) for number in chosen]
        simulated = [np.concatenate(same) for same in zip(*parts, strict=True)]
        scales = {own.child: own.scale for own in self.networks[0] if own.scale}
        return ImportanceProposal(self.levels, simulated, scales, self.subject)


def log_sum(logs: Floats, axis: int) -> Floats:
    """SciPy's `logsumexp` without its signs and checks, which outlast the sum on small rows."""
    peak = np.nan_to_num(logs.max(axis=axis, keepdims=True), neginf=0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - peak).sum(axis=axis)) + peak.squeeze(axis)

"""Parents that a sparse DAG leaves out, because each alone is too weak to earn its edge.

Together they can still confound an effect, and narrow its interval. A family gets them back if
they are jointly significant. They are chosen by their ties to the other parents and not to the
child, as in Belloni, Chernozhukov and Hansen's double selection, so the test keeps its level.
"""

import numpy as np
from scipy.special import chdtrc, chdtri

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column
from ordermcmc.data.design import Design
from ordermcmc.models.gaussian.scatter import covariance
from ordermcmc.models.gaussian.terms import Number

LEVEL = 0.05
LEAST_SQUARE = 0.5
"""Of a t statistic. Below it, a variable that is not tied to the parents changes nothing."""

MOST_TERMS, ROWS_PER_TERM = 40, 4
MOST_ROWS, MOST_INDICATORS = 20_000, 8
_RIDGE = 1e-8


class WeakParents:
    def __init__(self, design: Design) -> None:
        rows = slice(None, None, 1 + design.dataset.rows // MOST_ROWS)
        weights = design.dataset.row_weights()[rows]
        terms = [_terms(column.take(rows), weights) for column in design.columns]
        self._design, self._rows = design, float(weights.sum())
        self._widths = np.array([len(own) for own in terms])
        self._owner = np.repeat(np.arange(len(terms)), self._widths)
        every = np.vstack(terms)
        every /= np.sqrt(covariance(every, weights).diagonal() + 1e-12)[:, None]
        self._total, self._clusters = covariance(every, weights), 0
        if (subjects := design.dataset.subjects) is not None:
            clusters = Clusters(subjects[rows], weights)
            self._between = covariance(clusters.means(every), clusters.sizes.astype(float))
            self._clusters = len(clusters.sizes)

    def _moments(self, own: Ints) -> tuple[Floats, float]:
        """Correlations and rows. The clusters' means count as in generalised least squares."""
        gram, rows = self._total, self._rows
        if self._clusters:
            between = self._between
            among, inside = between[own, own].sum(), (gram - between)[own, own].sum()
            kept = min(inside / max(rows / self._clusters - 1, 1e-9) / (among + 1e-12), 1)
            is_constant = inside < 1e-9
            gram = between if is_constant else gram - (1 - kept) * between
            rows = self._clusters if is_constant else rows - (1 - kept) * self._clusters
        sd = np.sqrt(gram.diagonal() + 1e-12)
        return gram / sd / sd[:, None] + _RIDGE * np.eye(len(sd)), rows

    def added(self, child: int, parents: tuple[int, ...], eligible: Bools) -> tuple[int, ...]:
        """The parents with the weak ones, which are among the `eligible` variables."""
        eligible = eligible & self._design.allowed[: len(eligible), child]
        eligible[[parent for parent in parents if parent < len(eligible)]] = False
        given = self._places(self._design.regressors(child, parents))
        gram, rows = self._moments(own := self._places([child]))
        root = np.linalg.solve(np.linalg.cholesky(gram[given][:, given]), gram[given])
        ties = np.bincount(self._owner, (root**2).sum(axis=0)) / self._widths
        ranked = np.flatnonzero(eligible)[np.argsort(-ties[: len(eligible)][eligible])]
        room = min(MOST_TERMS, rows / ROWS_PER_TERM - len(given))
        weak = ranked[self._widths[ranked].cumsum() <= room].tolist()
        if not weak:
            return parents
        others = self._places(weak)
        both = np.append(others, own)
        left = gram[both][:, both] - root[:, both].T @ root[:, both]
        after = 2 * np.log(np.linalg.cholesky(left).diagonal()[len(others) :]).sum()
        before = np.linalg.slogdet(left[len(others) :, len(others) :])[1]
        # Wilks's test, with Bartlett's correction.
        freedom = rows - 1 - len(given) - (len(both) + 1) / 2
        if chdtrc(len(own) * len(others), freedom * (before - after)) > LEVEL:
            return parents
        precision = np.linalg.inv(left)
        squares = precision[: len(others), len(others) :] ** 2 / precision.diagonal()[len(others) :]
        moves = freedom * squares.max(axis=1) / precision.diagonal()[: len(others)] > LEAST_SQUARE
        is_tied = rows * ties[self._owner[others]] > chdtri(len(given), LEVEL)
        return tuple(sorted({*parents, *self._owner[others[moves | is_tied]].tolist()}))

    def _places(self, variables: list[int] | tuple[int, ...]) -> Ints:
        is_chosen = np.zeros(len(self._widths), bool)
        is_chosen[list(variables)] = True
        return np.flatnonzero(is_chosen[self._owner])


def _terms(column: Column, weights: Floats) -> Floats:
    if column.kind != "categorical":
        return Number.standardised(0, column, weights).numbers([column.values]).clip(-4, 4)[None]
    counts = np.bincount(column.values, weights, len(column.levels))
    commonest = np.argsort(-counts, kind="stable")[: min(len(counts) - 1, MOST_INDICATORS)]
    return (column.values == commonest[:, None]).astype(float)

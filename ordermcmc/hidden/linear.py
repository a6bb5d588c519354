"""A linear network with hidden causes, and its penalised likelihood given a correlation matrix.

    x = B x + Λ h + e,    h ~ N(0, Φ),    e ~ N(0, diag ψ),

where B is a DAG among the columns, Λ is sparse, and Φ is a correlation matrix.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import eigvalsh
from scipy.special import betaln, gammaln

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.hidden.regressions import LinearFamilies, RegressionScratch, refit, reorder

FEWEST_CHILDREN = 3
MOST_ROUNDS, SETTLED = 30, 0.1
ROUNDS_AHEAD = 8
"""A climb is given up if this many more rounds like its last would not reach the score to beat."""

FURTHER_CAUSE = 1.5
"""Log prior odds, for a table that has one hidden cause often has several."""

SPARSE = 1.25
"""Links a column."""

CHANCE_MISFIT = 3.0
"""In standard deviations of a chi-square."""

PIVOTS, MOST_HUBS = 20, 10


@dataclass(frozen=True, eq=False)
class Evidence:
    """A correlation matrix of so many `cases`, and the `rows` that it is worth.

    The knowledge is by [source, target], and `may_be_driven` by column.
    """

    correlation: Floats
    cases: float
    rows: float
    forbidden: Bools
    required: Bools
    may_be_driven: Bools

    @property
    def columns(self) -> int:
        return len(self.correlation)

    @property
    def parameter_cost(self) -> float:
        return float(np.log(self.rows) / 2)

    def penalty(self, causes: int, hubs: Ints) -> Floats:
        """By [column, variable], for each row: about what a slope costs in `Linear.score`."""
        costs = np.full((self.columns, self.columns + causes), self.parameter_cost)
        links, loadings = costs[:, : self.columns], costs[:, self.columns :]
        links += np.log1p(self.columns / 4)  # A sparse graph's prior odds.
        links[:, hubs] = self.parameter_cost
        links[self.forbidden.T], links[self.required.T] = np.inf, -1e-3
        loadings[~self.may_be_driven] = np.inf
        return costs / self.rows


@dataclass(frozen=True, eq=False)
class Linear:
    """`slopes` is B beside Λ, `noise` ψ and `between` Φ. `rank` gives the columns' order."""

    evidence: Evidence
    slopes: Floats
    noise: Floats
    between: Floats
    rank: Ints

    @classmethod
    def empty(cls, evidence: Evidence, causes: int, rng: np.random.Generator) -> "Linear":
        """Its order is random within tiers. A climb from outside them would miss true links."""
        columns, forbidden = evidence.columns, evidence.forbidden
        slopes = np.zeros((columns, columns + causes))
        order = np.lexsort([rng.permutation(columns), forbidden.sum(1) - forbidden.sum(0)])
        return cls(evidence, slopes, np.ones(columns), np.eye(causes), order.argsort())

    @property
    def causes(self) -> int:
        return len(self.between)

    @property
    def edges(self) -> Floats:
        return self.slopes[:, : len(self.slopes)]

    @property
    def loadings(self) -> Floats:
        return self.slopes[:, len(self.slopes) :]

    @cached_property
    def _link_prior(self) -> tuple[float, Ints]:
        """The log prior of the links, and the columns that it treats as hubs.

        A hub's set of children costs what a hidden cause's would, or a copy of it would gain.
        """
        columns, children = len(self.slopes), np.count_nonzero(self.edges, axis=0)
        busiest = np.argsort(-children)[:MOST_HUBS]
        rest = children.sum() - np.append(0, children[busiest].cumsum())  # By the number of hubs.
        priors = _log_set_prior(rest, columns * (columns - 1) // 2)
        priors[1:] += (_log_set_prior(children[busiest], columns - 1) - np.log(columns)).cumsum()
        return float(priors.max()), busiest[: priors.argmax()]

    @property
    def surplus_links(self) -> float:
        links = np.count_nonzero(np.delete(self.edges, self._link_prior[1], axis=1))
        return max(links - SPARSE * len(self.slopes), 0)

    @cached_property
    def _to_residuals(self) -> Floats:
        return np.eye(len(self.slopes)) - self.edges

    @cached_property
    def precision(self) -> Floats:
        """Of the causes, given a row."""
        return np.linalg.inv(self.between) + (self.loadings.T / self.noise) @ self.loadings

    @cached_property
    def row_covariance(self) -> Floats:
        """The causes' covariance, given a row."""
        return np.asarray(np.linalg.inv(self.precision), float)

    @property
    def reliability(self) -> float:
        """The share of its variance that a row reveals, of the causes' best known combination."""
        return float(1 - eigvalsh(self.row_covariance, self.between)[0])

    @cached_property
    def _sums(self) -> Floats:
        weights = (self.loadings.T / self.noise) @ self._to_residuals
        return np.array([weights, weights @ self.evidence.correlation])

    @cached_property
    def weights(self) -> Floats:
        """By [cause, column]: they give the causes' expected values in a row."""
        return self.row_covariance @ self._sums[0]

    @cached_property
    def expected(self) -> Floats:
        return expected_covariance(self.evidence.correlation, self.weights, self.row_covariance)

    @cached_property
    def log_likelihood(self) -> float:
        """For each row, less a constant."""
        mixed = self._to_residuals
        squares = ((mixed @ self.evidence.correlation) * mixed).sum(axis=1) @ (1 / self.noise)
        squares -= (self.weights * self._sums[1]).sum()
        volume = np.log(self.noise).sum() + np.linalg.slogdet(self.between @ self.precision)[1]
        return float(-(squares + volume) / 2)

    @cached_property
    def score(self) -> float:
        """Schwarz's criterion, plus the log prior of the sets of links and of children.

        Each set's size is uniform. A slight correlation of causes costs only what it gains.
        """
        evidence, columns = self.evidence, len(self.slopes)
        links, children = np.count_nonzero(self.edges), np.count_nonzero(self.loadings, axis=0)
        score = evidence.rows * self.log_likelihood
        score -= evidence.parameter_cost * (links + children.sum())
        score += self._link_prior[0] + _log_set_prior(children, columns).sum()
        score += gammaln(self.causes + 1)
        score += FURTHER_CAUSE * max(self.causes - 1, 0)
        reliability = 1 - np.diag(self.row_covariance).clip(0, 1)
        gains = (
            evidence.rows * np.outer(reliability, reliability) * np.triu(self.between, 1) ** 2 / 2
        )
        return float(score - np.minimum(gains, evidence.parameter_cost / 2).sum())

    @property
    def faintness(self) -> float:
        """A lower bound on τ², the mean square of the partial correlations that it leaves out."""
        evidence, pairs = self.evidence, math.comb(len(self.slopes), 2)
        saturated = -(evidence.columns + np.linalg.slogdet(evidence.correlation)[1]) / 2
        freedom = max(pairs - int(np.count_nonzero(self.slopes)) - math.comb(self.causes, 2), 1)
        by_chance = (1 + CHANCE_MISFIT * np.sqrt(2 / freedom)) / evidence.cases
        return float(max(2 * (saturated - self.log_likelihood) / freedom - by_chance, 0))

    @cached_property
    def own_noise(self) -> Floats:
        """Each column's ψ / (ψ + λ'Vλ), with V given the others. Near 0, it is itself a cause."""
        return 1 - (self.loadings @ self.row_covariance * self.loadings).sum(axis=1) / self.noise

    @cached_property
    def explained(self) -> Floats:
        """For each cause, the share of its children's total correlation that the causes carry."""
        columns, cov = len(self.slopes), self.expected
        whole, shared = cov[:columns, :columns], cov[columns:, :columns]
        left = whole - shared.T @ np.linalg.solve(cov[columns:, columns:], shared)
        blocks = (np.ix_(own, own) for own in self.loadings.T != 0)
        return np.array([1 - _dependence(left[own]) / _dependence(whole[own]) for own in blocks])

    def with_causes(self, loadings: Floats, between: Floats) -> "Linear":
        """The causes are brought to unit variance."""
        scale = np.sqrt(np.diag(between))
        between = 0.999 * between / np.outer(scale, scale) + 0.001 * np.eye(len(scale))
        return replace(self, slopes=np.hstack([self.edges, loadings * scale]), between=between)

    def keeping(self, causes: Bools | Ints) -> "Linear":
        return self.with_causes(self.loadings[:, causes], self.between[np.ix_(causes, causes)])

    def _families(self) -> LinearFamilies:
        rank = np.append(self.rank, np.full(self.causes, -1.0))
        penalty = self.evidence.penalty(self.causes, self._link_prior[1])
        return LinearFamilies(np.array(self.slopes, order="C"), self.noise.copy(), rank, penalty)

    def reordered(self, rng: np.random.Generator, expected: Floats | None = None) -> "Linear":
        """A step of structural EM, in which each column may change its place."""
        families, (columns, variables) = self._families(), self.slopes.shape
        expected = self.expected if expected is None else expected
        room = RegressionScratch.of(variables), np.zeros((2, variables)), np.zeros(columns)
        reorder(expected, families, rng.permutation(columns), *room)
        rank = families.rank[:columns].astype(np.int64)
        moved = replace(self, slopes=families.slopes, noise=families.noise.clip(1e-9), rank=rank)
        return moved.with_causes(moved.loadings, expected[columns:, columns:])

    def refitted(self) -> "Linear":
        """A sweep of conditional maxima, with the causes integrated out."""
        families, variables = self._families(), self.slopes.shape[1]
        state = self._sums.copy(), self.precision.copy()
        room = RegressionScratch.of(variables), np.zeros((2, self.causes, variables))
        refit(self.expected.copy(), families, *state, *room)
        return replace(self, slopes=families.slopes, noise=families.noise)

    def rotated(self) -> "Linear":
        """With the shear of one cause along another that frees most loadings. It fits alike."""
        sizes = self.loadings.T * np.sqrt(self.evidence.rows / self.noise / 4)
        pivots = np.argsort(-np.abs(sizes))[:, :PIVOTS]
        below = np.take_along_axis(sizes, pivots, axis=1)
        ratios = sizes[:, pivots] / np.where(below, below, np.inf)  # By [cause, other, pivot].
        ratios *= (np.abs(ratios) < 3) & ~np.eye(self.causes, dtype=bool)[..., None]
        sheared = sizes[:, None, None] - ratios[..., None] * sizes[:, None]
        now, then = (
            np.minimum(own**2, self.evidence.parameter_cost).sum(axis=-1)
            for own in (sizes[:, None, None], sheared)
        )
        best = cause, other, _ = np.unravel_index(np.argmax(now - then), then.shape)
        if (now - then)[best] < 1:
            return self
        shear = np.eye(self.causes)
        shear[other, cause] = ratios[best]
        loadings = self.loadings @ (2 * np.eye(self.causes) - shear)
        return self.with_causes(loadings, shear @ self.between @ shear.T)

    def climbed(self, rng: np.random.Generator, to_beat: float = -np.inf) -> "Linear":
        """A local optimum, without the causes that are left with too few children."""
        best, now = None, self
        for _ in range(MOST_ROUNDS):
            now = now.rotated() if best and now.causes > 1 else now
            now = (now.refitted() if now.causes else now).reordered(rng)
            has_children = np.count_nonzero(now.loadings, axis=0) >= FEWEST_CHILDREN
            if not has_children.all():
                best, now = None, now.keeping(has_children).reordered(rng)
                continue
            gain = np.inf if best is None else now.score - best.score
            best = now if best is None or gain > 0 else best
            if gain < max(SETTLED, (to_beat - now.score) / ROUNDS_AHEAD):
                break
        return best or now


def expected_covariance(correlation: Floats, weights: Floats, row_covariance: Floats) -> Floats:
    """Of the columns and the causes, which are N(weights · row, row_covariance)."""
    columns, shared = len(correlation), weights @ correlation
    cov = np.empty((columns + len(row_covariance),) * 2)
    cov[:columns, :columns], cov[columns:, :columns] = correlation, shared
    cov[:columns, columns:], cov[columns:, columns:] = shared.T, shared @ weights.T + row_covariance
    return cov


def _log_set_prior(size: Ints, among: int) -> Floats:
    """Of one set, if each size is as likely."""
    return np.asarray(betaln(size + 1, among - size + 1))


def _dependence(cov: Floats) -> float:
    """Twice the total correlation. A ridge keeps it finite where columns outnumber rows."""
    cov = cov + np.diag(np.diag(cov)) * 0.05
    return float(np.log(np.diag(cov)).sum() - np.linalg.slogdet(cov)[1] + 1e-9)

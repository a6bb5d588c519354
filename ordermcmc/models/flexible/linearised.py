"""A linear table with the same dependences as the real one.

Each column is rebuilt as its own noise, which is what its parents in the pilot network leave of
it, plus a multiple of each rebuilt parent. The multiples give every edge the evidence that it has
in the real table. What the pilot missed is still there, as a correlation between the noises.

Where the real table is linear, this gives it back, whatever the pilot. Any Gaussian score of it
ties equivalent DAGs, so the shapes of curves and noise cannot direct an edge.
"""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.models.flexible.dependence import CHANCE_INFLATION, MISFIT
from ordermcmc.models.flexible.evidence import LEAST_G, one_term_ratios
from ordermcmc.models.flexible.pilot import Pilot
from ordermcmc.models.flexible.regressions import Level, Regressions
from ordermcmc.models.gaussian.determinants import Terms
from ordermcmc.models.gaussian.scatter import covariance

LEAST_NOISE = 1e-7
"""A column that others determine is given this much variance of its own."""

FEW_ROWS = 4.5
"""In a handful of rows some set of parents fits perfectly by chance. A fading ridge bars that."""

EFFECT_RANGE = 0.03, 1.0
CLEAR_FACTOR = 2.0
LARGEST_CURVE = 4.0
"""Only a straight line adds more than this to unit noise. A tight curve need not be one to one, so
its ends must not come out as copies, of which either could stand in for the other."""

DOUBTFUL_LAGS, DOUBTFUL_FACTOR = 3, -1.0

LOG_LINE_SHARE = -0.5
"""About the log of the prior share that a plain effect has among all forms of dependence."""


class Linearised:
    """`table` is by [node, row]. A typical edge adds `effect` to a noise of variance 1."""

    def __init__(self, regressions: Regressions, pilot: Pilot) -> None:
        self.regressions, design = regressions, regressions.design
        pilot = _with_doubtful_lags(regressions, pilot)
        combinations = np.array([_direction(regressions, pilot, j) for j in range(design.nodes)])
        self._real = combinations @ regressions.within.terms
        noises, misfit = _noises(regressions.within, pilot, combinations)
        allowed = _allowed(regressions.within, noises, misfit)
        if (is_constant := regressions.is_constant[: design.nodes]).any():
            between = regressions.between
            coarse = _allowed(between, *_noises(between, pilot, combinations))
            is_foregone = regressions.is_foregone[: design.nodes]
            coarse[is_foregone] = coarse[:, is_foregone] = 0
            allowed = np.where(is_constant | is_constant[:, None], coarse, allowed)
            noises[is_constant] = _stand_ins(
                noises[~is_constant], is_constant.sum(), regressions.weights
            )
        self.table, paths, effects = noises.copy(), np.eye(design.nodes), []
        for child in pilot.order:
            parents, weights = list(pilot.parents[child]), design.dataset.row_weights(child)
            if parents:
                factors, _ = regressions.weigh(child, parents, parents)
                sizes = self._sizes(child, parents, factors)
                slopes = self._slopes(child, parents, sizes, weights)
                self.table[child] += slopes @ self.table[parents]
                paths[child] += slopes @ paths[parents]
                if not design.columns[child].past[1]:
                    effects += sizes[factors > CLEAR_FACTOR].tolist()
            if design.dataset.intervened is not None:
                is_set = design.dataset.intervened[child]
                self.table[child, is_set] = self._real[child, is_set]
        found = covariance(noises, regressions.weights)
        spread = np.sqrt(np.maximum(found.diagonal(), LEAST_NOISE))
        self._allowance = paths @ (allowed * spread * spread[:, None] - found) @ paths.T
        self.effect = float(np.clip(np.median(effects or 1.0), *EFFECT_RANGE))
        del self._real

    def terms(self, weights: Floats) -> Terms:
        """The log likelihood of these rows, less a charge for each edge that follows `effect`."""
        design = self.regressions.design
        covariates = self.regressions.expansion.all_terms(design.regressors(0, ()))
        rows = max(weights.sum() - 1 - len(covariates), 0.0)
        scatter = covariance(self.table, weights) + self._allowance
        spread = np.sqrt(np.maximum(scatter.diagonal(), LEAST_NOISE))
        charge = np.log1p(max(rows * self.effect, LEAST_G)) / 2 - LOG_LINE_SHARE
        # As in AICc, a parent costs more as the parents use up the rows.
        parents = np.arange(design.nodes + 1)
        charges = parents * charge * (rows / np.maximum(rows - parents, 0.1)) ** 2
        base, slope = -np.append(0, charges.cumsum()), np.full(design.nodes + 2, -rows / 2)
        ridge = min((FEW_ROWS / (rows + 1)) ** 3, 1.0) + 1e-12
        return Terms(scatter / spread / spread[:, None], ridge, base, slope, np.zeros(design.nodes))

    def _sizes(self, child: int, parents: list[int], factors: Floats) -> Floats:
        """The variance that each parent alone must add to unit noise, to have this evidence."""
        regressions = self.regressions
        rows = regressions.plain.moments.of(child).rows
        used = len(regressions.expansion.all_terms(regressions.design.regressors(child, parents)))
        exponents = 2 * one_term_ratios(factors, rows) / max(rows - 1 - used, rows / 2)
        return np.expm1(np.minimum(exponents, -np.log(LEAST_NOISE)))

    def _slopes(self, child: int, parents: list[int], sizes: Floats, weights: Floats) -> Floats:
        family, ridge = [*parents, child], LEAST_NOISE * np.eye(len(parents) + 1)
        real, rebuilt = (
            covariance(own[family], weights) + ridge for own in (self._real, self.table)
        )
        inverse = np.linalg.inv(real)
        signs = np.where(inverse[-1, :-1] > 0, -1, 1)
        straight = inverse[-1, :-1] ** 2 / inverse[-1, -1] / inverse.diagonal()[:-1]
        sizes = np.minimum(sizes, np.maximum(straight / (1 - straight + 1e-12), LARGEST_CURVE))
        precision = np.linalg.inv(rebuilt[:-1, :-1])
        wanted = signs * np.sqrt(sizes * precision.diagonal() * rebuilt[-1, -1])
        return wanted - precision @ rebuilt[-1, :-1]


def _with_doubtful_lags(regressions: Regressions, pilot: Pilot) -> Pilot:
    """A curve outside the pilot leaves no trace in the table. From the past, it closes no cycle."""
    nodes, is_constant = regressions.design.nodes, regressions.is_constant
    lags = [column.past[1] for column in regressions.design.columns[:nodes]]
    parents = list(pilot.parents)
    for child, own in enumerate(pilot.parents):
        others = np.setdiff1d(np.flatnonzero(lags), own)
        if len(others) and not (lags[child] or is_constant[child]):
            factors = regressions.weigh(child, own, others)[0].round(6)
            best = np.argsort(-factors)[:DOUBTFUL_LAGS]
            parents[child] += tuple(others[best[factors[best] > DOUBTFUL_FACTOR]].tolist())
    order = sorted(pilot.order, key=lambda node: (not is_constant[node], -lags[node]))
    return Pilot(order, parents)


def _direction(regressions: Regressions, pilot: Pilot, node: int) -> Floats:
    """The main term, or the contrast of a nominal column that its neighbours predict best."""
    expansion, direction = regressions.expansion, np.zeros(len(regressions.terms))
    own = expansion.main_terms([node])
    direction[own[:1]] = 1
    children = [child for child, parents in enumerate(pilot.parents) if node in parents]
    if len(own) > 1 and (neighbours := [*pilot.parents[node], *children]):
        level = regressions.level_of(node)
        gram, others = level.moments.of(node).gram, expansion.all_terms(neighbours)
        slopes = level.slopes(node, np.eye(len(gram))[:, own], others)
        direction[own] = np.linalg.eigh(gram[np.ix_(own, others)] @ slopes)[1][:, -1]
    return direction


def _noises(level: Level, pilot: Pilot, combinations: Floats) -> tuple[Floats, Floats]:
    """The residuals, and the share of each one's variance that may be a misfit of the curves."""
    regressions, expansion = level.of, level.of.expansion
    noises, misfit = combinations @ level.terms, np.zeros(len(combinations))
    for child, response in enumerate(combinations):
        weights = level.thin(regressions.design.dataset.row_weights(child))
        given = regressions.controls(level, child, pilot.parents[child])
        plain, full = (
            noises[child] - level.slopes(child, response, own) @ level.terms[own]
            for own in (expansion.main_terms(given), expansion.all_terms(given))
        )
        before, after = covariance(np.array([plain, full]), weights).diagonal()
        missed = MISFIT * max(before - after, 0) + LEAST_NOISE
        noises[child] = (full - full @ weights / (weights.sum() or 1.0)) * (weights > 0)
        misfit[child] = missed / (missed + after)
    return noises, misfit


def _allowed(level: Level, noises: Floats, misfit: Floats) -> Floats:
    """The noises' correlations, less what uneven noise, misfit and too few rows account for."""
    weights = level.thin(level.of.weights)
    found = covariance(noises, weights)
    spread = np.sqrt(np.maximum(found.diagonal(), LEAST_NOISE))
    correlation, squares = found / spread / spread[:, None], (noises / spread[:, None]) ** 2
    inflation = squares * weights @ squares.T / weights.sum() / (1 + 2 * correlation**2)
    shared = correlation**2 / np.maximum(inflation - CHANCE_INFLATION, 1) - np.outer(misfit, misfit)
    worth = level.worth * weights.sum() / level.of.weights.sum()
    allowed = np.sign(correlation) * np.sqrt(np.maximum(shared, 0) * min(worth, 1))
    np.fill_diagonal(allowed, 1)
    return allowed


def _stand_ins(others: Floats, count: int, weights: Floats) -> Floats:
    """Noises for columns that are constant within clusters. They go with no other by chance.

    With more columns than rows that cannot be, and the last ones stay as they were drawn.
    """
    drawn = np.random.default_rng(0).normal(size=(count, len(weights)))
    every = np.vstack([np.ones(len(weights)), others, drawn]) * np.sqrt(weights)
    apart = np.linalg.qr(every.T)[0].T[len(every) - count :]
    scales = np.sqrt(weights.sum() / np.where(weights > 0, weights, np.inf))
    drawn[: len(apart)] = apart * scales
    return drawn

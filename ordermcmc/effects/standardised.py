"""One source's effect in one table: the outcome's regression, averaged over the population."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, ndtr, stdtrit

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.effects.g_formula import outcome_of_values
from ordermcmc.effects.hazards import Hazards
from ordermcmc.effects.outcome_models import linear, logistic, with_intercept
from ordermcmc.effects.population import Population
from ordermcmc.effects.questions import Change, Outcome
from ordermcmc.effects.regressors import Adjustment, TableTerms, all_regressors, regressors_for

MOST_ROWS_AVERAGED = 20_000


class Standardised(NamedTuple):
    """The two arms' `means` and their `covariance`, known to within `freedom` degrees."""

    means: Floats
    covariance: Floats
    freedom: float

    def moved_towards(self, means: Floats, errors: float) -> "Standardised":
        """By at most that many standard errors of the arms' difference. Half the move is doubt."""
        contrast, step = np.array([-1, 1]), means - self.means
        limit = errors * np.sqrt(max(contrast @ self.covariance @ contrast, 0))
        shift = abs(contrast @ step)
        step *= limit / shift if shift > limit else 1
        return Standardised(
            self.means + step, self.covariance + np.outer(step, step) / 4, self.freedom
        )

    def draws(self, count: int, outcome: Outcome, rng: np.random.Generator) -> Floats:
        """By [draw, arm]. The arms' difference is stratified, which spares Monte Carlo error."""
        (first, shared), (_, second) = self.covariance
        sd = np.sqrt(max(first + second - 2 * shared, 0))
        slope = (shared - first) / sd if sd > 0 else 0.0
        shares = (rng.permutation(count) + rng.uniform(1e-6, 1, count)) / count
        along = stdtrit(self.freedom, shares)
        start = slope * along + np.sqrt(max(first - slope**2, 0)) * rng.standard_normal(count)
        errors = np.column_stack([start, start + sd * along])
        if outcome.measure == "hazard":
            return np.exp(self.means + errors)
        if outcome.level is None or outcome.measure == "restricted_mean":
            return self.means + errors
        # A probability gets the beta distribution of the same mean and variance.
        means, variances = self.means.clip(1e-9, 1 - 1e-9), np.array([first, second]) + 1e-24
        size = (means * (1 - means) / variances - 1).clip(0.5, 1e9)
        return betaincinv(size * means, size * (1 - means), ndtr(errors / np.sqrt(variances)))


class OutcomeRegression:
    """It is linear for a mean, logistic for a probability, and of hazards for a survival time."""

    def __init__(
        self,
        table: TableTerms,
        source: int,
        outcome: Outcome,
        adjustment: Adjustment,
        weights: Floats,
        population: Population,
    ) -> None:
        self.table, self.source, self.weights, self.population = table, source, weights, population
        self.rows = rows = np.flatnonzero(weights)
        column, self.hazards = table.design.columns[outcome.variable], None
        if column.is_survival:
            followed = table.follow_up(outcome.variable, weights)
            if outcome.measure != "incidence":
                followed = followed._replace(competing=0 * weights)
            if outcome.measure == "hazard" and outcome.level is not None:
                followed = followed.until(float(column.in_original_units(np.array(outcome.level))))
            response = followed.martingale_residuals()
        else:
            response = outcome_of_values(column, outcome.level, column.values)
        self.regressors = regressors_for(table, source, adjustment, response, weights)
        values, variances = table.design.values[source][rows], self.regressors.variances
        features = self.regressors.at(values, rows)
        if column.is_survival:
            changing = self._changing(features, outcome)
            self.hazards = Hazards.fitted(features, changing, followed.take(rows), variances)
            self.fit = self.hazards.fit
        else:
            regress = linear if outcome.level is None else logistic
            self.fit = regress(features, response[rows], weights[rows], variances)
        if (moved := table.at(population.values)) is not table:
            every = all_regressors(moved, source, adjustment)[0]
            self.regressors = replace(every, kept=self.regressors.kept)

    def standardised(self, change: Change, outcome: Outcome) -> Standardised:
        """By the delta method. The rows are a sample of the population, which adds to the doubt."""
        population, fit = self.population, self.fit
        step = -(-len(population.rows) // MOST_ROWS_AVERAGED)
        rows, counts = population.rows[::step], np.diff(population.cumulative, prepend=0)[::step]
        shares = counts / counts.sum()
        at = {value: self._predict(value, outcome, rows, shares) for value in set(change[1:])}
        arms = [at[value] for value in change[1:]]
        by_row, gradients = map(np.array, zip(*arms, strict=True))
        means, loadings = by_row @ shares, gradients @ fit.inverse
        influence = np.zeros((2, len(self.weights)))
        influence[:, self.rows] = loadings @ fit.scores
        influence[:, rows] += (by_row - means[:, None]) / counts.sum()
        weights, freedom = self.table.weights, self.weights.sum() - len(self.regressors.kept) - 1
        if clusters := self.table.design.clusters():
            influence, freedom = clusters.sums(influence), len(clusters.sizes) - 1
            weights = np.full(len(clusters.sizes), 1 + 1 / max(freedom, 1))
        covariance = (influence * weights) @ influence.T + (loadings * fit.prior) @ loadings.T
        return Standardised(means, covariance, max(freedom, 3))

    def _predict(
        self, value: float, outcome: Outcome, rows: Ints, shares: Floats
    ) -> tuple[Floats, Floats]:
        design = self.table.design
        features = self.regressors.at(np.array([value], design.values[self.source].dtype), rows)
        if self.hazards:
            end = design.columns[outcome.variable].in_original_units(np.array(outcome.level or 0))
            changing = self._changing(features, outcome)
            return self.hazards.predict(features, changing, outcome.measure, float(end), shares)
        x = with_intercept(features)
        if outcome.level is None:
            return self.fit.mode @ x, x @ shares
        chances = expit(self.fit.mode @ x)
        return chances, x @ (shares * chances * (1 - chances))

    def _changing(self, features: Floats, outcome: Outcome) -> Floats:
        """The source's effect is free to change over time, unless one hazard ratio is asked for."""
        return features[: self.regressors.source.main * (outcome.measure != "hazard")]

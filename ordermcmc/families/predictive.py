"""One-step predictions of a child from its parents, under the scores that fit linear models.

Where the score averages several models, each counts by its posterior probability. The Gaussian
likelihood scores have no prior, and predict as BGe does.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import log_softmax

from ordermcmc.core.arrays import Floats
from ordermcmc.families.model import Model
from ordermcmc.models.gaussian.design import MOST_INDICATORS
from ordermcmc.models.mixed.fitted import Cells, CellSlopes, Family, SharedSlopes, TiltedTable
from ordermcmc.models.mixed.numbers import RICHER_SHARE
from ordermcmc.models.mixed.scorer import prior_of

Linear = SharedSlopes | CellSlopes


class FamilyPredictive:
    """What the score itself says of new rows, for redrawing missing cells."""

    def __init__(self, model: Model, child: int, parents: Sequence[int]) -> None:
        assert model.coding is not None, "Only scores with a coding fit linear models."
        dataset = model.dataset
        every = dataset.all_columns
        self._members = [*range(len(dataset.columns), len(every)), *parents, child]
        self._child, self._coding = every[child], model.coding
        log_priors, parts = zip(*_alternatives(model, self._members), strict=True)
        self._parts: Sequence = parts
        log_joint = np.array(log_priors) + [part.log_marginal for part in parts]
        self.log_marginal = float(np.logaddexp.reduce(log_joint))
        """The mixed score or BGe, in the child's coded units."""
        self._log_shares = log_joint - self.log_marginal

    def log_density(self, values: Floats) -> Floats:
        """The log probability of each row's level, or the log density of its measurement.

        `values` is (variables + covariates, rows), with level codes as floats. Only the lines of
        the family and the covariates are read.
        """
        lines = values[self._members]
        if self._child.levels:
            return self._log_probabilities(lines)[np.arange(lines.shape[1]), lines[-1].astype(int)]
        axis = self._coding.axes[self._child.name]
        parts = [part.predict(lines).log_density(axis.numbers(lines[-1])) for part in self._parts]
        return np.logaddexp.reduce(parts + self._log_shares[:, None]) - math.log(axis.scale)

    def _log_probabilities(self, lines: Floats) -> Floats:
        parts = [part.log_probabilities(lines) for part in self._parts]
        return np.logaddexp.reduce(parts + self._log_shares[:, None, None])


class Scale:
    """Levels keep their frequencies, tilted by how much likelier the parents make their scores."""

    def __init__(self, family: Family, regression: Linear, ess: float) -> None:
        alone = family._replace(categories=(), numbers=())
        table, normal, self._regression = TiltedTable(alone, ess), SharedSlopes(alone), regression
        self.log_marginal = regression.log_marginal - normal.log_marginal + table.log_marginal
        self._points = family.coded(np.arange(family.arity(-1), dtype=float)[None], [-1]).T
        any_row = family.lines[:, :1]
        log_densities = normal.predict(any_row).log_density(self._points).T
        self._log_ratios = table.log_probabilities(any_row) - log_densities

    def log_probabilities(self, lines: Floats) -> Floats:
        log_densities = self._regression.predict(lines).log_density(self._points).T
        return log_softmax(self._log_ratios + log_densities, axis=1)


def _alternatives(
    model: Model, members: Sequence[int]
) -> Iterator[tuple[float, Linear | Scale | TiltedTable]]:
    """Each model of the last member given the others, with its log prior."""
    assert model.coding is not None
    coding, ess = model.coding, model.options.ess
    every = model.dataset.all_columns
    columns = [every[member] for member in members]
    lines = np.array([column.values for column in columns], float)
    weights = model.dataset.row_weights(members[-1])
    as_scales = tuple(column.name not in coding.axes for column in columns)
    as_codes = tuple(column.name in coding.categories for column in columns)
    readings = dict.fromkeys([as_scales, as_codes])
    for *parents, is_category in readings:
        categories = [place for place, chosen in enumerate(parents) if chosen]
        numbers = [place for place, chosen in enumerate(parents) if not chosen]
        prior = prior_of(coding, columns[-1], is_category=is_category)
        family = Family(columns, categories, numbers, lines, weights, coding, prior)
        if is_category:
            yield -math.log(len(readings)), TiltedTable(family, ess)
            continue
        fits = _regressions(family) if model.score == "mixed" else [SharedSlopes(family)]
        shares = [1 - RICHER_SHARE * (len(fits) - 1), *[RICHER_SHARE] * (len(fits) - 1)]
        for share, fit in zip(shares, fits, strict=True):
            part = Scale(family, fit, ess) if columns[-1].levels else fit
            yield math.log(share / len(readings)), part


def _regressions(family: Family) -> list[Linear]:
    """Those that the mixed score tries on this family, simplest first."""
    cells, size = Cells(family), len(family.numbers)
    has_additive = all(family.arity(place) <= MOST_INDICATORS for place in family.categories)
    fits: list[Linear] = [SharedSlopes(family)] if has_additive else []
    if len(family.categories) > 1 or not has_additive:
        fits.append(SharedSlopes(family, cells))
    if family.categories and cells.possible * (size + 2) <= family.weights.sum():
        fits.append(CellSlopes(family, cells, max(fit.log_marginal for fit in fits)))
    return fits

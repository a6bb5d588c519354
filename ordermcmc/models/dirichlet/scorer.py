"""BDeu, BDe, BDs, K2, BIC, AIC and the log-likelihood of categorical families.

Each is a sum over the cells of the family, less a sum over the cells of its parents.
"""

import math
from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import Bits, Bools, Floats, Ints, Parents, unpack_parents
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.association import within_strata
from ordermcmc.models.dirichlet.counting.layout import MOST_LEVELS, CountLayout, bitset, lay_out
from ordermcmc.models.dirichlet.counting.sums import Runs, averaged, cell_sums
from ordermcmc.models.dirichlet.counting.terms import N_LOG_N, ONE_IF_SEEN
from ordermcmc.models.dirichlet.prior import DirichletPrior, weights_by_size
from ordermcmc.models.dirichlet.prior_network import PriorJoint
from ordermcmc.models.dirichlet.sparse_table import SparseTable
from ordermcmc.models.dirichlet.table import DirichletTable, is_large
from ordermcmc.models.scorer import Scorer, extras_below, no_prior
from ordermcmc.options.model import ModelOptions

LIKELIHOODS = ("loglik", "bic", "aic")
SORTING_KEYS = 40

View = tuple[CountLayout, Ints, Bits]
"""A layout, the order of its rows, and the bitset of them all."""


class CategoricalScorer(Scorer):
    """Covariates join every parent set. A child's score leaves out the rows in which it was set."""

    def __init__(
        self, design: Design, options: ModelOptions, score: str, prior: DirichletPrior | None = None
    ) -> None:
        super().__init__(design, options)
        dataset, self.name, self.columns = design.dataset, score, design.columns
        self.is_likelihood = score in LIKELIHOODS
        self.prior = prior or DirichletPrior.of(
            "none" if self.is_likelihood else score, dataset, options
        )
        self.network = self.prior.rule if isinstance(self.prior.rule, PriorJoint) else None
        self.weights = None if (dataset.row_weights() == 1).all() else dataset.weights
        self.intervened = dataset.intervened
        self.was_set = np.zeros(self.variables, bool)
        if dataset.intervened is not None:
            self.was_set = np.count_nonzero(dataset.intervened, axis=1) > 0
        # The rows that count for each child, and last for any that was never set.
        self.counted = np.full(self.variables + 1, dataset.row_weights().sum())
        for child in np.flatnonzero(self.was_set).tolist():
            self.counted[child] = dataset.row_weights(child).sum()
        # The last entry serves both the layout's constant column and the padding of parent sets.
        self.arity = np.array([*(len(column.levels) for column in self.columns), 1], float)
        self.has_joint = score not in ("k2", "bds") and not self.was_set.any()
        self.cost = self._cost(dataset.rows)
        self.most_parents = int(math.log2(max(dataset.rows, self.counted[-1], 1)))  # A row a cell.

    def with_data(self, dataset: Dataset) -> "CategoricalScorer":
        design = self.design.with_data(dataset)
        return CategoricalScorer(design, self.options, self.name, self.prior)

    def fit(self, child: int, parents: Sequence[int]) -> DirichletTable | SparseTable:
        if self.is_likelihood:
            raise no_prior(self.name)
        given = self.design.regressors(child, parents)
        kind = SparseTable if is_large(self.design, child, given, self.prior) else DirichletTable
        return kind.fitted(self.design, child, given, self.prior)

    def score(self, children: Ints, parents: Parents) -> Floats:
        children = np.asarray(children, np.int64)
        masked = np.where(self.was_set[children], children, -1)
        scores = np.empty(len(children))
        for child in np.unique(masked):
            chosen = masked == child
            scores[chosen] = self._families(child, children[chosen], parents[chosen])
        return scores

    def score_among(self, rows: Bools, child: int, parents: Parents) -> Floats:
        """One child's scores in some of the rows, which are not laid out again."""
        part = copy(self)
        part._plain = *self._plain[:2], bitset(rows)
        part.counted = np.full_like(self.counted, self.design.dataset.row_weights(child) @ rows)
        return part.score(np.full(len(parents), child), parents)

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        if not len(bases) or not len(extras):
            return np.empty((len(bases), len(extras)))
        if self.name == "bds":  # Its pseudo-counts differ from one extra to the next.
            return super().extend(child, bases, extras)
        scores = self._extended(child, bases, extras)
        scores[~self.is_new(child, bases, extras)] = -np.inf
        return scores

    def joint(self, bases: Parents) -> Floats:
        stop = extras_below(bases, self.variables)
        sums = self._sums(self._sorted, -1, bases, np.zeros_like(stop), stop, self._alpha(1.0))
        if self.name in ("bic", "aic"):
            extras = np.arange(len(sums)) - np.repeat(stop.cumsum() - stop, stop)
            sums -= self._penalty(-1) * self._cells(bases).repeat(stop) * self.arity[extras]
        return sums

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        return (self.arity[children] - 1) * self._cells(parents)

    def partial_correlations(
        self, child: int, parents: Sequence[int], others: Sequence[int]
    ) -> Floats:
        weights = self.design.dataset.row_weights(child)
        given = self.design.regressors(child, parents)
        return within_strata(self.columns, weights, child, given, others)

    def likeliest_strengths(self, dag: Parents) -> Floats:
        """The prior's strength that weighs most in each family's evidence."""
        fits = (self.fit(*family) for family in enumerate(unpack_parents(dag)))
        return np.array([fit.strengths.values[fit.strengths.weights.argmax()] for fit in fits])

    def _log_weights(self, masked: int, largest: int) -> tuple[Floats, Floats]:
        by_size = weights_by_size(self.prior.strengths, largest, self.counted[masked])
        return by_size, self.prior.by_member(None if masked < 0 else masked)

    def _cost(self, rows: int) -> float:
        by_rows = self.weights is not None or self.network or self.arity.max() > MOST_LEVELS
        cost = max(1.0, rows / (100 if by_rows else 4000))
        if self.network:
            cost += len(self.network.circuit.steps) / 100
        return cost * (8 if self.name == "bds" else 1)

    def _families(self, masked: int, children: Ints, parents: Parents) -> Floats:
        constant = np.full(len(children), len(self.columns))
        levels = self.arity[children]
        alphas = np.empty((len(children), 2))
        if self.name == "bds":
            seen = self._sums(self._plain, masked, parents, constant, constant + 1, ONE_IF_SEEN)
            alphas[:, 0] = self.prior.strengths[0] * self.prior.share(levels, None, seen)
            alphas[:, 1] = alphas[:, 0] * levels
        else:
            alphas[:, 0], alphas[:, 1] = self._alpha(1.0), self._alpha(levels)
        first = np.column_stack([children, constant]).ravel()
        twice = parents.repeat(2, axis=0)
        sums = self._sums(self._plain, masked, twice, first, first + 1, alphas.ravel())
        scores = sums[::2] - sums[1::2]
        if self.name in ("bic", "aic"):
            scores -= self._penalty(masked) * self.parameters(children, parents)
        return scores

    def _extended(self, child: int, bases: Parents, extras: Ints) -> Floats:
        masked = child if self.was_set[child] else -1
        low, levels = int(extras.min()), self.arity[child]
        span = np.full(len(bases), low), np.full(len(bases), int(extras.max()) + 1)
        families = np.column_stack([bases, np.full(len(bases), child)])
        sums = self._sums(self._sorted, masked, families, *span, self._alpha(1.0))
        sums -= self._sums(self._sorted, masked, bases, *span, self._alpha(levels))
        scores = sums.reshape(len(bases), -1).take(extras - low, axis=1)
        if self.name in ("bic", "aic"):
            per_level = self._penalty(masked) * (levels - 1) * self._cells(bases)
            scores -= np.outer(per_level, self.arity[extras])
        return scores

    def _alpha(self, levels: float | Floats) -> float | Floats:
        """The term of a cell that pools this many of the child's levels."""
        if self.is_likelihood:
            return N_LOG_N
        return levels if self.name == "k2" else self.prior.strengths[0]

    def _penalty(self, masked: int) -> float:
        """What BIC or AIC charges for a parameter."""
        return 1.0 if self.name == "aic" else math.log(max(self.counted[masked], 1)) / 2

    def _cells(self, sets: Parents) -> Floats:
        return self.arity[sets].prod(axis=1) * self.arity[self.variables :].prod()

    def _sums(
        self,
        view: View,
        masked: int,
        bases: Parents,
        first: Ints,
        stop: Ints,
        alpha: float | Floats,
    ) -> Floats:
        """Cell sums with the covariates added, and without the rows in which `masked` was set."""
        layout, order, rows = view
        if masked >= 0 and self.intervened is not None:
            rows = rows & bitset(~self.intervened[masked, order])
        covariates = np.arange(self.variables, len(self.columns))
        adjusted = np.empty((len(bases), bases.shape[1] + len(covariates)), np.int16)
        adjusted[:, : bases.shape[1]], adjusted[:, bases.shape[1] :] = bases, covariates
        strengths = (1.0,) if alpha is ONE_IF_SEEN else self.prior.strengths
        multiples = tuple(strength / strengths[0] for strength in strengths)
        alphas = np.full(len(bases), alpha)
        runs = Runs(adjusted, first, stop, alphas, self.name == "bdeu", multiples)
        sums = (self.network.cell_sums if self.network else cell_sums)(layout, rows, runs)
        if len(multiples) == 1:
            return sums[:, 0]
        return averaged(runs, sums, *self._log_weights(masked, adjusted.shape[1] + 1))

    @cached_property
    def _plain(self) -> View:
        return self._view(np.arange(len(self.columns[0].values)))

    @cached_property
    def _sorted(self) -> View:
        """Sorting the rows pays in bulk: it packs each cell into fewer words."""
        return self._view(np.lexsort([column.values for column in self.columns[-SORTING_KEYS:]]))

    def _view(self, order: Ints) -> View:
        return lay_out(self.columns, self.weights, order), order, bitset(np.ones(len(order), bool))

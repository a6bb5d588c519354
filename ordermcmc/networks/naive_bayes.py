"""Naive Bayes: the fixed structure in which the class is every other variable's only parent."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.data.design import Design
from ordermcmc.models.plain import PlainScorer
from ordermcmc.networks.fitting import dirichlet_prior, read_table
from ordermcmc.networks.network import Network
from ordermcmc.options import ModelOptions
from ordermcmc.options.fields import positive


def naive_bayes(data: Any, target: Hashable, *, alpha: float = 1.0, **reading: Any) -> Network:
    """Naive Bayes on a table, with `alpha` added to every count but those of the classes seen.

    Two-level columns are Bernoulli, and continuous ones normal with one variance for all classes.
    """
    dataset, options = read_table(data, reading)
    root = dataset.index(target)
    classes = dataset.columns[root]
    if classes.is_continuous:
        raise InputError(
            f"{str(target)!r} is continuous, and naive Bayes needs classes. Use `bins`."
        )
    if dataset.covariates:
        raise InputError("Naive Bayes has no covariates. Keep them as ordinary columns.")
    # A gap tells its family nothing, just as a value that was set from outside.
    silent = dataset.gaps | classes.gaps
    if dataset.intervened is not None:
        silent |= dataset.intervened
    columns = [
        replace(c, values=np.where(c.gaps, c.values[~c.gaps][0], c.values)) for c in dataset.columns
    ]
    dataset = replace(dataset, columns=tuple(columns), intervened=silent)
    counts: dict[str, Any] = dict.fromkeys(dataset.names, positive("alpha", alpha))
    counts[dataset.names[root]] = alpha * ~np.isin(range(len(classes.levels)), classes.values)
    parents = [() if child == root else (root,) for child in range(len(columns))]
    scorer = PlainScorer(Design.of(dataset), ModelOptions(), dirichlet_prior(dataset, counts))
    return Network.fitted(scorer, parents, options)


class _WordModel(ABC):
    """Naive Bayes on a matrix of counts by [document, word], dense or sparse."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = positive("alpha", alpha)

    def fit(self, counts: Any, classes: Any) -> Self:
        """Learn from counts by [document, word], dense or sparse, as scikit-learn's does."""
        words = self._features(_checked(counts))
        self.classes_, which = np.unique(classes, return_inverse=True)
        if which.shape != words.shape[:1]:
            raise InputError(f"There are {words.shape[0]} rows. Give one class for each.")
        membership = np.eye(len(self.classes_))[which]
        sizes = membership.sum(axis=0)
        self._slopes, offsets = self._log_linear(words.T @ membership, sizes)
        self._intercepts = np.log(sizes) + offsets
        return self

    def predict_log_proba(self, counts: Any) -> Floats:
        """The logs of `predict_proba`."""
        words = self._features(_checked(counts))
        if words.shape[1] != len(self._slopes):
            raise InputError(f"The model has {len(self._slopes)} columns. Give rows of that many.")
        return log_softmax(words @ self._slopes + self._intercepts, axis=1)

    def predict_proba(self, counts: Any) -> Floats:
        """By [document, class], in the order of `classes_`."""
        return np.exp(self.predict_log_proba(counts))

    def predict(self, counts: Any) -> np.ndarray:
        """Each document's likeliest class."""
        return self.classes_[self.predict_log_proba(counts).argmax(axis=1)]

    def _features(self, counts: Any) -> Any:
        return counts

    @abstractmethod
    def _log_linear(self, totals: Floats, sizes: Floats) -> tuple[Floats, Floats | float]:
        """From totals by [word, class], the log likelihood's slopes and each class's constant."""


class BernoulliNaiveBayes(_WordModel):
    """Each word is present (a count above 0) or absent, independently given the class."""

    def _features(self, counts: Any) -> Any:
        return (counts > 0).astype(float)

    def _log_linear(self, totals: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        present = (totals + self.alpha) / (sizes + 2 * self.alpha)
        return np.log(present) - np.log1p(-present), np.log1p(-present).sum(axis=0)


class MultinomialNaiveBayes(_WordModel):
    """Each word of a document is drawn from its class's distribution over the vocabulary."""

    def _log_linear(self, totals: Floats, sizes: Floats) -> tuple[Floats, float]:
        smoothed = totals + self.alpha
        return np.log(smoothed / smoothed.sum(axis=0)), 0.0


def _checked(counts: Any) -> Any:
    refusal = InputError("Give a matrix of counts, 0 or more. For a table, use `naive_bayes`.")
    try:
        matrix = sparse.csr_array(counts if sparse.issparse(counts) else np.asarray(counts, float))
    except (TypeError, ValueError):
        raise refusal from None
    if matrix.ndim != 2 or not (np.isfinite(matrix.data) & (matrix.data >= 0)).all():
        raise refusal
    return matrix

"""A scikit-learn classifier that averages over Bayesian-network structures."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd

from ordermcmc.api.pipeline import sample
from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("The classifier needs: pip install 'ordermcmc[sklearn]'.") from error

WIDEST_EXACT = 12


class ModelAveragingClassifier(ClassifierMixin, BaseEstimator):
    """The class is one more variable, and predictions average over the networks of them all.

    Features may be labels or numbers, with gaps. A label that `fit` did not see counts as a gap,
    with a warning, so that cross-validation survives a rare one. Complete tables of up to 11
    features are solved exactly, and others by order-MCMC.

    Parameters
    ----------
    ess, prior, max_parents, tolerance, max_time
        As in `sample`. Prediction needs less precision than single edges do.
    options
        A dictionary of any other options of `sample`. An array's columns are x0, x1, …
    draws
        The most DAGs or orders to average over.
    random_state
        Seeds the run.

    Attributes
    ----------
    classes_
        The classes, in the order of `predict_proba`'s columns.
    posterior_, target_
        The run's `Posterior`, and the name of the class in it.
    """

    def __init__(
        self,
        *,
        ess: float | str = "auto",
        prior: str = "fair",
        max_parents: int | str = "auto",
        tolerance: float = 0.02,
        max_time: float = 600.0,
        options: dict[str, Any] | None = None,
        draws: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.ess = ess
        self.prior = prior
        self.max_parents = max_parents
        self.tolerance = tolerance
        self.max_time = max_time
        self.options = options
        self.draws = draws
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        checked, y = validate_data(self, _plain(X), y, dtype=None, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class. Give rows of two or more.")
        table = self._frame(X, checked)
        self.target_ = "class"
        while self.target_ in table:
            self.target_ += "_"
        options = self._options(table)
        self._labels = {name: table[name].dropna().unique() for name in table}
        table[self.target_] = pd.Categorical.from_codes(codes, [f"c{c}" for c in np.unique(codes)])
        self.posterior_ = sample(table, **options)
        self._predictor = self.posterior_.predictor(draws=self.draws)
        discrete = {column.name for column in self.posterior_.dataset.columns if column.levels}
        self._labels = {name: seen for name, seen in self._labels.items() if name in discrete}
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        checked = validate_data(
            self, _plain(X), reset=False, dtype=None, ensure_all_finite="allow-nan"
        )
        table = self._frame(X, checked)
        for name, seen in self._labels.items():
            if (unseen := table[name].notna() & ~table[name].isin(seen)).any():
                label = table[name][unseen].tolist()[0]
                warnings.warn(
                    f"{name!r} has the new label {label!r}: taken as missing.", stacklevel=2
                )
                table[name] = table[name].mask(unseen)
        answer = self._predictor.predict(table, self.target_)
        return answer[[f"c{code}" for code in range(len(self.classes_))]].to_numpy()

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _frame(self, X: Any, checked: np.ndarray) -> pd.DataFrame:
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(checked).infer_objects()
        return frame.set_axis(list(names), axis=1).reset_index(drop=True)

    def _options(self, table: pd.DataFrame) -> dict[str, Any]:
        shared = ("ess", "prior", "max_parents", "tolerance", "max_time")
        options = {name: getattr(self, name) for name in shared}
        options["seed"] = int(check_random_state(self.random_state).randint(10**9))
        if len(table.columns) < WIDEST_EXACT and not table.isna().any(axis=None):
            options["method"] = "exact"
        # A prediction reads no arrow as a cause, so the sparsest networks serve it best.
        return options | {"quiet": True, "directions": "structure"} | (self.options or {})


def _plain(X: Any) -> Any:
    """A DataFrame of any column types as one that scikit-learn can check."""
    return X.astype(object).where(X.notna(), np.nan) if isinstance(X, pd.DataFrame) else X

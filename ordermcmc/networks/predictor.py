"""Questions about new rows, asked and answered by name."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable
from ordermcmc.data import Column, Dataset, read_like
from ordermcmc.networks.queries.mixture import DRAWS_FOR_GAPS, Mixture, log_sum
from ordermcmc.networks.queries.summing import Rows, distinct
from ordermcmc.options.reading import FILE_FORM, ReadOptions

_ROWS_AT_ONCE = 1024
# A row whose weights leave fewer draws than this is done again, with that many times more.
_FEWEST_EFFECTIVE_DRAWS, _SECOND_EFFORT = 100, 16


class Predictor(ABC):
    """New rows are a DataFrame or a file. Their gaps and absent columns are summed out.

    Further keywords describe the file, as `separator` and `sheet` do.
    """

    dataset: Dataset

    @property
    @abstractmethod
    def mixture(self) -> Mixture: ...

    def log_probability(self, rows: Any, **form: Any) -> pd.Series:
        """The natural log of each row's probability, or density if it holds measurements."""
        logs = in_batches(self._read(rows, form), lambda batch: self._log_joint(batch, None))[0]
        return pd.Series(logs, _index_of(rows), name="log_probability")

    def predict(
        self, rows: Any, target: Hashable, *, interval: float = 0.95, **form: Any
    ) -> pd.DataFrame:
        """One column given the others, whatever the rows themselves say of it.

        A discrete target has a probability for each label. A continuous one has `mean`, `sd`,
        `median`, and the `lower` and `upper` ends of a central predictive interval.
        """
        variable, tails = self.dataset.index(target), tails_of(interval)
        column, encoded = self.dataset.columns[variable], self._read(rows, form, variable)
        if column.is_continuous:
            summary = in_batches(encoded, lambda batch: self._summarise(batch, variable, tails))
            return pd.DataFrame(summary.T, _index_of(rows), answer_columns(column))
        logs = in_batches(encoded, lambda batch: self._log_joint(batch, variable))
        if (impossible := np.isneginf(logs).all(axis=0)).any():
            raise InputError(
                f"Row {impossible.argmax() + 1} has probability 0 in this network, so nothing "
                "follows from it. Check the row, or fit the network with a prior."
            )
        probabilities = np.exp(logs - log_sum(logs, axis=0))
        return pd.DataFrame(probabilities.T, _index_of(rows), answer_columns(column))

    def _log_joint(self, rows: Rows, target: int | None) -> Floats:
        return self.mixture.log_joint(rows, target)

    def _summarise(
        self, rows: Rows, target: int, tails: tuple[float, float], effort: int = 1
    ) -> Floats:
        values, logs = self.mixture.weighted_values(rows, target, effort * DRAWS_FOR_GAPS)
        values = self.dataset.columns[target].in_original_units(values)
        weights = np.exp(logs - log_sum(logs, axis=1)[:, None])
        mean = (weights * values).sum(axis=1)
        reach = np.ptp(values, axis=1, keepdims=True) + np.finfo(float).tiny
        sd = reach[:, 0] * np.sqrt((weights * ((values - mean[:, None]) / reach) ** 2).sum(axis=1))
        ranked = np.argsort(values, axis=1)
        values, weights = (np.take_along_axis(part, ranked, axis=1) for part in (values, weights))
        below = np.cumsum(weights, axis=1) - weights / 2
        shares = tails[0], 0.5, tails[1]
        quantiles = [np.interp(shares, *row) for row in zip(below, values, strict=True)]
        summary = np.vstack([mean, sd, np.transpose(quantiles)])
        rough = (weights**2).sum(axis=1) > 1 / _FEWEST_EFFECTIVE_DRAWS
        if effort == 1 and rough.any():
            again = partial(self._summarise, target=target, tails=tails, effort=_SECOND_EFFORT)
            summary[:, rough] = in_batches(rows[rough], again, _ROWS_AT_ONCE // _SECOND_EFFORT)
        return summary

    def _read(self, rows: Any, form: dict[str, Any], without: int | None = None) -> Rows:
        for name in form.keys() - FILE_FORM:
            raise InputError(f"New rows have no option {name!r}. Use: {', '.join(FILE_FORM)}.")
        skip = () if without is None else (self.dataset.names[without],)
        new = read_like(rows, self.dataset, ReadOptions(**form), skip=skip)
        announce(new)
        return Rows.of(new.all_columns)


def answer_columns(target: Column) -> list[str]:
    return list(target.levels) or ["mean", "sd", "lower", "median", "upper"]


def announce(dataset: Dataset) -> None:
    for warning in dataset.warnings:
        warnings.warn(printable(warning), stacklevel=4)


def in_batches(rows: Rows, answer: Callable[[Rows], Floats], size: int = _ROWS_AT_ONCE) -> Floats:
    """Answers by [anything, row]. Equal rows are asked once, and like gaps stand together."""
    first, kind = distinct(np.hstack([rows.gaps.T, *rows.values], dtype=float))
    batches = np.array_split(first, -(-len(first) // size))
    return np.hstack([answer(rows[batch]) for batch in batches])[:, kind]


def tails_of(interval: float) -> tuple[float, float]:
    if not isinstance(interval, Real) or not 0 < float(interval) < 1:
        raise InputError(f"The interval is {interval!r}. Give a share between 0 and 1, as in 0.95.")
    return (1 - interval) / 2, (1 + interval) / 2


def _index_of(rows: Any) -> pd.Index | None:
    return rows.index if isinstance(rows, pd.DataFrame) else None

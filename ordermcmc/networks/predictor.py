"""Questions about new rows, asked and answered by name."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats, distinct
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.core.text import printable
from ordermcmc.data import Column, Dataset, read_like
from ordermcmc.data.values import encoded_cells
from ordermcmc.networks.inference.mixture import DRAWS_FOR_GAPS, Mixture, log_sum
from ordermcmc.networks.inference.simulation import simulate_given
from ordermcmc.networks.inference.summing import Rows
from ordermcmc.options.fields import whole
from ordermcmc.options.reading import FILE_FORM, ReadOptions

_ROWS_AT_ONCE = 1024
# A row whose weights leave fewer draws than this is done again, with that many times more.
_FEWEST_EFFECTIVE_DRAWS, _SECOND_EFFORT = 100, 16


class Predictor(ABC):
    """New rows are a DataFrame or a file. Their gaps and absent columns are summed out.

    Further keywords describe the file, as `separator` and `sheet` do.
    """

    dataset: Dataset
    fixed: Mapping[int, float] = MappingProxyType({})
    """The variables that were set from outside, whatever new rows say of them."""

    @property
    @abstractmethod
    def mixture(self) -> Mixture: ...

    @property
    def _within(self) -> Mixture | None:
        """The mixture for rows of the table's own subjects, if it has any."""
        return None

    def log_probability(self, rows: Any, **form: Any) -> pd.Series:
        """The natural log of each row's probability, or density if it holds measurements."""
        logs = self._answers(self._read(rows, form), lambda batch: self._log_joint(batch, ()))[0]
        return pd.Series(logs, _index_of(rows), name="log_probability")

    def predict(
        self, rows: Any, target: Any, *, interval: float = 0.95, **form: Any
    ) -> pd.DataFrame:
        """One column given the others, whatever the rows themselves say of it; or a list, jointly.

        Discrete targets have a probability for each label, or combination of labels. A continuous
        one has `mean`, `sd`, `median`, the `lower` and `upper` ends of a central predictive
        interval and, among several, its correlation with each.
        """
        targets, tails = list(map(self.dataset.index, as_names(target))), tails_of(interval)
        columns = [self.dataset.columns[variable] for variable in targets]
        if len({c.is_continuous for c in columns}) != 1 or len(set(targets)) < len(targets):
            raise InputError(
                "Joint targets must be different columns, all discrete or all continuous. "
                "For a mix, use `simulate` with `given`."
            )
        encoded = self._read(rows, form, targets)
        heads = (
            joint_columns(columns)
            if isinstance(target, list | tuple)
            else answer_columns(columns[0])
        )
        if columns[0].is_continuous:
            summary = self._answers(encoded, lambda batch: self._summarise(batch, targets, tails))
            return pd.DataFrame(summary[: len(heads)].T, _index_of(rows), heads)
        logs = self._answers(encoded, lambda batch: self._log_joint(batch, targets))
        if (impossible := np.isneginf(logs).all(axis=0)).any():
            raise InputError(
                f"Row {impossible.argmax() + 1} has probability 0 in this network, so nothing "
                "follows from it. Check the row, or fit the network with a prior."
            )
        return pd.DataFrame(np.exp(logs - log_sum(logs, axis=0)).T, _index_of(rows), heads)

    def simulate(
        self, rows: int, *, do: Any = None, given: Any = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Independent rows from the predictive, with the values in `do` set from outside.

        Only rows that then have the values `given` are kept. Both map names to values.
        """
        is_set, is_seen = (encoded_cells(self.dataset, cells) for cells in (do, given))
        if is_set.keys() & is_seen.keys():
            raise InputError("A variable is both set and given. Keep one of the two.")
        rows, rng = whole("rows", rows, least=1), np.random.default_rng(seed)
        mixture = self._within or self.mixture
        values = simulate_given(mixture.networks, mixture.weights, rows, is_set, is_seen, rng)
        columns = tuple(
            column.with_values(column.in_original_units(drawn))
            for column, drawn in zip(self.dataset.all_columns, values, strict=False)
            if not column.is_hidden
        )
        return Dataset(columns).to_frame()

    def _answers(self, new: Dataset, answer: Callable[[Rows], Floats]) -> Floats:
        """A known subject's rows get its code as one more variable.

        Once a variable is set, it no longer tells of the subject. Any other row is then averaged
        over the known subjects.
        """
        rows, seen = Rows.of(new.all_columns), self.dataset.subjects
        if seen is None:
            return in_batches(rows, answer)
        codes = np.full(len(rows), -1)
        if new.subjects is not None:
            codes = pd.Index(np.unique(seen)).get_indexer(new.subjects)
        is_within = (codes >= 0) | bool(self.fixed)
        if not is_within.any() or self._within is None:
            return in_batches(rows, answer)
        within = rows.with_subjects(codes, self._within.levels[-1])[is_within]
        parts = [in_batches(own, answer) for own in (rows[~is_within], within) if len(own)]
        return np.hstack(parts)[:, is_within.argsort(kind="stable").argsort()]

    def _mixture_of(self, rows: Rows) -> Mixture:
        is_known = len(rows.levels) > len(self.dataset.all_columns)
        return self._within if is_known and self._within else self.mixture

    def _log_joint(self, rows: Rows, targets: Sequence[int]) -> Floats:
        mixture = self._mixture_of(rows)
        logs = mixture.log_joint(rows, targets)
        if mixture.subject:  # A sum over the subjects becomes their mean.
            logs = logs - np.log(rows.levels[-1]) * rows.gaps[-1]
        return logs

    def _summarise(
        self, rows: Rows, targets: Sequence[int], tails: tuple[float, float], effort: int = 1
    ) -> Floats:
        """For each target in turn: its five figures, and its correlation with every target."""
        drawn, logs = self._mixture_of(rows).weighted_values(rows, targets, effort * DRAWS_FOR_GAPS)
        columns = (self.dataset.columns[target] for target in targets)
        values = np.array([c.in_original_units(own) for c, own in zip(columns, drawn, strict=True)])
        weights = np.exp(logs - log_sum(logs, axis=1)[:, None])
        mean = (weights * values).sum(axis=2)
        reach = np.ptp(values, axis=2) + np.finfo(float).tiny
        centred = (values - mean[..., None]) / reach[..., None]
        covariance = np.einsum("ard,brd->abr", weights * centred, centred)
        sd = np.sqrt(np.einsum("aar->ar", covariance))
        correlation = covariance / np.maximum(sd[:, None] * sd, np.finfo(float).tiny)
        quantiles = np.array(
            [_quantiles(own, weights, (tails[0], 0.5, tails[1])) for own in values]
        )
        parts = mean[:, None], (sd * reach)[:, None], quantiles, correlation
        summary = np.concatenate(parts, axis=1).reshape(-1, len(rows))
        rough = (weights**2).sum(axis=1) > 1 / _FEWEST_EFFECTIVE_DRAWS
        if effort == 1 and rough.any():
            again = partial(self._summarise, targets=targets, tails=tails, effort=_SECOND_EFFORT)
            summary[:, rough] = in_batches(rows[rough], again, _ROWS_AT_ONCE // _SECOND_EFFORT)
        return summary

    def _read(self, rows: Any, form: dict[str, Any], without: Sequence[int] = ()) -> Dataset:
        for name in form.keys() - FILE_FORM:
            raise InputError(f"New rows have no option {name!r}. Use: {', '.join(FILE_FORM)}.")
        columns = self.dataset.all_columns
        for variable in self.fixed.keys() & without:
            raise InputError(f"{columns[variable].name!r} was set, so there is nothing to predict.")
        skip = [columns[variable].name for variable in (*without, *self.fixed)]
        new = read_like(rows, self.dataset, ReadOptions(**form), skip=skip)
        announce(new)
        columns = tuple(
            own.with_values(np.full(new.rows, self.fixed[n])) if n in self.fixed else own
            for n, own in enumerate(new.all_columns)
        )
        return Dataset(columns, subjects=new.subjects)


def _quantiles(values: Floats, weights: Floats, shares: Sequence[float]) -> Floats:
    """By [share, row], of weighted draws by [row, draw]."""
    ranked = np.argsort(values, axis=1)
    values, weights = (np.take_along_axis(part, ranked, axis=1) for part in (values, weights))
    below = np.cumsum(weights, axis=1) - weights / 2
    return np.transpose([np.interp(shares, *row) for row in zip(below, values, strict=True)])


def joint_columns(targets: Sequence[Column]) -> pd.MultiIndex:
    labels = [target.label for target in targets]
    if not targets[0].is_continuous:
        return pd.MultiIndex.from_product([target.levels for target in targets], names=labels)
    figures = [*answer_columns(targets[0]), *(f"correlation with {label}" for label in labels)]
    return pd.MultiIndex.from_product([labels, figures])


def answer_columns(target: Column) -> list[str]:
    return list(target.levels) or ["mean", "sd", "lower", "median", "upper"]


def announce(dataset: Dataset) -> None:
    for warning in dataset.warnings:
        warnings.warn(printable(warning), stacklevel=4)


def in_batches(rows: Rows, answer: Callable[[Rows], Floats], size: int = _ROWS_AT_ONCE) -> Floats:
    """Answers by [anything, row]. Equal rows are asked once, and like gaps stand together."""
    first, kind = distinct(np.hstack([rows.gaps.T, rows.sides.T, *rows.values], dtype=float))
    batches = np.array_split(first, -(-len(first) // size))
    return np.hstack([answer(rows[batch]) for batch in batches])[:, kind]


def tails_of(interval: float) -> tuple[float, float]:
    if not isinstance(interval, Real) or not 0 < float(interval) < 1:
        raise InputError(f"The interval is {interval!r}. Give a share between 0 and 1, as in 0.95.")
    return (1 - interval) / 2, (1 + interval) / 2


def _index_of(rows: Any) -> pd.Index | None:
    return rows.index if isinstance(rows, pd.DataFrame) else None

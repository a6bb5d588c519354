"""The score of one family or of one DAG, and the information in categorical columns."""

from collections.abc import Hashable, Iterable
from dataclasses import fields
from typing import Any

import numpy as np
from scipy.special import entr

from ordermcmc.api.inference import run_options
from ordermcmc.core.arrays import distinct, pack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import numbered
from ordermcmc.core.text import listed
from ordermcmc.data import Column, Dataset, read_dataset
from ordermcmc.families.model import Model, build_model
from ordermcmc.models.registry import check_censoring
from ordermcmc.options import Options, SamplingOptions
from ordermcmc.options.fields import names

Columns = Hashable | Iterable[Hashable]


def family_score(data: Any, child: Hashable, parents: Columns = (), **options: Any) -> float:
    """The log score of `child` given `parents`, without the structure prior.

    Under `mixed` it is an approximate log Bayes factor against no parents, and 0 for none.
    Under the other Bayesian scores it is the log marginal likelihood.

    `data` and the options are as for `sample`. The score is the one that `sample` would use on
    the whole table, but a `cluster` or a `time` counts only if it is named.
    """
    model = _model(data, options)
    number, members = model.dataset.index(child), _numbers(model.dataset, parents)
    if number in members:
        raise InputError(f"{child!r} cannot be its own parent. Take it out of the parents.")
    return float(model.scorer.score(np.array([number]), pack_parents([members]))[0])


def dag_score(data: Any, dag: Any, **options: Any) -> float:
    """The sum of a DAG's family scores, without the structure prior.

    `dag` is a list of (source, target) pairs, a dict from each child to its parents, or a
    networkx DiGraph. Variables that it does not mention have no parents.
    """
    model = _model(data, options)
    parents = numbered(dag, model.dataset.index, len(model.dataset.columns))
    return model.dag_score(pack_parents(parents))


def entropy(data: Any, columns: Columns, **options: Any) -> float:
    """The empirical joint entropy of one categorical column or several, in nats."""
    dataset = read_dataset(data, _options(options).reading)
    return _entropy(dataset, _categories(dataset, columns))


def mutual_information(data: Any, first: Columns, second: Columns, **options: Any) -> float:
    """The empirical mutual information of two categorical columns, or sets of them, in nats."""
    dataset = read_dataset(data, _options(options).reading)
    one, other = _categories(dataset, first), _categories(dataset, second)
    apart = _entropy(dataset, one) + _entropy(dataset, other)
    return max(apart - _entropy(dataset, one + other), 0.0)


def _entropy(dataset: Dataset, columns: list[Column]) -> float:
    """Rows count by their weights."""
    codes = np.column_stack([np.zeros(dataset.rows, np.int16), *(own.values for own in columns)])
    counts = np.bincount(distinct(codes)[1], dataset.weights)
    return float(entr(counts / counts.sum()).sum())


def _options(keywords: dict[str, Any]) -> Options:
    for spec in fields(SamplingOptions):
        if spec.name in keywords:
            raise InputError(f"`{spec.name}` has no bearing on a score. Leave it out.")
    return run_options(**keywords)


def _model(data: Any, keywords: dict[str, Any]) -> Model:
    options = _options(keywords)
    model = build_model(read_dataset(data, options.reading), options.model)
    check_censoring(model.dataset, model.score)
    return model


def _numbers(dataset: Dataset, columns: Columns) -> list[int]:
    return sorted({dataset.index(name) for name in names(columns)})


def _categories(dataset: Dataset, columns: Columns) -> list[Column]:
    chosen = [dataset.columns[number] for number in _numbers(dataset, columns)]
    if continuous := [column.name for column in chosen if column.is_continuous]:
        raise InputError(f"These columns are continuous: {listed(continuous)}. Use `bins`.")
    if with_gaps := [column.name for column in chosen if column.gaps.any()]:
        raise InputError(
            f"These columns have missing cells: {listed(with_gaps)}. "
            "Use `missing='drop'` or `missing='category'`."
        )
    return chosen

"""Estimating the parameters of a given DAG."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import numbered
from ordermcmc.data import Dataset, read_dataset
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.prior import DirichletPrior
from ordermcmc.models.plain import PlainScorer
from ordermcmc.networks.local_fits import textbook
from ordermcmc.networks.network import Network
from ordermcmc.networks.predictor import announce
from ordermcmc.options import ModelOptions, Options, ReadOptions

PRIORS = {"bdeu": "bdeu", "laplace": "k2", "k2": "k2", "mle": "none"}


def fit(
    data: Any, dag: Any, *, prior: Any = "bdeu", ess: float | str = 1.0, **reading: Any
) -> Network:
    """The posterior of a DAG's parameters, from a DataFrame or a file.

    `prior` is for the probability tables: "bdeu" with `ess`, which may be "auto", "laplace", "mle"
    for none, one pseudo-count for every entry, or a dictionary from each variable to its
    pseudo-counts, laid out as its `table` is. With "mle", measurements get least squares. With
    subjects or censored cells, all but the tables are fitted as under `score="mixed"`. Other
    keywords say how to read the data.
    """
    dataset, options = read_table(data, reading)
    if incomplete := [column.name for column in dataset.all_columns if column.gaps.any()]:
        raise InputError(
            f"The column {incomplete[0]!r} has missing cells. Average over them with "
            "`sample(data).fit(dag)`, or pass `missing='drop'` or `missing='category'`."
        )
    parents = numbered(dag, dataset.index, len(dataset.columns))
    dirichlet = dirichlet_prior(dataset, prior, ModelOptions(ess=ess).ess)
    plain = PlainScorer(Design.of(dataset), ModelOptions(), dirichlet)
    return Network.fitted(textbook(plain), parents, options)


def read_table(data: Any, reading: dict[str, Any]) -> tuple[Dataset, ReadOptions]:
    options = Options.of(**reading)
    if (options.model, options.sampling) != (Options().model, Options().sampling):
        raise InputError("The structure is given here. Pass only options for reading the table.")
    dataset = read_dataset(data, options.reading)
    announce(dataset)
    return dataset, options.reading


def dirichlet_prior(dataset: Dataset, prior: Any, ess: float | str = 1.0) -> DirichletPrior:
    if isinstance(prior, str):
        if prior not in PRIORS:
            raise InputError(f"The prior is {prior!r}. Use {', '.join(PRIORS)} or pseudo-counts.")
        return DirichletPrior(dataset, PRIORS[prior], ess)
    columns = dataset.all_columns
    given = prior if isinstance(prior, Mapping) else {column.name: prior for column in columns}
    return DirichletPrior(
        dataset, _GivenCounts(dataset, {str(name): own for name, own in given.items()})
    )


@dataclass(frozen=True)
class _GivenCounts:
    dataset: Dataset
    counts: dict[str, Any]

    def __call__(self, child: int, parents: tuple[int, ...]) -> Floats:
        columns = self.dataset.all_columns
        name = columns[child].name
        shape = math.prod(len(columns[p].levels) for p in parents), len(columns[child].levels)
        try:
            counts = np.broadcast_to(np.asarray(self.counts[name], float), shape)
        except (KeyError, TypeError, ValueError):
            counts = np.full(shape, np.nan)
        if not (np.isfinite(counts) & (counts >= 0)).all():
            raise InputError(
                f"The prior needs pseudo-counts of 0 or more for {name!r}: one number, or "
                f"{shape[0]} rows of {shape[1]}."
            )
        return counts

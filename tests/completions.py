"""Small tables with gaps, and their posteriors by a sum over every completion."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np

from ordermcmc.core.arrays import pack_parents
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from tests.naive import dag_features, dag_posterior

GRID = np.linspace(-6, 6, 25)


def small_table(kinds, holes, rows=12, seed=0, covariates=0):
    """A noisy chain. A kind is "n" for numbers, "c" for categories or "o" for ordered levels.

    `holes` are (column, row).
    """
    rng = np.random.default_rng(seed)
    columns, signal = [], rng.normal(size=rows)
    for place, kind in enumerate(kinds):
        signal = 0.8 * signal + 0.6 * rng.normal(size=rows)
        missing = [row for column, row in holes if column == place]
        if kind == "n":
            values = 10 + 3 * signal
            values[missing] = np.nan
            columns.append(Column(f"x{place}", "continuous", values))
        else:
            levels = "abc" if kind == "o" or place % 2 else "ab"
            values = (signal.argsort().argsort() * len(levels) // rows).astype(np.int16)
            values[missing] = -1
            name = "ordinal" if kind == "o" else "categorical"
            columns.append(Column(f"x{place}", name, values, tuple(levels)))
    split = len(columns) - covariates
    return Dataset(tuple(columns[:split]), tuple(columns[split:]))


def every_completion(model):
    """Yield the fills, the completed model, and the log probability of the unexplained cells.

    A number runs over an even grid, which integrates a smooth density very closely.
    """
    gaps = Gaps(model.dataset)
    holes = list(
        zip(np.repeat(range(len(gaps.columns)), np.diff(gaps.start)), gaps.rows, strict=True)
    )
    choices = []
    for place, _ in holes:
        column = gaps.columns[place]
        grid = np.nanmean(column.values) + np.nanstd(column.values) * GRID
        choices.append(range(len(column.levels)) if column.levels else grid)
    for fills in map(np.array, product(*choices)):
        background = sum(
            gaps.backgrounds[place].log_density(fill)
            for fill, (place, row) in zip(fills, holes, strict=True)
            if gaps.is_outside[place, row]
        )
        yield fills, model.with_data(gaps.completed(fills)), background


def exact_features(model, weighting):
    n = len(model.dataset.columns)
    sets = [own for size in range(n) for own in combinations(range(n), size)]
    families = [(child, own) for child in range(n) for own in sets if child not in own]
    children, parents = np.array([f[0] for f in families]), pack_parents([f[1] for f in families])
    flat = FamilyTable.from_sets([{own: 0.0 for own in sets if j not in own} for j in range(n)])
    dags = dag_posterior(flat, weighting)
    rows = np.array([[families.index(family) for family in enumerate(dag)] for dag in dags])
    log_weight = np.log(list(dags.values())) + np.logaddexp.reduce(
        [
            completed.log_weight(children, parents)[rows].sum(axis=1) + background
            for _, completed, background in every_completion(model)
        ]
    )
    shares = np.exp(log_weight - np.logaddexp.reduce(log_weight))
    return {
        name: np.tensordot(shares, [dag_features(dag)[name] for dag in dags], axes=1)
        for name in ("edge", "markov")
    }


def with_roles(dataset, weights=None, set_rows=None):
    """With row weights, or with the first variable set from outside in some rows."""
    intervened = None
    if set_rows is not None:
        intervened = np.zeros((len(dataset.columns), dataset.rows), bool)
        intervened[0, set_rows] = True
    weights = None if weights is None else np.array(weights, float)
    return replace(dataset, weights=weights, intervened=intervened)

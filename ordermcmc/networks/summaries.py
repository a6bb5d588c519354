"""A family's parameters as labelled tables."""

import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv, gammainccinv, poch, stdtrit

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.errors import InputError, TooLargeError
from ordermcmc.data.dataset import Column
from ordermcmc.models.dirichlet.table import DirichletTable, Table
from ordermcmc.models.gaussian.posterior import Regression
from ordermcmc.models.gaussian.terms import Number, Term, places
from ordermcmc.models.interface import Conditional, Levels
from ordermcmc.networks.predictor import tails_of

MOST_ENTRIES = 10**7


def is_discrete(columns: Sequence[Column], local: Conditional) -> bool:
    return not any(columns[member].is_continuous for member in (local.child, *local.parents))


def probability_table(columns: Sequence[Column], local: Conditional) -> pd.DataFrame:
    column = columns[local.child]
    if not is_discrete(columns, local):
        raise InputError(
            f"{column.name!r} has no probability table, since it or a parent is continuous. "
            "Use `parameters`, or read the table with `bins`."
        )
    if isinstance(local, Table):
        probabilities = local.probabilities[_every_configuration(columns, local)]
    else:
        logs = cast("Levels", local).log_probabilities(every_combination(columns, local))
        probabilities = np.exp(logs)
    index = combinations_of(columns, local.parents) if local.parents else None
    return pd.DataFrame(probabilities, index, pd.Index(column.levels, name=column.label))


def parameter_table(columns: Sequence[Column], local: Conditional, interval: float) -> pd.DataFrame:
    tails = tails_of(interval)
    if isinstance(local, Table):
        return _dirichlet(columns, local, tails)
    if isinstance(local, Regression):
        return _regression(columns, local, tails)
    raise InputError(f"{columns[local.child].name!r} was set, so it has no parameters.")


def widened(table: pd.DataFrame, means: Floats, interval: float, is_share: bool) -> pd.DataFrame:
    """Add the spread of the `means`, by [completion, parameter], to the intervals (Rubin 1987)."""
    count, centre = len(means), table["mean"]
    between = stdtrit(count - 1, tails_of(interval)[1]) * means.std(axis=0, ddof=1)
    reach = np.hypot(
        table[["lower", "upper"]].sub(centre, axis=0).T, between * (1 + 1 / count) ** 0.5
    ).T
    limits = (0, 1) if is_share else (None, None)
    return table.assign(
        lower=(centre - reach["lower"]).clip(*limits), upper=(centre + reach["upper"]).clip(*limits)
    )


def _dirichlet(columns: Sequence[Column], table: Table, tails: tuple[float, float]) -> pd.DataFrame:
    """Each probability's marginal posterior is a beta distribution, or a mixture of them."""
    cell = _every_configuration(columns, table)
    parts = {"mean": table.probabilities[cell]}
    if isinstance(table, DirichletTable):
        counts = table.counts[cell]
        shares = np.broadcast_to(table.shares, table.counts.shape)[cell]
        own = counts + table.strengths.values[:, None, None] * shares
        rest = own.sum(axis=2, keepdims=True) - own
        for name, tail in zip(("lower", "upper"), tails, strict=True):
            parts[name] = mixture_quantile(
                lambda value: np.tensordot(table.strengths.weights, betainc(own, rest, value), 1),
                betaincinv(own, rest, tail),
                tail,
            )
        with np.errstate(invalid="ignore"):
            parts["mle"] = counts / counts.sum(axis=1, keepdims=True)
        parts |= {"count": counts, "alpha": _one_dirichlet(own, table.strengths.weights)}
    index = combinations_of(columns, (*table.parents, table.child))
    return pd.DataFrame({name: part.ravel() for name, part in parts.items()}, index)


def mixture_quantile(below: Callable[[Floats], Floats], of_parts: Floats, share: float) -> Floats:
    """Given the mixture's distribution function, and its parts' quantiles along the first axis."""
    low, high = of_parts.min(axis=0), of_parts.max(axis=0)
    for _ in range(40 if len(of_parts) > 1 else 0):
        is_below = below(middle := (low + high) / 2) < share
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return (low + high) / 2


def _one_dirichlet(parameters: Floats, weights: Floats) -> Floats:
    """The Dirichlet with the mean and the total variance of a mixture along the first axis."""
    if len(weights) == 1:
        return parameters[0]
    totals = parameters.sum(axis=2, keepdims=True)
    mean = np.tensordot(weights, parameters / totals, 1)
    square = np.tensordot(weights, parameters * (parameters + 1) / totals / (totals + 1), 1)
    binomial, variance = ((part - mean**2).sum(axis=1, keepdims=True) for part in (mean, square))
    return mean * (binomial / variance - 1)


def _regression(
    columns: Sequence[Column], fit: Regression, tails: tuple[float, float]
) -> pd.DataFrame:
    """Each coefficient's posterior is a t, and that of the noise's variance an inverse gamma."""
    names, to_units = _coefficients(columns, fit.terms)
    scale, half = fit.response.scale, fit.freedom / 2

    def in_units(coefficients: Floats, sd: float) -> Floats:
        values = np.append(to_units @ coefficients, sd) * scale
        values[0] += fit.response.centre
        return values

    squares = fit.variance * half
    parts = {"mean": in_units(fit.mean, np.sqrt(squares) * poch(half, -0.5))}
    if fit.root.any():
        errors = scale * np.sqrt(fit.variance) * np.hypot.reduce(to_units @ fit.root, axis=1)
        for name, tail in zip(("lower", "upper"), tails, strict=True):
            sd = scale * np.sqrt(squares / gammainccinv(half, tail))
            parts[name] = np.append(parts["mean"][:-1] + stdtrit(2 * half, tail) * errors, sd)
    if (moments := fit.moments) is not None:
        best = np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1])[0].astype(float)
        residual = max(moments[-1, -1] - best @ moments[:-1, -1], 0)
        parts["mle"] = in_units(best, np.sqrt(residual / moments[0, 0]))
    return pd.DataFrame(parts, [*names, "(sd)"])


def _coefficients(columns: Sequence[Column], terms: Sequence[Term]) -> tuple[list[object], Floats]:
    """Names, and the matrix that takes the features' coefficients to the columns' own units.

    A level's coefficient is its difference from the first level.
    """
    unit = np.eye(1 + sum(term.width for term in terms))
    names: list[object] = ["(intercept)"]
    rows = [unit[0].copy()]
    for term, place in zip(terms, places(terms), strict=True):
        column, own = columns[term.variable], unit[place]
        if isinstance(term, Number):
            names.append(column.label)
            rows.append(own[0] / term.scale)
            rows[0] -= own[0] * term.centre / term.scale
        else:
            names += [f"{column.name}={level}" for level in column.levels[1:]]
            rows += list(own[1:] - own[0])
            rows[0] += own[0]
    return names, np.array(rows)


def _every_configuration(columns: Sequence[Column], table: Table) -> Ints:
    return table.configurations.of(every_combination(columns, table))


def every_combination(columns: Sequence[Column], local: Conditional) -> dict[int, Ints]:
    """The levels of a discrete family's parents, with the last changing fastest."""
    levels = [len(columns[parent].levels) for parent in local.parents]
    entries = math.prod(levels) * len(columns[local.child].levels)
    if entries > MOST_ENTRIES:
        raise TooLargeError(
            f"The table of {columns[local.child].name!r} has {entries:,} entries, too many to "
            "list. Give it fewer parents."
        )
    codes = np.indices(levels, np.int16).reshape(len(levels), math.prod(levels))
    return dict(zip(local.parents, codes, strict=True))


def combinations_of(columns: Sequence[Column], variables: Sequence[int]) -> pd.Index:
    members = [columns[variable] for variable in variables]
    index = pd.MultiIndex.from_product(
        [c.levels for c in members], names=[c.label for c in members]
    )
    return index if len(members) > 1 else index.get_level_values(0)

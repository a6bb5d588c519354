"""Variable elimination for many rows at once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats


class Factor(NamedTuple):
    """`table` has an axis for each variable of `scope`, then one for rows and one for draws."""

    scope: tuple[int, ...]
    table: Floats


def log_sum_product(
    log_factors: Iterable[Factor], order: Sequence[int], keep: Sequence[int]
) -> Floats:
    """The log of the factors' product, summed over `order`, by [*keep, row, draw].

    Every factor is scaled to a largest entry of 1 in each row, so nothing underflows.
    """
    log_scale, factors = np.zeros((1, 1)), []
    for scope, logs in log_factors:
        peak = logs.max(axis=tuple(range(len(scope))))
        peak = np.where(peak > -np.inf, peak, 0)
        log_scale = log_scale + peak
        factors.append(Factor(scope, np.exp(logs - peak)))
    for variable in order:
        held = [factor for factor in factors if variable in factor.scope]
        factors = [factor for factor in factors if variable not in factor.scope]
        rest = sorted({member for factor in held for member in factor.scope} - {variable})
        *small, large = sorted(held, key=lambda factor: factor.table.size)
        product, log_peaks = _product(small, (variable, *rest))
        table = np.einsum("v...,v...->...", product, _aligned(large, (variable, *rest)))
        table, log_peak = _scaled(table)
        log_scale = log_scale + log_peaks + log_peak
        factors.append(Factor(tuple(rest), table))
    with np.errstate(divide="ignore"):
        return sum((np.log(_aligned(factor, keep)) for factor in factors), log_scale)


def _product(factors: list[Factor], scope: Sequence[int]) -> tuple[Floats, Floats]:
    product, log_scale = np.ones(1), np.zeros((1, 1))
    for count, factor in enumerate(factors, 1):
        product = product * _aligned(factor, scope)
        if count % 16 == 0:  # A parent of very many children.
            product, log_peak = _scaled(product)
            log_scale = log_scale + log_peak
    return product, log_scale


def _scaled(table: Floats) -> tuple[Floats, Floats]:
    peak = table.max(axis=tuple(range(table.ndim - 2)))
    peak = np.where(peak > 0, peak, 1)
    return table / peak, np.log(peak)


def _aligned(factor: Factor, scope: Sequence[int]) -> Floats:
    axes = [factor.scope.index(variable) for variable in scope if variable in factor.scope]
    places = tuple(slice(None) if variable in factor.scope else None for variable in scope)
    return factor.table.transpose(*axes, -2, -1)[places]

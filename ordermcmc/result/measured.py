"""A run with hidden causes, as seen from its measured columns. Those come first."""

import re
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Parents
from ordermcmc.inference.estimates import Estimates, Feature


def measured_feature(feature: Feature, count: int) -> Feature:
    return Feature(*(own[:count, :count].copy() for own in feature))


def measured_estimates(estimates: Estimates, count: int) -> Estimates:
    """The evidence goes, since it is that of a table with drawn columns."""
    draws, orders, best = estimates.draws, estimates.draws.orders, estimates.best_dag
    if orders is not None:
        orders = orders[orders < count].reshape(*orders.shape[:2], count)
    return replace(
        estimates,
        features={name: measured_feature(own, count) for name, own in estimates.features.items()},
        draws=replace(draws, dags=_measured(draws.dags, count), orders=orders),
        traces={
            name: own
            for name, own in estimates.traces.items()
            if all(int(number) < count for number in re.findall(r"\d+", name))
        },
        log_evidence=None,
        best_dag=None if best is None else _measured(best, count),
    )


def _measured(dags: Parents, count: int) -> Parents:
    """Parents ascend, so the hidden ones stand just before the padding."""
    own = dags[..., :count, :]
    return np.where(own < count, own, np.int16(NO_PARENT))

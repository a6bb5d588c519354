"""Multipliers of edges' prior odds, as a matrix."""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Dataset, tidy
from ordermcmc.options.model import ModelOptions


def edge_log_odds(dataset: Dataset, options: ModelOptions) -> tuple[Floats, tuple[str, ...]]:
    """Log multipliers by [source, target], and a warning about names that match no variable."""
    numbers = {name: number for number, name in enumerate(dataset.names)}
    given = [(tidy(source), tidy(target), odds) for source, target, odds in options.edge_odds or ()]
    odds = np.full((len(numbers), len(numbers)), np.nan)
    for source, target, multiplier in given:
        if source in numbers and target in numbers:
            odds[numbers[source], numbers[target]] = multiplier
    unmatched = sorted({name for edge in given for name in edge[:2]} - set(numbers))
    names = listed(unmatched)
    if given and np.isnan(odds).all():
        raise InputError(
            f"None of the edge odds joins two variables of the table. Check these names: {names}."
        )
    if options.symmetric_odds:
        odds = _mirrored(dataset, odds)
    with np.errstate(divide="ignore"):
        log_odds = np.log(np.nan_to_num(odds, nan=1.0))
    warning = f"Edge odds were ignored for names that match no variable: {names}."
    return log_odds, (warning,) if unmatched else ()


def _mirrored(dataset: Dataset, odds: Floats) -> Floats:
    """A multiplier of 1 says nothing, so half a matrix may be filled in and the rest left at 1."""
    stated = np.where(odds == 1, np.nan, odds)
    for source, target in np.argwhere(stated > stated.T):
        first, second = dataset.names[source], dataset.names[target]
        raise InputError(
            f"{first} → {second} and {second} → {first} are given different odds. "
            "Keep one of them, or leave out `symmetric_odds`."
        )
    return np.fmax(stated, stated.T)

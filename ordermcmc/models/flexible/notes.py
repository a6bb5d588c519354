"""What the owner of a table should know of how the `mixed` model took it."""

import numpy as np

from ordermcmc.core.arrays import Bools
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.gaussian.collinear import collinearity_warnings
from ordermcmc.models.gaussian.terms import Number

MOST_SHOWN = 5


def notes_on(dataset: Dataset, is_outlier: Bools) -> tuple[str, ...]:
    measurements = [
        c for c in (*dataset.covariates[len(dataset.lagged) :], *dataset.columns) if c.is_continuous
    ]
    weights = dataset.row_weights()
    numbers = np.array(
        [Number.standardised(0, c, weights).numbers([c.values]) for c in measurements]
    )
    collinear = collinearity_warnings(measurements, numbers)
    return (*_outliers(dataset, is_outlier), *collinear, *_never_together(dataset))


def _outliers(dataset: Dataset, is_outlier: Bools) -> tuple[str, ...]:
    columns = dataset.all_columns
    cells = [
        f"{columns[column].in_original_units(columns[column].values[row]):g} in "
        f"{columns[column].name!r}{f' (data row {row + 1})' * (dataset.rows == dataset.rows_read)}"
        for column, row in np.argwhere(is_outlier)
        if not columns[column].past[1]
    ]
    return (
        "These values lie far from the rest of their columns, and nothing in their rows accounts "
        f"for them, so they were treated as missing: {_first(cells)}. Check them for errors.",
    ) * bool(cells)


def _never_together(dataset: Dataset) -> tuple[str, ...]:
    gappy = [column for column in dataset.columns if column.gaps.any()]
    seen = np.array([~column.gaps for column in gappy], float).reshape(len(gappy), dataset.rows)
    apart = np.argwhere(np.triu(seen @ seen.T == 0, 1))
    pairs = [f"{gappy[a].name!r} and {gappy[b].name!r}" for a, b in apart]
    return (
        f"No row has values for both {_first(pairs)}. The data say little of a link between them.",
    ) * bool(pairs)


def _first(items: list[str]) -> str:
    more = f"; and {len(items) - MOST_SHOWN} more" if len(items) > MOST_SHOWN else ""
    return "; ".join(items[:MOST_SHOWN]) + more

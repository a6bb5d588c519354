"""Joining tables that are encoded alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import Ints
from ordermcmc.data.dataset import Dataset, joined


def with_gaps_from(dataset: Dataset, completed: Dataset) -> Dataset:
    """The dataset with its missing cells, and no others, taken from a completion of it."""
    columns = tuple(
        replace(own, values=np.where(own.gaps, other.values, own.values))
        for own, other in zip(dataset.all_columns, completed.all_columns, strict=True)
    )
    variables = len(dataset.columns)
    return replace(dataset, columns=columns[:variables], covariates=columns[variables:])


def _subjects(parts: Sequence[Dataset]) -> Ints | None:
    known = [part.subjects for part in parts if part.subjects is not None]
    return np.concatenate(known) if len(known) == len(parts) else None


def stacked(parts: Sequence[Dataset], share: float = 1.0) -> Dataset:
    """The rows of tables that are encoded alike, each row counting `share` times as much."""
    first, variables = parts[0], len(parts[0].columns)
    columns = tuple(
        joined(same) for same in zip(*(part.all_columns for part in parts), strict=True)
    )
    intervened = [
        np.zeros((variables, part.rows), bool) if part.intervened is None else part.intervened
        for part in parts
    ]
    return replace(
        first,
        columns=columns[:variables],
        covariates=columns[variables:],
        weights=share * np.concatenate([part.row_weights() for part in parts]),
        intervened=np.hstack(intervened),
        subjects=_subjects(parts),
    )

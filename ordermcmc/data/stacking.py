"""Joining tables that are encoded alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ordermcmc.data.dataset import Dataset, joined


def with_gaps_from(dataset: Dataset, completed: Dataset) -> Dataset:
    """The dataset with its missing cells, and no others, from the first rows of a completion."""
    return dataset.with_columns(
        replace(own, values=np.where(own.gaps, other.values[: dataset.rows], own.values))
        for own, other in zip(dataset.all_columns, completed.all_columns, strict=True)
    )


def _if_all_have(parts: Sequence[Dataset], name: str) -> Any:
    arrays = [getattr(part, name) for part in parts]
    return None if any(own is None for own in arrays) else np.hstack(arrays)


def stacked(parts: Sequence[Dataset], share: float = 1.0) -> Dataset:
    """The rows of tables that are encoded alike, each row counting `share` times as much."""
    variables = len(parts[0].columns)
    intervened = [
        np.zeros((variables, part.rows), bool) if part.intervened is None else part.intervened
        for part in parts
    ]
    return parts[0].with_columns(
        map(joined, zip(*(part.all_columns for part in parts), strict=True)),
        weights=share * np.concatenate([part.row_weights() for part in parts]),
        intervened=np.hstack(intervened),
        subject_labels=parts[-1].subject_labels,
        **{name: _if_all_have(parts, name) for name in ("subjects", "stamps", "steps")},
    )

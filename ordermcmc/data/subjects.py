"""Columns that belong to a subject, though a few cells slip or only one row holds the answer."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Bools, Ints
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.data.transforms import keep_rows

FEW_SUBJECTS, SHARE_OF_SLIPS = 3, 0.01
STEADY_A_SLIP = 5
LEAST_SD_OF_AGES = 4.0


def with_subjects_settled(dataset: Dataset, subjects: Ints, labels: tuple[str, ...]) -> Dataset:
    """Each such column with one value in all of a subject's rows. A warning says what changed."""
    columns, warnings = [], list(dataset.warnings)
    for column in dataset.all_columns:
        donors = _donors(column, subjects)
        is_seen, rows = ~column.gaps, np.arange(len(subjects))
        differs = is_seen & (column.values != column.values[donors])
        is_filled = ~is_seen & (donors >= 0)
        if differs.any() and _are_slips(column, subjects, donors, differs):
            count, first = len(np.unique(subjects[differs])), labels[subjects[differs.argmax()]]
            more = f" and {count - 1:,} more" * (count > 1)
            warnings.append(
                f"The column {column.name!r} belongs to the subject, but changes within {first!r}"
                f"{more}. Each subject's commonest value was taken for all its rows."
            )
            column = column.take(np.where(differs, donors, rows))
            column = keep_rows(column, rows >= 0, False)  # A mistyped label is no level.
        elif not differs.any() and _is_given_once(is_seen, is_filled, subjects):
            warnings.append(
                f"The column {column.name!r} is given once for each subject, and was taken for "
                "all its rows."
            )
            column = column.take(np.where(is_filled, donors, rows))
        columns.append(column)
    gaps = {column.name: count for column in columns if (count := int(column.gaps.sum()))}
    return replace(dataset.with_columns(columns), missing_cells=gaps, warnings=tuple(warnings))


def _is_given_once(is_seen: Bools, is_filled: Bools, subjects: Ints) -> bool:
    """Other gaps are left to be imputed."""
    seen = is_seen.sum()
    return bool(is_filled.sum() >= seen / 2 and seen < 1.1 * len(np.unique(subjects[is_seen])))


def _donors(column: Column, subjects: Ints) -> Ints:
    """For each row, one that holds its subject's commonest value, or the lowest of these; or -1."""
    cells = pd.DataFrame({"subject": subjects, "value": column.values}).reset_index()[~column.gaps]
    counts = cells.groupby(["subject", "value"])["index"].agg(["first", "size"])
    modes = counts.sort_values("size", ascending=False, kind="stable").groupby("subject").first()
    return modes["first"].reindex(subjects, fill_value=-1).to_numpy(int)


def _are_slips(column: Column, subjects: Ints, donors: Ints, differs: Bools) -> bool:
    """Whether changes are too rare or too small to be real, beside differences between subjects.

    A real switch lasts, so past a few subjects each slip must be one cell among several.
    """
    seen, slips = (np.bincount(subjects, own) for own in (~column.gaps, differs))
    usual = column.values[donors[np.unique(subjects, return_index=True)[1]]][seen > 1]
    count = np.count_nonzero(slips)
    if len(usual) - np.unique(usual, return_counts=True)[1].max() < min(
        STEADY_A_SLIP * count, len(usual) / 2
    ):
        return False
    if column.is_continuous and usual.std() > LEAST_SD_OF_AGES and not (usual % 1).any():
        steps = (column.values - column.values[donors])[differs]
        drift = np.abs(np.bincount(subjects[differs], steps * (abs(steps) == 1), len(slips)))
        slips[drift == slips] = 0  # Birthdays.
        if not (count := np.count_nonzero(slips)):
            return True
    are_lone = slips.max() == 1 and seen[slips > 0].min() > 2
    is_rare = count <= max(1, SHARE_OF_SLIPS * seen[seen > 1].sum()) and count <= len(usual) / 5
    return bool(is_rare and (count <= FEW_SUBJECTS or are_lone))

"""Start–stop rows, in which one subject's follow-up is cut into spells."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Bools
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column
from ordermcmc.data.reading.columns.fields import Field

FEWEST_CONTINUED = 5


def last_spells(time: Column, entry: Field, others: list[Field]) -> Bools:
    """The rows that no other continues. Each then stands for its subject's whole follow-up.

    A row continues one that was censored at its entry, and is like it in all `others`.
    """
    entry.check_numbers("Give each row's start as a number.")
    starts = entry.values()
    if (is_wrong := ~(starts <= time.values) & (starts != 0)).any():
        raise InputError(
            f"In {entry.grid.place(int(is_wrong.argmax()))}, {entry.name!r} is not a time before "
            f"{time.name!r}. Give each row a start that precedes its end."
        )
    alike = pd.DataFrame({place: own.row_labels() for place, own in enumerate(others)})
    group = alike.groupby(list(alike)).ngroup().to_numpy() if others else np.zeros(len(starts))
    is_cut, is_later = time.sides > 0, starts != 0
    ends, begins = (
        _keys(group[is_cut], time.values[is_cut]),
        _keys(group[is_later], starts[is_later]),
    )
    if not (has_earlier := begins.isin(ends)).all():
        place = entry.grid.place(int(np.flatnonzero(is_later)[has_earlier.argmin()]))
        raise InputError(
            f"In {place}, follow-up begins after time 0, and continues no row with the same other "
            "cells. Delayed entry and covariates that change over follow-up are not modelled. "
            "Count time from entry, in one row for each subject, with the covariates as they were "
            "then."
        )
    is_last = np.ones(len(starts), bool)
    is_last[np.flatnonzero(is_cut)[ends.isin(begins)]] = False
    return is_last


def _keys(group: np.ndarray, times: np.ndarray) -> pd.MultiIndex:
    """Equal rows are numbered, so that each continues just one other."""
    keys = pd.DataFrame({"group": group, "time": times})
    return pd.MultiIndex.from_frame(keys.assign(copy=keys.groupby(["group", "time"]).cumcount()))


def refuse_unnamed_spells(time: Column, fields: Mapping[str, Field]) -> None:
    """They show by a column that begins each row where the same subject's last one was censored.

    Read as whole lifetimes, they would count each subject's early time several times over.
    """
    is_cut = time.sides > 0
    for start in (own for own in fields.values() if own.name != time.name and not own.words.any()):
        is_later = (starts := start.values()) > 0
        if is_later.sum() < FEWEST_CONTINUED or (starts[is_later] > time.values[is_later]).any():
            continue
        if not np.isin(starts[is_later], time.values[is_cut]).all():
            continue
        for subject in (own for own in fields.values() if own.name not in (start.name, time.name)):
            labels = subject.row_labels()
            ends = set(zip(labels[is_cut], time.values[is_cut], strict=True))
            begins = list(zip(labels[is_later], starts[is_later], strict=True))
            if len(set(begins)) == len(begins) and set(begins) <= ends:
                raise InputError(
                    f"Rows begin, in {start.name!r}, where an earlier row of the same "
                    f"{subject.name!r} ended, so these are start–stop rows. Each {time.name!r} "
                    f"would be read as a whole lifetime. Add `entry={start.name!r}`."
                )

"""Start–stop rows, in which one subject's follow-up is cut into spells."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column
from ordermcmc.data.reading.columns.fields import Field

FEWEST_CONTINUED = 5


def joined_spells(time: Column, entry: Field, others: list[Field]) -> tuple[Bools, Floats]:
    """The rows that no other continues, and for each the entry of the first row that it continues.

    A row continues one that was censored at its entry, and is like it in all `others`.
    """
    entry.check_numbers("Give each row's start as a number.")
    starts = entry.values()
    if (is_wrong := ~(starts >= 0) | (starts > time.values)).any():
        raise InputError(
            f"In {entry.grid.place(int(is_wrong.argmax()))}, {entry.name!r} is not a time from 0 "
            f"to {time.name!r}. Give each row a start that precedes its end."
        )
    alike = pd.DataFrame({place: own.row_labels() for place, own in enumerate(others)})
    group = alike.groupby(list(alike)).ngroup().to_numpy() if others else np.zeros(len(starts))
    cut = np.flatnonzero((time.sides > 0) & (starts < time.values))
    earlier = _keys(group[cut], time.values[cut]).get_indexer(_keys(group, starts))
    first, is_last = np.arange(len(starts)), np.ones(len(starts), bool)
    first[earlier >= 0] = continued = cut[earlier[earlier >= 0]]
    is_last[continued] = False
    while (first != first[first]).any():
        first = first[first]
    return is_last, starts[first[is_last]]


def _keys(group: np.ndarray, times: np.ndarray) -> pd.MultiIndex:
    """Equal rows are numbered, so that each continues just one other."""
    keys = pd.DataFrame({"group": group, "time": times})
    return pd.MultiIndex.from_frame(keys.assign(copy=keys.groupby(["group", "time"]).cumcount()))


def refuse_changing_spells(time: Column, subjects: Ints, cluster: str) -> None:
    """An event ends a subject's last spell, so within subjects any trend would seem to cause it."""
    assert time.spells is not None
    rows = np.lexsort((time.spells[0], subjects))
    is_same = np.diff(subjects[rows]) == 0
    waits = (time.spells[0, rows[1:]] - time.spells[1, rows[:-1]])[is_same]
    if not (waits < 0).any() and (time.sides[rows[:-1]][is_same] > 0).any():
        raise InputError(
            f"Some columns change between the start–stop rows of one {cluster!r}, which the links "
            "cannot allow for. Keep each subject's first values throughout. Or add "
            f"`ignore={cluster!r}`: effects on {time.name!r} are then sound, but links among the "
            "other columns count each subject several times."
        )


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

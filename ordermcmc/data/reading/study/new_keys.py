"""Where new rows stand among a table's subjects and times, and what the table tells of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import MISSING_CODE, Column, Dataset, joined
from ordermcmc.data.panel import NO_ROW, Clock, longest_step, steps_of
from ordermcmc.data.reading.columns.dates import date_readings
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.kinds import place_among
from ordermcmc.data.reading.study.keys import subject_names


def subjects_like(
    dataset: Dataset, fields: Mapping[str, Field], rows: int
) -> tuple[Ints, tuple[str, ...]]:
    """Codes and labels, in which new subjects follow the table's. Rows with no id are one."""
    if dataset.subjects is None:
        return np.zeros(rows, int), ()
    seen = dataset.subject_labels or ("",) * (dataset.subjects.max() + 1)
    field, group = (fields.get(name or "") for name in (dataset.cluster, dataset.cluster_within))
    names = subject_names(field, group) if field else [""] * rows
    labels, codes = np.unique(names, return_inverse=True)
    places = np.array(list(map(place_among(seen), labels)))
    is_new = (places == MISSING_CODE) | (labels == "")
    places[is_new] = len(seen) + np.arange(is_new.sum())
    return places[codes], (*seen, *labels[is_new].tolist())


def with_traits(dataset: Dataset, subjects: Ints, read: dict[str, Column]) -> dict[str, Column]:
    """A known subject's gap in a column that is constant within subjects is the table's cell."""
    if dataset.subjects is None:
        return read
    read, clusters = dict(read), Clusters(dataset.subjects)
    for model in dataset.all_columns:
        if model.name not in dataset.time and not model.past[1] and clusters.is_constant(model):
            donors = np.full(max(subjects.max(), dataset.subjects.max()) + 1, NO_ROW)
            donors[dataset.subjects[~model.gaps]] = np.flatnonzero(~model.gaps)
            own = read.get(model.name) or model.all_gaps(len(subjects))
            if (is_filled := own.gaps & (donors[subjects] != NO_ROW)).any():
                rows = np.where(
                    is_filled, donors[subjects], dataset.rows + np.arange(len(subjects))
                )
                read[model.name] = joined([model, own]).take(rows)
    return read


def in_time_like(
    dataset: Dataset,
    subjects: Ints,
    fields: Mapping[str, Field],
    read: Mapping[str, Column],
    form: str | None,
) -> dict[str, Column]:
    """The trend, the seasons and the lagged columns. A row's past is a new row or the table's."""
    models, count = {column.name: column for column in dataset.all_columns}, len(subjects)
    trend = models.get(dataset.time[0])
    if trend is None or dataset.stamps is None:
        return {}
    stamps = [
        _stamps(fields[name], name in dataset.dates, own, form)
        if name in fields
        else np.full(count, np.nan)
        for name, own in zip(dataset.time, dataset.stamps, strict=True)
    ]
    clock = Clock(dataset.time, np.hstack([dataset.stamps, stamps]), dataset.dates)
    last = trend.values.argmax()
    theirs = np.zeros(dataset.rows, int) if dataset.subjects is None else dataset.subjects
    times = clock.times + trend.values[last] - clock.times[last]
    times, before = _placed(clock, times, np.append(theirs, subjects), dataset.rows)
    if len(dataset.time) == 1:  # A date that was not given has its weekday too.
        stamps = [times + dataset.stamps[0, last] - trend.values[last]]

    found = {trend.name: trend.with_values(times)}
    clock = Clock(dataset.time, np.array(stamps), dataset.dates)
    seasons = {name: [f"{own:g}" for own in values] for name, values in clock.seasons.items()}
    for name, labels in [*seasons.items(), clock.occasions]:
        if season := models.get(name):
            found[name] = at_levels(season, labels)
    nearer: dict[str, list[Column]] = {}
    for model in (own for own in models.values() if own.past[1]):
        now = models.get(name := model.past[0], model)
        parts = nearer.get(name) or [now, read.get(name) or now.all_gaps(count)]
        past = joined([*parts, model.all_gaps(1)]).take(before)
        found[model.name] = model.with_values(past.values, past.sides)
        nearer[name] = [model, read.get(model.name) or found[model.name]]
    return found


def at_levels(model: Column, labels: Any) -> Column:
    """A season or a group that the table does not have is a gap."""
    return model.with_values(pd.Index(model.levels).get_indexer(labels).astype(np.int16))


def _stamps(field: Field, is_date: bool, seen: Floats, form: str | None) -> Floats:
    """A few dates may not show whether the day comes first. Those nearest to the table's win."""
    if not is_date:
        field.check_numbers("A time must be a number, as in the table.")
        return field.values()
    labels = field.row_labels()
    days = min(
        date_readings(labels, form).values(),
        key=lambda own: (np.isnan(own).sum(), np.nansum(abs(own - seen.max()))),
    )
    if (is_unread := np.isnan(days) & (labels != "")).any():
        entries = np.arange(len(field.gaps)) == field.cells.codes[is_unread.argmax()]
        raise InputError(f"{field.first(entries)}, which is not a date. Correct it.")
    return days


def _placed(clock: Clock, times: Floats, subjects: Ints, old: int) -> tuple[Floats, Ints]:
    """For the rows after the `old` ones: each one's time, and the row that is one step earlier.

    A row without a time follows its subject's row above it, or else that subject's last old one.
    """
    steps, known_steps = steps_of(times[:old], subjects[:old])
    steps = steps if len(steps) else np.diff(np.unique(times[:old]))
    rows = pd.DataFrame({"time": times, "subject": subjects, "row": np.arange(len(times))})
    rows = rows.take(np.append(times[:old].argsort(), np.arange(old, len(times))))
    since = rows.groupby(["subject", rows.time.notna().groupby(rows.subject).cumsum()]).cumcount()
    known = rows.groupby("subject").time.ffill().fillna(times[:old].max())
    rows = rows.assign(time=known + since * np.median(steps)).sort_values("time", kind="stable")
    pairs = pd.merge_asof(
        rows[rows.row >= old],
        rows.assign(then=rows.time, time=rows.time + steps.min() / 100),  # Strictly earlier.
        on="time",
        by="subject",
    ).sort_values("row_x")
    before = pairs.row_y.fillna(NO_ROW).to_numpy(int)
    lengths = clock.lengths(*np.hstack([known_steps, [before, pairs.row_x]]))
    usual, own = np.split(lengths, [known_steps.shape[1]])
    own = np.where(np.isnan(own), pairs.time - pairs.then, own)
    return pairs.time.to_numpy(), np.where(
        own < longest_step(usual if len(usual) else steps), before, NO_ROW
    )

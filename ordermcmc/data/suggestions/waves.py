"""Columns that repeat a measurement at several times, such as `pain_t1` and `pain_t2`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ordermcmc.data.dataset import Column
from ordermcmc.data.panel import rank_scores
from ordermcmc.data.suggestions.words import words_of

Series = dict[float, Column]
"""One measurement's columns, by their time."""

_BASELINE = -np.inf
_PHASES = {
    **dict.fromkeys(["baseline", "base", "bl", "pre", "before"], _BASELINE),
    **dict.fromkeys(["post", "after"], 1.0),
    **dict.fromkeys(["followup", "fu"], 2.0),
}
_COUNTERS = "t|time|w|wave|visit|v|fu|followup"
_DAYS = {"days?": 1.0, "weeks?|wks?": 7.0, "months?|mos?": 30.4, "years?|yrs?": 365.0}
_NUMBERED_THINGS = re.compile(
    r"(.* )?(items?|q|question|var|v|col|column|feature|f|factor|pc|dim|comp|component|rater|judge|"
    "sensor|channel|ch|gene|snp|parent|child|twin|player|team|rep|replicate|option|choice|site)"
)
_MOST_BARE_WAVES = 6
_LEAST_STABILITY, _LEAST_DECAY = 0.15, 0.03


def waves_of(columns: Sequence[Column], *, rows_repeat: bool) -> list[list[str]]:
    """The columns of each wave, earliest first. Where rows repeat, bare numbers count items."""
    by_scale: dict[str, dict[str, Series]] = defaultdict(lambda: defaultdict(dict))
    for column in columns:
        readings = [own for text in (column.name, column.description) for own in _readings(text)]
        if readings:
            scale, stem, time = min(readings, key=lambda reading: reading[0] == "bare")
            for own in ("phase", "counter", "days") if time == _BASELINE else (scale,):
                by_scale[own][stem][time] = column
    candidates = [
        _credible(scale, stems)
        for scale, stems in by_scale.items()
        if not (scale == "bare" and rows_repeat)
    ]
    waves: dict[float, list[str]] = defaultdict(list)
    for series in max(candidates, key=lambda own: sum(map(len, own)), default=[]):
        for time, column in series.items():
            waves[time].append(column.name)
    return [waves[time] for time in sorted(waves)]


def _readings(text: str) -> Iterator[tuple[str, str, float]]:
    """A name's scale of time, what it measures and when, by a mark at its end or its start."""
    spaced = " ".join(words_of(text)).replace("follow up", "followup")

    def marked(mark: str) -> Iterator[re.Match[str]]:
        forms = rf"(?P<stem>.+?)( at| in)? (?:{mark})", rf"(?:{mark}) (?P<stem>\D.*)"
        return filter(None, (re.fullmatch(form, spaced) for form in forms))

    for found in marked(rf"(?:{_COUNTERS}) (?P<time>\d\d?)"):
        yield "counter", found["stem"], float(found["time"])
    for unit, days in _DAYS.items():
        for mark in (rf"(?:{unit}) (?P<time>\d{{1,3}})", rf"(?P<time>\d{{1,3}}) (?:{unit})"):
            for found in marked(mark):
                yield "days", found["stem"], days * float(found["time"])
    for found in marked(f"(?P<time>{'|'.join(_PHASES)})"):
        yield "phase", found["stem"], _PHASES[found["time"]]
    for found in marked(r"(?P<time>(19|20)\d\d)"):
        yield "year", found["stem"], float(found["time"])
    # A letter and a number, such as x1, name an item.
    if (bare := re.fullmatch(r"(\D+) (\d+)", spaced)) and not re.fullmatch(r"\w\d+", text):
        yield "bare", bare[1], float(bare[2])


def _credible(scale: str, stems: dict[str, Series]) -> list[Series]:
    repeated = {stem: series for stem, series in stems.items() if len(series) > 1}
    if scale == "bare":
        return _of_bare_numbers(repeated)
    # T3 and T4 are hormones: a count of waves has a start.
    if scale == "counter" and not any(min(series) <= 1 for series in repeated.values()):
        return []
    return list((stems if scale == "counter" else repeated).values())


def _of_bare_numbers(stems: dict[str, Series]) -> list[Series]:
    """Numbers also tell items and sensors apart, so the values must behave as waves do."""
    numberings = {tuple(sorted(series)) for series in stems.values()}
    if len(numberings) != 1 or any(map(_NUMBERED_THINGS.fullmatch, stems)):
        return []
    [numbers] = numberings
    are_counted = numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    are_years = 60 <= numbers[0] < numbers[-1] <= 99 and any(own % 5 for own in numbers)
    if len(numbers) > _MOST_BARE_WAVES or not (are_counted or are_years):
        return []
    measured = [
        [series[number] for number in numbers]
        for series in stems.values()
        if all(column.is_continuous for column in series.values())
    ]
    return list(stems.values()) if measured and _persist_and_decay(measured) else []


def _persist_and_decay(measured: list[list[Column]]) -> bool:
    """Whether successive waves correlate, and distant ones less, as in Guttman's simplex."""
    correlation = np.mean([np.corrcoef(list(map(rank_scores, own))) for own in measured], axis=0)
    by_lag = [correlation.diagonal(lag).mean() for lag in range(1, len(correlation))]
    decays = all(near - far > _LEAST_DECAY for near, far in pairwise(by_lag[:2]))
    return bool(by_lag[0] > _LEAST_STABILITY and decays)

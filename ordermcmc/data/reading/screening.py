"""Columns that are not variables: ids, dates, free text, and the labels of rows."""

import re
from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.data.reading.fields import Field
from ordermcmc.data.reading.numbers import MOST_SCALE_POINTS

_MANY_LEVELS = 100
_FIRST_DAY, _LAST_DAY = 38_353, 49_309  # The years 2005 to 2034, as spreadsheets count days.
_FIRST_SECOND, _LAST_SECOND = 1.1046e9, 2.0512e9  # The same years in Unix time.
_UNIX_TICKS = (1, 1e3, 1e6, 1e9)
_FEWEST_SERIAL_NUMBERS = 40
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|(row|case|record|patient|subject|participant|respondent|"
    r"sample|person|user|customer)[\W_]?(id|no\.?|nr\.?|num|number)?|index|pid|subj|nr\.?|#)"
    r"|No\.?|.*[a-z](Id|ID)"
)
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datum|dob|timestamp)([\W_].*)?)|.*[a-z]Date")
_TIME_NAME = re.compile(r".*(time|_at|epoch)|ts", re.IGNORECASE)
_MONTH = (
    r"(jan(uary?|vier|v)?|f[eé][bv](ruary?|rier|r)?|m[aä]r(ch|s|z)?|a[pv]r(il)?|ma[yi]|jun[ei]?|"
    r"jul[yi]?|juin|juil(let)?|aug(ust)?|août|(sept?|nov|d[eé][cz])(ember|embre)?|"
    r"o[ck]t(ober|obre)?)\.?"
)
_DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)? ?(z|[a-z]{3,4}|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    r"([^\W\d]+\.?,? )?("
    r"\d{4}[-/.] ?\d\d?[-/.] ?\d\d?\.?|\d\d?[-/.] ?\d\d?[-/.] ?(\d{4}|\d\d)"
    rf"|{_MONTH} +{_DAY} {_TIME} \d{{4}}"
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])|\d\d?/(19|20)\d\d|(19|20)\d\d-?w\d\d"
    rf"|{_DAY}[-/ ]?(of )?{_MONTH}[-/, ]*(\d{{2,4}})?|{_MONTH}[-/ ]{_DAY},? \d{{4}}"
    rf"|{_MONTH}[-/ ]\d{{2,4}}|\d{{4}}[-/ ]{_MONTH}([-/ ]\d\d?)?|\d{{4}}[年년] ?\d\d?[月월].*"
    rf")(,?[t ](at )?{_TIME})?|\d{{8}}t\d{{4,6}}z?",
    re.IGNORECASE,
)
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?")

_VARIABLE_NAMES = re.compile(
    r"(gene|probe|feature|protein|transcript|variable|metabolite)s?([\W_]?(id|name|symbol))?"
    r"|symbol|id_ref",
    re.IGNORECASE,
)
_SAMPLE_NAME = re.compile(r"(sample|patient|subject|gsm|srr)[\W_]?\d+|tcga\W.*", re.IGNORECASE)


def is_named_like_id(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def reason_to_set_aside(field: Field) -> str | None:
    """Why a column that no option names is an id, a date or free text, if it is."""
    if not field.words.any():
        return _reason_for_numbers(field)
    labels = field.labels(~field.gaps & (field.counts > 0), most=500)
    distinct, once = int((field.counts > 0).sum()), int((field.counts == 1).sum())
    if sum(bool(_DATE.fullmatch(label)) for label in labels) >= 0.8 * len(labels):
        return "it holds dates"
    many = distinct > MOST_SCALE_POINTS
    if many and sum(bool(re.fullmatch(_TIME, label.lower())) for label in labels) > len(labels) / 2:
        return "it holds times of day"
    if many and _is_free_text(labels, distinct, once):
        return "it holds free text"
    if once == field.present and (once > 4 or once < field.grid.rows / 2):
        return "every row has a different label, like an id"
    if many and distinct > 0.9 * field.present:
        return "nearly every row has a different label, like an id"
    return _reason_by_name(field, distinct)


def _is_free_text(labels: list[str], distinct: int, once: int) -> bool:
    """The wordier the labels, the fewer it takes. Codes such as "site 12" differ only in digits."""
    words = np.mean([1 + label.count(" ") + len(label) / 12 for label in labels])
    if words >= 4:
        return distinct > 30 or once > distinct / 2
    coded = len({re.sub(r"\d+", "", label) for label in labels}) == 1
    return bool(words > 2.5) and distinct > _MANY_LEVELS and not coded


def _reason_for_numbers(field: Field) -> str | None:
    numbers = field.distinct_numbers
    if len(numbers) < 4 or not np.isfinite(numbers).all():
        return None
    if _DATE_NAME.fullmatch(field.name) and numbers[0] > 10_000:
        return "it holds dates"
    if _TIME_NAME.fullmatch(field.name) and 1e9 < numbers[0] < numbers[-1] < 3e12:
        return "it holds dates"  # Seconds or milliseconds since 1970.
    if not field.is_whole:
        return None
    if all(_COMPACT_DATE.fullmatch(f"{number:.0f}") for number in numbers[:500]):
        return "it holds dates"
    if len(numbers) == field.grid.rows:
        unbroken = numbers[-1] == numbers[0] + len(numbers) - 1
        in_order = numbers[0] in (0, 1) and (field.values() == numbers).all()
        if unbroken and (len(numbers) > MOST_SCALE_POINTS or (in_order and len(numbers) > 4)):
            return "it counts the rows"
        heads_names = field.grid.transposed and _VARIABLE_NAMES.fullmatch(field.name)
        # So many measurements in so short a range would hardly all differ.
        dense = len(numbers) >= 30 and numbers[-1] < numbers[0] + 2 * len(numbers)
        if dense or heads_names or is_named_like_id(field.name):
            return "every row has a different number, like an id"
    if len(numbers) > MOST_SCALE_POINTS and (clock := _clock_of(numbers)):
        field.grid.warnings.append(
            f"The column {field.name!r} was set aside, since all its values are {clock} for "
            "recent dates. If they are measurements, use --continuous."
        )
        return "it seems to hold dates"
    return _reason_by_name(field, len(numbers))


def _clock_of(ascending: Floats) -> str | None:
    if _FIRST_DAY <= ascending[0] <= ascending[-1] <= _LAST_DAY:
        return "a spreadsheet's day numbers"
    for ticks in _UNIX_TICKS:
        seconds = ascending / ticks
        # Amounts in billions are round, or lie close together. Times are not, and span an hour.
        if _FIRST_SECOND <= seconds[0] < seconds[-1] - 3600 < _LAST_SECOND:
            return "Unix times" if (seconds % 1000).any() else None
    return None


def _reason_by_name(field: Field, distinct: int) -> str | None:
    if distinct <= MOST_SCALE_POINTS or not is_named_like_id(field.name):
        return None
    field.grid.warnings.append(
        f"The column {field.name!r} looks like an id that repeats, and was set aside. Rows count "
        "as independent, so repeated measures overstate the evidence. Adjust for it with "
        "--covariate and --categorical, or drop it with --ignore."
    )
    return "it looks like an id that repeats"


def warn_of_hidden_id(field: Field, levels: int) -> None:
    """Speak up about a column that is kept, but may be an id or a time."""
    many_numbers = len(field.distinct_numbers) > MOST_SCALE_POINTS
    if levels > _MANY_LEVELS or (levels > MOST_SCALE_POINTS and field.present < 10 * levels):
        what = f"has {levels:,} levels, and may be an id that repeats"
    elif many_numbers and field.is_whole and _repeats_evenly(field):
        what = "holds every value equally often, and may be an id that repeats"
    elif many_numbers and field.is_whole and _never_falls(field.values()):
        what = "never falls from one row to the next, and may be an id or a time"
    elif many_numbers and field.is_whole and _comes_in_runs(field):
        what = "keeps the rows of each value together, and may be an id that repeats"
    elif many_numbers and field.is_whole and _is_serial(field):
        what = "holds serial numbers, and may be an id that repeats"
    else:
        return
    field.grid.warnings.append(
        f"The column {field.name!r} {what}. If so, leave it out with --ignore, or adjust "
        "for it with --covariate."
    )


def _repeats_evenly(field: Field) -> bool:
    counts = field.counts[field.counts > 0]
    if len(counts) > len(field.distinct_numbers):
        counts = np.unique(field.values(), return_counts=True)[1]
    return bool(counts.min() == counts.max() > 2)


def _never_falls(values: Floats) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def _comes_in_runs(field: Field) -> bool:
    runs = 1 + np.count_nonzero(np.diff(field.values()))
    return bool(runs == len(field.distinct_numbers) <= field.present / 2)


def _is_serial(field: Field) -> bool:
    """Whether it has every number from 1, 101, 1001 or the like on, with no peak as counts have."""
    numbers, counts = field.distinct_numbers, field.counts[field.counts > 0]
    if len(numbers) < _FEWEST_SERIAL_NUMBERS or numbers[-1] != numbers[0] + len(numbers) - 1:
        return False
    return bool(numbers[0] % 100 == 1 and counts.max() <= 2 * counts.mean() + 5)


def names_suggest_transpose(corner: str, names: Sequence[str]) -> bool:
    return bool(_VARIABLE_NAMES.fullmatch(corner)) or all(map(_SAMPLE_NAME.fullmatch, names))


def check_orientation(field: Field, names: Sequence[str]) -> None:
    """Judge a table of numbers whose first column, `field`, labels its rows."""
    message = (
        f"The column {field.name!r} may name variables, such as genes, with one sample in each "
        f"other column. If so, use --transpose. If each row is a sample, use --ignore "
        f"{field.name!r}."
    )
    if names_suggest_transpose(field.name, names):
        raise InputError(message)
    if not is_named_like_id(field.name) or field.name.lower() == "id":
        field.grid.warnings.append(message)

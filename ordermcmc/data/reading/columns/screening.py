"""Columns that are not variables: ids, dates and free text."""

import re

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.reading.columns.dates import holds_dates
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.numbers import MOST_SCALE_POINTS

_MANY_LEVELS = 100
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|mrn|ssn)|id[\W_].*|(row|case|record|patient|subj|subject|participant|"
    r"respondent|sample|person|user|customer)[\W_]?(id|no\.?|nr\.?|num|number)?|index|pid|"
    r"nr\.?|#)|No\.?|.*[a-z](Id|ID)"
)
VARIABLE_NAMES = re.compile(
    r"(gene|probe|feature|protein|transcript|variable|metabolite)s?([\W_]?(id|name|symbol))?"
    r"|symbol|id_ref",
    re.IGNORECASE,
)
_CODE_NAME = re.compile(r"(.*[\W_])?(zip|plz|cep|phone)|.*code", re.IGNORECASE)


def is_named_like_id(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def holds_numerals(field: Field) -> bool:
    """Whether its many whole numbers name things, as postcodes and record numbers do.

    Unlike amounts, these all have as many digits, and are neither round nor heaped in the middle.
    """
    numbers = field.distinct_numbers
    if len(numbers) <= MOST_SCALE_POINTS or field.sides is not None or not field.is_whole:
        return False
    if field.cells.is_text and any(
        re.fullmatch(r"0\d\d+", n) for n in field.labels(~field.gaps, 500)
    ):
        return True
    low, high = numbers[0], numbers[-1]
    if low >= 1000 and _CODE_NAME.fullmatch(field.name):
        return True
    digits = len(f"{high:.0f}")
    if not 10 ** (digits - 1) <= low < np.inf or np.mean(numbers % 10 == 0) > 0.5:
        return False
    if digits in (5, 6):
        return bool(len(numbers) <= field.present / 2 and high - low > 20 * field.present)
    # It takes many numbers to tell a flat spread from a bell's, and few amounts have eight digits.
    is_flat = np.ptp(np.quantile(numbers, [0.25, 0.75])) > 0.38 * (high - low)
    is_long = digits > 7 or (digits == 7 and len(numbers) > 100)
    return bool(is_long and high - low > 1000 * len(numbers) and (is_flat or digits > 15))


def reason_to_set_aside(field: Field, is_labelled: bool) -> str | None:
    """Why a column that no option names is an id, a date or free text, if it is."""
    if holds_dates(field):
        return "it holds dates or times"
    counts = field.counts[field.counts > 0] if is_labelled else field.distinct_numbers
    distinct, once = len(counts), int((counts == 1).sum())
    many = distinct > MOST_SCALE_POINTS
    if not is_labelled:
        if distinct == field.grid.rows > 3 and field.is_whole and _numbers_the_rows(field):
            return "it counts the rows, like an id"
    elif many and _is_free_text(field.labels(field.counts > 0, most=500), distinct, once):
        return "it holds free text"
    elif once == field.present and (once > 4 or once < field.grid.rows / 2):
        return "every row has a different label, like an id"
    elif many and distinct > 0.9 * field.present:
        return "nearly every row has a different label, like an id"
    if not many or not is_named_like_id(field.name) or not (is_labelled or field.is_whole):
        return None
    field.grid.warnings.append(
        f"The column {field.name!r} looks like an id that repeats, and was set aside. Rows count "
        "as independent, so repeated measures overstate the evidence. Name it with "
        "`cluster` under the default score, or drop it with `ignore`."
    )
    return "it looks like an id that repeats"


def _is_free_text(labels: list[str], distinct: int, once: int) -> bool:
    """The wordier the labels, the fewer it takes. Codes such as "site 12" differ only in digits."""
    words = np.mean([1 + label.count(" ") + len(label) / 12 for label in labels])
    if words >= 4:
        return distinct > 30 or once > distinct / 2
    coded = len({re.sub(r"\d+", "", label) for label in labels}) == 1
    return bool(words > 2.5) and distinct > _MANY_LEVELS and not coded


def _numbers_the_rows(field: Field) -> bool:
    """Whether whole numbers that all differ are too close together to be measurements."""
    numbers = field.distinct_numbers
    span, rows = numbers[-1] - numbers[0] + 1, len(numbers)
    in_order = numbers[0] in (0, 1) and rows > 4 and (field.values() == numbers).all()
    dense = (
        span < 2 * rows if rows >= 30 else span == rows and (rows > MOST_SCALE_POINTS or in_order)
    )
    heads_names = field.grid.transposed and VARIABLE_NAMES.fullmatch(field.name)
    return bool(dense or heads_names or is_named_like_id(field.name))


def warn_of_hidden_id(field: Field, levels: int) -> None:
    """Speak up about a column that is kept, but may be an id or a time."""
    if levels > _MANY_LEVELS or (levels > MOST_SCALE_POINTS and field.present < 10 * levels):
        what = f"has {levels:,} levels"
    elif len(numbers := field.distinct_numbers) <= MOST_SCALE_POINTS or not field.is_whole:
        return
    elif 1 + np.count_nonzero(np.diff(field.values())) == len(numbers) and _repeats(field):
        what = "keeps the rows of each value together"
    elif _is_serial(numbers, field.tally):
        what = "holds each value about equally often"
    else:
        return
    field.grid.warnings.append(
        f"The column {field.name!r} {what}, and may be an id that repeats or a time. If so, name "
        "it with `cluster` or `time`, or leave it out with `ignore`."
    )


def _repeats(field: Field) -> bool:
    """In a table that is merely sorted by a measurement, most of its values stand alone."""
    return bool(np.median(field.tally) >= 2)


def _is_serial(numbers: Floats, counts: Ints) -> bool:
    """Equal repeats, or every number from 1, 101 or the like on with no peak as counts have."""
    from_one = numbers[0] % 100 == 1 and numbers[-1] - numbers[0] + 1 == len(numbers) >= 40
    return bool(
        counts.min() == counts.max() > 2 or (from_one and counts.max() <= 2 * counts.mean() + 5)
    )

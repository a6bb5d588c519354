"""Settling a column's type, and encoding it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import MISSING_CODE, Column, Kind, tidy
from ordermcmc.data.limits import check_levels
from ordermcmc.data.reading.cells import shown
from ordermcmc.data.reading.columns import odd_values, screening
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.labels import (
    RANGE,
    fold,
    merge_spellings,
    natural_order,
    rising,
)
from ordermcmc.data.reading.columns.numbers import MOST_SCALE_POINTS, looks_numeric, number_text
from ordermcmc.options.reading import ReadOptions

_MOST_CATEGORY_CODES = 3


def encode(field: Field, options: ReadOptions, levels: Sequence[str] | None) -> Column | str:
    """The column, or the reason to set it aside. `levels` are those that the user listed."""
    if not field.present:
        return "it is empty"
    if levels is not None:
        return with_levels(field, "ordinal", levels, "Add it to `levels`, or correct it.")
    kind = _kind_given(field, options)
    if kind is None and field.words.any() and _is_meant_as_numbers(field):
        field.check_numbers(_cure(field))
    named = kind is not None or field.name in options.covariate
    is_labelled = field.cells.declared or _is_labelled(field, kind)
    if not named and (reason := screening.reason_to_set_aside(field, is_labelled)):
        return reason
    if kind == "continuous" or not is_labelled:
        field.check_numbers(_cure(field))
        if kind is None:
            odd_values.check_missing_codes(field)
            odd_values.warn_of_stray_fraction(field)
        column = _of_numbers(field, kind or _kind_of_numbers(field))
    else:
        column = _of_labels(field, kind or "categorical", options)
        if kind is None and field.cells.ordered and len(column.levels) > 2:
            # Stata's labels and polars' Enums all arrive as ordered, so the data must decide.
            column = replace(column, kind="scale-or-code")
        elif kind is None and not field.cells.declared:
            _warn_of_words(field)
    if not named and not field.cells.declared:
        screening.warn_of_hidden_id(field, len(column.levels))
    return column


def as_categories(field: Field, options: ReadOptions) -> Column:
    if field.cells.declared or field.words.any():
        return _of_labels(field, "categorical", options)
    return _of_numbers(field, "categorical")


def of_measurements(field: Field) -> Column:
    column = Column(field.name, "continuous", np.empty(0), is_duration=field.is_duration)
    sides = None if field.sides is None else field.sides[field.cells.codes]
    return column.with_values(field.values(), sides)


def place_among(levels: Sequence[str]) -> Callable[[str], int]:
    """Finds a label's level. The two may differ in case, or as 1.0 does from 1."""
    exact = {tidy(level): place for place, level in enumerate(levels)}
    loose: dict[str, int] = {}
    for level, place in exact.items():
        key = _loose_key(level)
        loose[key] = MISSING_CODE if key in loose else place
    return lambda label: exact.get(label, loose.get(_loose_key(label), MISSING_CODE))


def with_levels(field: Field, kind: Kind, levels: Sequence[str], cure: str) -> Column:
    """Encode by known levels."""
    check_levels(field.name, len(levels))
    check_levels(field.name, len(field.distinct_numbers) + int(field.words.sum()))
    place_of, used = place_among(levels), field.counts > 0
    by_number = [*(place_of(number_text(n)) for n in field.distinct_numbers), MISSING_CODE]
    places = np.array(by_number, np.int16)[np.searchsorted(field.distinct_numbers, field.numbers)]
    if field.cells.is_text:
        by_label = np.array([place_of(label) for label in field.labels(used)], np.int16)
        places[used] = np.where(by_label == MISSING_CODE, places[used], by_label)
    if (unseen := used & (places == MISSING_CODE)).any():
        listed = ", ".join(map(shown, levels[:12])) + (", ..." if len(levels) > 12 else "")
        raise InputError(f"{field.first(unseen)}, which is not one of its levels: {listed}. {cure}")
    return Column(field.name, kind, places[field.cells.codes], tuple(levels))


def _loose_key(level: str) -> str:
    is_number = re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", level)
    return number_text(float(level)) if is_number else fold(level)


def _kind_given(field: Field, options: ReadOptions) -> Kind | None:
    kinds: tuple[Kind, ...] = ("categorical", "ordinal", "continuous")
    return next((kind for kind in kinds if field.name in getattr(options, kind)), None)


def _cure(field: Field) -> str:
    odd = field.labels(field.words | np.isinf(field.numbers), most=1)
    setting = shown(f"{field.name}={''.join(odd)}")
    return (
        f"Correct it; or, if it means missing, use `missing_code={setting}`; or read the column "
        "as labels with `categorical`; or drop it with `ignore`."
    )


def _is_meant_as_numbers(field: Field) -> bool:
    """Whether the words among a column's numbers are slips, rather than labels like them."""
    if field.cells.declared or screening.is_named_like_id(field.name):
        return False
    worded = int(field.counts[field.words].sum())
    words = field.labels(field.words, most=500)
    if len(field.distinct_numbers) > MOST_SCALE_POINTS or not field.is_whole:
        odd = sum(not looks_numeric(word) for word in words)
        if len(field.distinct_numbers) > MOST_SCALE_POINTS and odd <= MOST_SCALE_POINTS:
            return True
        return worded <= field.present / 4 and len(words) < len(field.distinct_numbers)
    rare = worded <= max(1, field.present / 100) and field.present - worded >= 5
    return rare and not all(map(RANGE.fullmatch, words))


def _is_labelled(field: Field, kind: Kind | None) -> bool:
    """Whether the column holds words, or digits that are not amounts."""
    if field.words.any():
        return True
    if field.cells.is_text and kind != "ordinal" and field.is_whole and not field.is_measured:
        largest = np.abs(field.distinct_numbers).max()
        return bool(2**53 <= largest < np.inf)  # Floats would merge neighbours.
    return kind in (None, "categorical") and screening.holds_numerals(field)


def _kind_of_numbers(field: Field) -> Kind:
    distinct = len(field.distinct_numbers)
    if field.is_measured or (distinct > 1 and not field.is_whole):
        return "continuous"
    return "categorical" if distinct <= _MOST_CATEGORY_CODES else "scale-or-code"


def _of_numbers(field: Field, kind: Kind) -> Column:
    if kind == "continuous":
        return of_measurements(field)
    check_levels(field.name, len(field.distinct_numbers))
    labels = [number_text(number) for number in field.distinct_numbers]
    place_of = {level: place for place, level in enumerate(dict.fromkeys(labels))}
    places = np.array([*map(place_of.get, labels), MISSING_CODE], np.int16)
    places = places[np.searchsorted(field.distinct_numbers, field.numbers)]
    return Column(field.name, kind, places[field.cells.codes], tuple(place_of))


def _of_labels(field: Field, kind: Kind, options: ReadOptions) -> Column:
    check_levels(field.name, int((~field.gaps).sum()))
    labels = field.labels(~field.gaps)
    if field.words.any() and not field.cells.declared:
        labels = [re.sub(r"^(-?[0-9]+)\.0+$", r"\1", label) for label in labels]
    labels = merge_spellings(field, labels, options)
    levels = list(dict.fromkeys(labels))
    if not field.cells.declared:
        levels.sort(key=natural_order)
    if kind == "ordinal" and not field.cells.ordered:
        levels = rising(field.name, levels)
    place_of = {level: place for place, level in enumerate(levels)}
    places = np.full(len(field.gaps), MISSING_CODE, np.int16)
    places[~field.gaps] = [place_of[label] for label in labels]
    return Column(field.name, kind, places[field.cells.codes], tuple(levels))


def _warn_of_words(field: Field) -> None:
    ranges_only = all(map(RANGE.fullmatch, field.labels(field.words, most=500)))
    if len(field.distinct_numbers) > 1 and not ranges_only:
        field.grid.warnings.append(
            f"{field.first(field.words)}, so its numbers were read as labels. "
            "If that means missing, name it with `missing_code`."
        )

"""Settling a column's type, and encoding it."""

import re
from collections.abc import Sequence

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data import odd_values, screening
from ordermcmc.data.cells import shown
from ordermcmc.data.dataset import MISSING_CODE, Column, Kind, tidy
from ordermcmc.data.fields import MOST_SCALE_POINTS, Field
from ordermcmc.data.labels import fold, merge_spellings, natural_order, rising
from ordermcmc.data.limits import check_levels
from ordermcmc.data.numbers import looks_numeric, number_text
from ordermcmc.options.reading import ReadOptions

_MOST_CATEGORY_CODES = 3
_RANGE = re.compile(r"[<>≤≥]=? ?-?[\d.,]+|[\d.,]+ ?(\+|or (more|less)|(-|–|to) ?[\d.,]+)")


def encode(field: Field, options: ReadOptions, levels: Sequence[str] | None) -> Column | str:
    """The column, or the reason to set it aside. `levels` are those that the user listed."""
    if not field.present:
        return "it is empty"
    if levels is not None:
        return with_levels(field, "ordinal", levels, "Add it to --levels, or correct it.")
    kind = _kind_given(field, options)
    if kind is None and field.words.any() and _is_meant_as_numbers(field):
        field.check_numbers(_cure(field))
    named = kind is not None or field.name in options.covariate
    if not named and (reason := screening.reason_to_set_aside(field)):
        return reason
    if field.cells.declared:
        kind = kind or ("ordinal" if field.cells.ordered else "categorical")
    if kind == "continuous" or not (field.cells.declared or _is_labelled(field, kind)):
        field.check_numbers(_cure(field))
        if kind != "categorical":
            odd_values.check_survey_codes(field, type_given=kind is not None)
        if kind is None:
            odd_values.warn_of_stray_fraction(field)
        column = _of_numbers(field, kind or _kind_of_numbers(field))
    else:
        column = _of_labels(field, kind or "categorical", options)
    if not named and not field.cells.declared:
        screening.warn_of_hidden_id(field, len(column.levels))
    return column


def with_levels(field: Field, kind: Kind, levels: Sequence[str], cure: str) -> Column:
    """Encode by known levels. A label may differ from its level in case, or as 1.0 does from 1."""
    check_levels(field.name, len(levels))
    exact = {tidy(level): place for place, level in enumerate(levels)}
    loose: dict[str, int] = {}
    for level, place in exact.items():
        key = _loose_key(level)
        loose[key] = MISSING_CODE if key in loose else place
    places = np.full(len(field.gaps), MISSING_CODE, np.int16)
    used = field.counts > 0
    check_levels(field.name, len(np.unique(field.numbers[used])) + int(field.words.sum()))
    numbers, entry_of = np.unique(field.numbers[used], return_inverse=True)
    by_number = [loose.get(number_text(number), MISSING_CODE) for number in numbers]
    places[used] = np.array(by_number, np.int16)[entry_of]
    if field.cells.is_text:
        places[used] = [
            exact.get(label, loose.get(fold(label), place))
            for label, place in zip(field.labels(used), places[used].tolist(), strict=True)
        ]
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
        f"Correct it; or, if it means missing, use --missing-code {setting}; or read the column "
        "as labels with --categorical; or drop it with --ignore."
    )


def _is_meant_as_numbers(field: Field) -> bool:
    """Whether the words among a column's numbers are slips, rather than labels like them."""
    if field.cells.declared or screening.is_named_like_id(field.name):
        return False
    worded = int(field.counts[field.words].sum())
    words = field.labels(field.words, most=500)
    if len(field.distinct_numbers) > MOST_SCALE_POINTS or not field.is_whole:
        odd = sum(not looks_numeric(word.lstrip("<>~= ")) for word in words)
        if len(field.distinct_numbers) > MOST_SCALE_POINTS and odd <= MOST_SCALE_POINTS:
            return True
        return worded <= field.present / 4 and len(words) < len(field.distinct_numbers)
    rare = worded <= max(1, field.present / 100) and field.present - worded >= 5
    return rare and not all(map(_RANGE.fullmatch, words))


def _is_labelled(field: Field, kind: Kind | None) -> bool:
    """Whether the column holds words, or digits that are not amounts."""
    if field.words.any():
        return True
    if not field.cells.is_text or not field.is_whole or kind == "ordinal":
        return False
    many = len(field.distinct_numbers) > MOST_SCALE_POINTS
    if np.abs(field.distinct_numbers).max() >= 2**53:  # Floats would merge neighbours.
        return (kind is not None or not many) and bool(np.isfinite(field.distinct_numbers).all())
    return many and any(re.fullmatch(r"0\d{2,}", label) for label in field.labels(~field.gaps, 500))


def _kind_of_numbers(field: Field) -> Kind:
    distinct = len(field.distinct_numbers)
    if distinct > MOST_SCALE_POINTS or (distinct > 1 and not field.is_whole):
        return "continuous"
    return "categorical" if distinct <= _MOST_CATEGORY_CODES else "scale-or-code"


def _of_numbers(field: Field, kind: Kind) -> Column:
    if kind == "continuous":
        return Column(field.name, kind, field.values())
    check_levels(field.name, len(field.distinct_numbers))
    places = np.searchsorted(field.distinct_numbers, field.numbers).astype(np.int16)
    places[field.gaps] = MISSING_CODE
    levels = tuple(map(number_text, field.distinct_numbers))
    return Column(field.name, kind, places[field.cells.codes], levels)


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
    if not field.cells.declared and _kind_given(field, options) is None:
        _warn_of_words(field)
    place_of = {level: place for place, level in enumerate(levels)}
    places = np.full(len(field.gaps), MISSING_CODE, np.int16)
    places[~field.gaps] = [place_of[label] for label in labels]
    return Column(field.name, kind, places[field.cells.codes], tuple(levels))


def _warn_of_words(field: Field) -> None:
    ranges_only = all(map(_RANGE.fullmatch, field.labels(field.words, most=500)))
    if len(field.distinct_numbers) > 1 and not ranges_only:
        field.grid.warnings.append(
            f"{field.first(field.words)}, so its numbers were read as labels. "
            "If that means missing, name it with --missing-code."
        )

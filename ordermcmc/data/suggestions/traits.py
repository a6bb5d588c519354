"""Traits that are fixed at birth."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ordermcmc.data.dataset import Column
from ordermcmc.data.suggestions.words import answers_of, numbers_of, words_of

_SEXES = "males?|females?|m[ae]n|wom[ae]n|boys?|girls?"
_COLOURS = "black|white"
_PEOPLES = (
    "hisp|hispan|hispanic|latin[oax]|asian|caucasian|african|afam|nonwhite|nonhispanic|indigenous"
)
_TRAITS = {
    "age": "age|ageyrs?|ridageyr|alter|edad|idade|leeftijd",
    "sex": "sex|gender|riagendr|sexe|sexo|sesso|geschlecht|geslacht|genero",
    "race or ethnicity": "race|ethnicity|ethnic|ethn|raceeth|racethn|ridreth|ancestry|raza|etnia",
    "time or place of birth": "yob|dob|byear|birthyear|birthyr|yrbrn|yearborn|birthplace|nativity",
    "species": "species|breed",
    "genotype": "genotype",
}
_DUMMIES = {"sex": _SEXES, "race or ethnicity": f"{_COLOURS}|{_PEOPLES}"}
_WHOSE = (
    "patient|pat|pt|subject|subj|participant|respondent|resp|person|child|kid|baby|infant|student|"
    "customer|employee|user|mother|mothers|mom|mum|maternal|mat|father|fathers|dad|paternal|parent"
)
_FORM = "group|grp|gp|category|cat|class|band|bracket|range|code|coded|recode|years?|yrs?|sq|bin"
_NEUTRAL = re.compile(
    rf"{_WHOSE}|{_FORM}|\d+|[cfmrxyz]|squared|cent(e?red)?|std|log|months|mos?|dummy|binary|ind|"
    "baseline|base|bl|entry|enroll?ment|screening|interview|survey|randomi[sz]ation|admission|"
    "current|biological|assigned|self|reported|identity|origin|other|american|non|not|yes|no|"
    "demo?|demographics?|what|which|is|are|was|you|your|the|of|in|at|or|and|birth"
)
_WHEN_OR_WHERE = {"year", "yr", "date", "quarter", "month", "cohort", "country", "place", "region"}
_ABOUT_AN_EVENT = {"at", "when", "first", "onset", "gestational", "partners", "frequency"}
_OTHER_COLOURS = {"red", "green", "blue", "yellow", "brown", "grey", "gray"}
_NO_SEX = {"yes", "no", "true", "false", "never", "often"}
_MOST_GROUPS = 30


def birth_traits(columns: Sequence[Column]) -> dict[str, str]:
    """Each column that holds such a trait, with the trait."""
    found = {column.name: trait for column in columns if (trait := _trait_of(column))}
    found |= _one_hot_groups(columns)
    if any(_OTHER_COLOURS.intersection(words_of(column.name)) for column in columns):
        found = {n: t for n, t in found.items() if not re.fullmatch(_COLOURS, n.casefold())}
    if set(found.values()) == {"age"} and not any(
        _are_ages_of_a_cohort(column) for column in columns if column.name in found
    ):
        return {}
    return {column.name: found[column.name] for column in columns if column.name in found}


def _trait_of(column: Column) -> str | None:
    label = words_of(column.description)
    if by_label := _trait_in(label, column):
        return by_label
    if _ABOUT_AN_EVENT.intersection(label):  # `age` may be labelled "Age at first marriage".
        return None
    words = words_of(column.name)
    says_nothing = not label and all(len(word) < 4 or word.isdigit() for word in words)
    return _trait_in(words, column) or (_trait_of_levels(column) if says_nothing else None)


def _trait_in(words: Sequence[str], column: Column) -> str | None:
    """The trait that these words name, if they say nothing else and the values bear it out."""
    own = [word for word in words if not _NEUTRAL.fullmatch(word)]
    if {"birth", "born"} & set(words) and set(own) <= {*_WHEN_OR_WHERE, "born", "us", "foreign"}:
        numbers = numbers_of(column)
        are_years = len(numbers) and numbers.min() > 1800 and numbers.max() < 2100
        is_named = own or _WHEN_OR_WHERE.intersection(words)
        return "time or place of birth" if are_years or is_named else None
    traits = [_trait_named(word, len(answers_of(column)) == 2) for word in own]
    if not traits or None in traits or (traits[0] == "age" and "birth" in words):
        return None
    return traits[0] if _fits(str(traits[0]), column) else None


def _trait_named(word: str, is_binary: bool) -> str | None:
    """Short names run words together, as `mage` does for the mother's age and `agegrp`."""
    for trait, spellings in _TRAITS.items():
        if re.fullmatch(f"({_WHOSE}|[mfd])?({spellings})({_FORM})?", word):
            return trait
    named = (trait for trait, levels in _DUMMIES.items() if re.fullmatch(f"(is)?({levels})", word))
    return next(named, None) if is_binary else None


def _fits(trait: str, column: Column) -> bool:
    if trait in ("age", "time or place of birth"):
        return True
    if column.is_continuous:
        return False
    if trait != "sex":
        return trait == "species" or len(column.levels) <= _MOST_GROUPS
    is_dummy = any(re.fullmatch(f"(is)?({_SEXES})", word) for word in words_of(column.name))
    if not is_dummy and _NO_SEX.intersection(level.casefold() for level in column.levels):
        return False
    # A large third group is something else, such as the young of a species.
    counts = np.sort(np.bincount(column.values[~column.gaps])[: len(answers_of(column))])
    is_named = sum(bool(re.fullmatch(_SEXES, level.casefold())) for level in column.levels) == 2
    return bool(is_named or counts[-2:].sum() >= 0.8 * counts.sum())


def _trait_of_levels(column: Column) -> str | None:
    levels = [level.casefold() for level in answers_of(column)]
    if sorted(levels) == ["female", "male"]:
        return "sex"
    peoples = sum(bool(re.match(rf"({_PEOPLES})\b", level)) for level in levels)
    return "race or ethnicity" if peoples and {"black", "white"} & set(levels) else None


def _one_hot_groups(columns: Sequence[Column]) -> dict[str, str]:
    """Indicators such as `race_other` and `race_maori`, of which no row has two."""
    groups: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for column in columns:
        first = "".join(words_of(column.name)[:1])
        if [own.casefold() for own in column.levels] in (["0", "1"], ["false", "true"]) and (
            trait := _trait_named(first, is_binary=False)
        ):
            groups[first, trait].append(column)
    return {
        column.name: trait
        for (_, trait), group in groups.items()
        if len(group) > 1 and np.sum([own.values == 1 for own in group], axis=0).max() == 1
        for column in group
    }


def _are_ages_of_a_cohort(column: Column) -> bool:
    """A study of people of all ages records their sex too. Without it, such an age is a thing's."""
    if not len(numbers := numbers_of(column)):
        return True
    young, old = np.quantile(numbers, [0.05, 0.95])
    return bool(old - young < 75 and not (young < 12 and old > 40))

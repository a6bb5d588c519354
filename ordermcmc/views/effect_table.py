"""The effects that a run's findings tell. They can take longer than the run did."""

import math
from collections.abc import Hashable
from typing import Any

import pandas as pd

from ordermcmc.core.deadline import OutOfTimeError, cut_after
from ordermcmc.core.errors import InputError
from ordermcmc.effects.tables import is_worth_writing, outcomes_of, total_effects
from ordermcmc.result import Result
from ordermcmc.views.treatments import Told, treatment_effects

SECONDS_TO_DISPLAY = 2.0
FIGURES = ("mean", "lower", "upper", "mcse", "identified", "overlap")


def find_effects(post: Result, seconds: float = math.inf, *, for_folder: bool = False) -> None:
    """Those of any treatment, and then those on any outcomes, as far as the time allows.

    Without outcomes, a run folder gets all pairs if they are cheap.
    """
    annex = post.annex
    annex.lacks_effects = False
    if post.account.score_has_changed or not post.dataset.rows or post.estimates.interrupted:
        return
    try:
        with cut_after(seconds):
            if annex.treatments is None:
                annex.treatments = treatment_effects(post)
            if annex.effects is None and _is_wanted(post, for_folder):
                annex.effects = _with_treatments(annex.treatments, total_effects(post))
    except OutOfTimeError:
        annex.lacks_effects = True
    except InputError:  # A score of the user's own has no model to fit.
        return


def _is_wanted(post: Result, for_folder: bool) -> bool:
    return is_worth_writing(post) if for_folder else bool(outcomes_of(post))


def treatments_told(post: Result) -> dict[Hashable, list[Told]]:
    if not post.annex.lacks_effects:
        find_effects(post)
    return post.annex.treatments or {}


def effect_rows(post: Result) -> list[Any]:
    """The rows of `effect.csv`, if the run holds them or has outcomes for the findings to tell."""
    if not post.annex.lacks_effects:
        find_effects(post)
    if (table := post.annex.effects) is None or post.account.score_has_changed:
        return []
    return list(table.astype(object).rename(columns={"from": "before", "to": "after"}).itertuples())


def _with_treatments(treatments: dict[Hashable, list[Told]], table: pd.DataFrame) -> pd.DataFrame:
    """The findings give a treatment's effects from more draws. One question keeps one answer."""
    asked = table[["source", "target", "from", "to", "level"]].astype(object)
    place = {tuple(row): at for at, *row in asked.where(asked.notna(), None).itertuples()}
    for told in treatments.values():
        for found, _ in told:
            [(source, contrast)] = found.contrast.items()
            at = place.get((source, found.target, *contrast, found.level))
            if at is not None and found.scale == "difference":
                table.loc[at, list(FIGURES)] = [getattr(found, name) for name in FIGURES]
    return table

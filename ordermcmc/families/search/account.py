"""What users are told of how a table was made."""

from collections.abc import Sequence
from typing import Any

from ordermcmc.core.text import listed
from ordermcmc.families.search.budget import WEIGHTY
from ordermcmc.families.search.by_size import ParentSetSearch

MUCH_OUTSIDE = 0.2


def account_of(search: ParentSetSearch) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The account, as JSON values, and the warnings."""
    names, bound = search.model.dataset.names, search.bound
    account: dict[str, Any] = {
        "bound_decided_by": "user",
        "sets_scored": search.scored,
        "scored_in_full_up_to": min(search.full_size, bound),
    }
    if search.is_cut_short:
        return account | {"bound_decided_by": "time"}, ()
    warnings = []
    if search.is_auto:
        masses = search.mass_by_size
        at_bound = [0.0] * len(names) if masses is None else masses[:, bound].tolist()
        account["mass_at_bound"] = _by_name(names, at_bound)
        is_cut_short = max(at_bound) >= WEIGHTY or bound < search.least_bound
        account["bound_decided_by"] = "budget" if is_cut_short else "scores"
        if bound == search.largest:
            account["bound_decided_by"] = "columns"
        elif is_cut_short and bound == search.learnable:
            account["bound_decided_by"] = "rows"
        elif is_cut_short:
            warnings.append(
                f"The budget stopped the automatic bound at {bound}, though larger parent sets may "
                f"matter{_worst(names, at_bound, WEIGHTY)}. Give `max_parents` to go further."
            )
    if search.rounds:
        account["candidate_rounds"] = search.rounds
    if search.rounds and bound > search.full_size:
        outside = search.mass_outside
        account["screened_up_to"] = search.screened_size
        account["most_candidates"] = max(own.candidates for own in search.widened.values())
        account["mass_outside"] = _by_name(names, outside)
        if max(outside) >= MUCH_OUTSIDE:
            warnings.append(
                f"Sets of more than {search.full_size} parents were drawn from candidates, and "
                f"those left out hold an estimated probability of up to {max(outside):.2f}"
                f"{_worst(names, outside, MUCH_OUTSIDE)}. Weak edges into these variables may be "
                "understated. To score every set, give `max_parents` and `candidates=0`."
            )
    return account, tuple(warnings)


def _by_name(names: Sequence[str], masses: Sequence[float]) -> dict[str, float]:
    return {name: round(mass, 4) for name, mass in zip(names, masses, strict=True)}


def _worst(names: Sequence[str], masses: Sequence[float], least: float) -> str:
    ranked = sorted(zip(masses, names, strict=True), reverse=True)
    worst = [name for mass, name in ranked if mass >= least]
    return f" (for {listed(worst)})" if worst else ""

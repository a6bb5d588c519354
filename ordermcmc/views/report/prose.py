"""What the page says of a run, for a reader who does not know the method."""

import re
from typing import NamedTuple

import numpy as np

from ordermcmc.models.registry import CUSTOM, MODELS, has_ess
from ordermcmc.options.knowledge import Edges
from ordermcmc.options.model import split_prior
from ordermcmc.options.spelling import with_flags
from ordermcmc.result import Result
from ordermcmc.views.names import counted
from ordermcmc.views.summary import (
    dependence_of,
    drawn_cells_note,
    gaps_handled,
    has_drawn_edges,
    on_directions,
    on_hidden,
    pruning_bound,
)

CAUSES = (
    "An arrow may be read as a cause only if nothing left out of the figure influences two of its "
    "variables, the rows were not selected by their values, there is no feedback, and no effects "
    "cancel exactly. Otherwise it shows only a dependence that the other variables do not "
    "explain, and a line without an arrowhead never says which way a cause would run."
)

WEIGHTINGS = {
    "order": "A network counts once for each order of the variables that it fits. This favours "
    "networks that fit many orders, and can tilt a direction that the data leave open.",
    "dag": "Each network counts once.",
}
GAPS = {
    **dict.fromkeys(
        ("auto", "impute"), "averaged over, on the assumption that they are missing at random"
    ),
    "drop": "handled by dropping their rows",
    "category": "counted as a category of their own",
}


class Verdict(NamedTuple):
    """`tone` is good, doubtful or bad."""

    tone: str
    headline: str
    detail: str


def verdict(post: Result) -> Verdict:
    sampling, checks = post.options.sampling, post.diagnostics
    if post.method.kind == "search":
        return Verdict(
            "doubtful",
            "These probabilities are biased.",
            "Hill-climbing averages over a few high-scoring networks only, so it is too sure of "
            "itself and has no error bars. Use the default method for numbers to rely on.",
        )
    if post.method.kind == "exact":
        drawn = " Other features were counted in independent draws, with the errors shown."
        detail = "Edges and links were summed over all networks that the model allows."
        detail += drawn * post.estimates.draws.independent
        if has_drawn_edges(post):
            detail = "Every feature was averaged over independent draws, with the errors shown."
        detail += drawn_cells_note(post)
        return Verdict("good", "The answer is exact.", f"{detail} {candidates_of(post)}".strip())
    if not post.converged:
        stop = "was interrupted" if post.estimates.interrupted else "ran out of time"
        return Verdict(
            "bad",
            "Not converged: do not rely on these numbers yet.",
            f"The run {stop} with doubts left: {'; '.join(checks['doubts'])}.",
        )
    reach = max(np.ceil(2000 * checks["largest_mcse"]) / 1000, 0.001)
    return Verdict(
        "good",
        "The run converged.",
        f"Its {sampling.chains} independent chains agree. More sampling is unlikely to move an "
        f"edge's probability by more than about {reach:g}. Other data or another model could."
        + drawn_cells_note(post),
    )


def as_typed(post: Result, message: str) -> str:
    """With its options spelled as in the run's own command."""
    return message if post.account.command.startswith("om.") else with_flags(message)


def outline(post: Result) -> str:
    """One line on the data and the method."""
    rows = [counted(post.dataset.rows, "row")] * bool(post.dataset.rows)
    if post.dataset.subjects is not None:
        rows[0] += f" in {counted(len(set(post.dataset.subjects)), 'cluster')}"
    rows += [counted(post.dataset.lags, "lag")] * bool(post.dataset.lags)
    method = post.method.title
    score = score_of(post)[0].removeprefix("the ").removeprefix("a ")
    return " · ".join([counted(len(post.labels), "variable"), *rows, score, method])


def score_of(post: Result) -> tuple[str, str]:
    local = MODELS.get(post.account.score, MODELS[CUSTOM])
    name, meaning = local.title, local.assumptions
    if has_ess(local.name):
        ess = post.options.model.ess_text.replace("auto", "weighed by the data")
        name += f" (equivalent sample size {ess})"
    return name, meaning


def prior_of(post: Result) -> str:
    kind, constant = split_prior(post.options.model.prior)
    if not post.dataset.rows and kind == "uniform":
        return "added nothing to the supplied scores"
    return {
        "fair": "made each number of parents equally likely",
        "uniform": "gave each parent set the same weight",
        "edge": f"multiplied a network's weight by {constant:g} for each edge",
        "parameter": f"multiplied a network's weight by {constant:g} for each free parameter",
    }[kind]


def knowledge_of(post: Result) -> str:
    """Every constraint, by name."""
    model = post.options.model

    def edges(pairs: Edges) -> str:
        return ", ".join(f"{source} → {target}" for source, target in pairs)

    tiers = " before ".join(f"({', '.join(tier)})" for tier in model.tiers)
    closed = ", ".join(map(str, model.forbid_within_tier))
    odds = model.edge_odds if isinstance(model.edge_odds, tuple) else ()
    statements = {
        "time tiers": tiers,
        "no edges within tier": closed,
        "without parents": ", ".join(model.root),
        "without children": ", ".join(model.outcome),
        "treatment, which precedes every outcome": ", ".join(model.treatment),
        "required edges": edges(model.require),
        "forbidden edges": edges(model.forbid),
        "the only edges allowed": edges(model.allow),
        "prior odds multiplied": ", ".join(
            f"{source} {'—' if model.symmetric_odds else '→'} {target} by {times:g}"
            for source, target, times in odds
        ),
    }
    return "; ".join(f"{what}: {which}" for what, which in statements.items() if which)


def outliers_of(post: Result) -> str:
    """A stored run knows its outliers only from its warning."""
    found = (re.search(r"treated as missing: (.*)\. Check them", own) for own in post.warnings)
    return " ".join(
        f"Outliers that their rows did not account for were treated as missing: {own[1]}."
        for own in found
        if own
    )


def reading(post: Result) -> list[str]:
    """What was done to the table, as sentences that also serve the methods paragraph."""
    dataset, options = post.dataset, post.options.reading
    variables = counted(len(dataset.columns), "variable")
    if not dataset.rows:
        return [f"The input was a file of local scores for {variables}."]
    of_all = f" (of {dataset.rows_read:,} read)" if dataset.rows_read > dataset.rows else ""
    said = [f"The analysis used {counted(dataset.rows, 'row')}{of_all} and {variables}."]
    if gaps := gaps_handled(dataset, options.missing).total():
        read = sum(dataset.missing_cells.values())
        cells = f"{gaps:,} in all" if gaps == read else f"{gaps:,} in use, of {read:,} read"
        said.append(f"Missing cells ({cells}) were {GAPS[options.missing]}.")
    said += filter(None, [outliers_of(post)])
    if any(column.knots is not None for column in dataset.columns):
        said.append("Continuous variables were replaced by the normal scores of their ranks.")
    if any(column.cuts is not None for column in dataset.columns):
        said.append(
            f"Continuous variables were cut into up to {options.bins} bins of equal counts."
        )
    if survival := [column.name for column in dataset.columns if column.is_survival]:
        said.append(f"As a survival time, {' and '.join(survival)} had no children.")
    if covariates := dataset.covariates[len(dataset.lagged) :]:
        names = ", ".join(column.name for column in covariates)
        said.append(f"Every variable was adjusted for {names}.")
    if dataset.weights is not None:
        said.append(f"Rows were weighted, to a total of {dataset.weights.sum():,.6g}.")
    if dataset.intervened is not None:
        rows = counted(int(dataset.intervened.any(axis=0).sum()), "row")
        said.append(
            f"In {rows} a variable was set by intervention; such a row was left out of that "
            "variable's own score."
        )
    return said


def assumptions(post: Result) -> dict[str, str]:
    account, knowledge = post.account, knowledge_of(post)
    score, meaning = score_of(post)
    said = {
        "Network": " ".join(
            ["One network without cycles produced all rows.", *dependence_of(post.dataset)]
        )
        if dependence_of(post.dataset)
        else "One network without cycles produced all rows, each independently of the rest.",
        "Score": f"Networks were judged by {score}. {meaning}",
        "Prior": f"The structure prior {prior_of(post)}.",
        "Weighting": WEIGHTINGS[str(post.options.sampling.weighting)],
        "Parents": f"No variable has more than {counted(account.max_parents, 'parent')}. "
        + candidates_of(post),
        "Knowledge": f"The run was given {knowledge}."
        if knowledge
        else "No edge was required or ruled out beforehand.",
    }
    if directions := on_directions(post):
        said["Directions"] = directions
    if hidden := on_hidden(post):
        said["Hidden causes"] = hidden
    if pruning := pruning_of(post):
        said["Pruning"] = pruning
    return said


def pruning_of(post: Result) -> str:
    moved = pruning_bound(post)
    if moved is None:
        return (
            "Parent sets that were negligible in trial completions of the table were left out; "
            "with missing cells, the effect of this has no proven bound."
        )
    return bool(moved) * (
        f"Of the parent sets scored, {post.account.parent_sets:,} were kept; dropping the rest "
        f"moved at most {moved:.2g} of the posterior mass."
    )


def candidates_of(post: Result) -> str:
    """The parent sets that were never scored, and what they may hold."""
    families, bound = post.account.families, post.account.max_parents
    said = []
    if families.get("bound_decided_by") in ("budget", "time"):
        said.append(
            f"Sets of more than {counted(bound, 'parent')} were left out to save time, though they "
            "may matter."
        )
    if (full := families.get("scored_in_full_up_to", bound)) < bound:
        said.append(
            f"Sets of more than {counted(full, 'parent')} were drawn from screened candidates."
        )
    if beyond := post.diagnostics.get("mass_beyond_candidates", 0):
        said.append(
            f"Sets with two or more members beyond a variable's {families['most_candidates']} "
            "likeliest parents were left out."
        )
    if outside := max([beyond, *families.get("mass_outside", {}).values()]):
        said.append(
            "For any one variable, the sets left out held an estimated probability of at most "
            f"{outside:.2g}."
        )
    return " ".join(said)

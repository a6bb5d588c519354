"""What the page says of a run, for a reader who does not know the method."""

from typing import NamedTuple

import numpy as np

from ordermcmc.models.registry import CUSTOM, MODELS, has_ess
from ordermcmc.options.model import split_prior
from ordermcmc.options.spelling import with_flags
from ordermcmc.result import Result
from ordermcmc.views.names import counted
from ordermcmc.views.summary import dependence_of, gaps_handled, on_directions, pruning_bound

CAUSES = (
    "An arrow may be read as a cause only if nothing left out of the table influences two of its "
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
        if post.feature("edge").mcse.any():
            detail = "Every feature was averaged over independent draws, with the errors shown."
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
        f"edge's probability by more than about {reach:g}. Other data or another model could.",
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


def knowledge_of(post: Result) -> list[str]:
    model = post.options.model
    counts = {
        "forbidden edge": model.forbid,
        "required edge": model.require,
        "allowed edge": model.allow,
        "root": model.root,
        "treatment": model.treatment,
        "outcome": model.outcome,
        "time tier": model.tiers,
    }
    given = [counted(len(items), thing) for thing, items in counts.items() if items]
    return given + ["prior odds for single edges"] * (model.edge_odds is not None)


def reading(post: Result) -> list[str]:
    """What was done to the table, as sentences that also serve the methods paragraph."""
    dataset, options = post.dataset, post.options.reading
    variables = counted(len(dataset.columns), "variable")
    if not dataset.rows:
        return [f"The input was a file of local scores for {variables}."]
    of_all = f" (of {dataset.rows_read:,} read)" if dataset.rows_read > dataset.rows else ""
    said = [f"The analysis used {counted(dataset.rows, 'row')}{of_all} and {variables}."]
    if gaps := gaps_handled(dataset, options.missing).total():
        said.append(f"Missing cells ({gaps:,} in all) were {GAPS[options.missing]}.")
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
    account, model = post.account, post.options.model
    score, meaning = score_of(post)
    edges = [f"{name} has no parents" for name in model.root]
    edges += [f"{name} has no children" for name in model.outcome]
    edges += [f"{name} comes before every outcome" for name in model.treatment]
    edges += [f"{a} → {b} is required" for a, b in model.require]
    edges += [f"{a} → {b} is forbidden" for a, b in model.forbid]
    edges += [f"tier {n} holds {', '.join(tier)}" for n, tier in enumerate(model.tiers, 1)]
    edges += [f"no edge lies within tier {number}" for number in model.forbid_within_tier]
    edges += ["every edge that is not listed is ruled out"] * bool(model.allow)
    knowledge = f"{', '.join(knowledge_of(post))}{': ' * bool(edges)}{'; '.join(edges[:20])}"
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
        "Knowledge": f"The run was given {knowledge}{' and more' * (len(edges) > 20)}."
        if knowledge
        else "No edge was required or ruled out beforehand.",
    }
    if directions := on_directions(post):
        said["Directions"] = directions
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
    full = post.account.families.get("scored_in_full_up_to", post.account.max_parents)
    if full >= post.account.max_parents:
        return ""
    return f"Sets of more than {counted(full, 'parent')} were drawn from screened candidates."

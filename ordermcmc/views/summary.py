"""A result in words, and as the facts of `summary.json`."""

import json
import math
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ordermcmc.core.text import aligned, printable, short
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.models.registry import MODELS, has_ess
from ordermcmc.options.spelling import extended
from ordermcmc.queries.hidden import causes_of
from ordermcmc.queries.sizes.links import sized_links
from ordermcmc.queries.tables import mass_at_bound
from ordermcmc.result import Result
from ordermcmc.result.account import to_json
from ordermcmc.views.findings import DOUBTFUL, findings
from ordermcmc.views.knowledge import knowledge_to_add
from ordermcmc.views.names import ARROWS, counted, distinct_labels, size_text, some

LINKS_SHOWN = 15
LINE_WIDTH = 100

BY_SHAPE = "Arrows also rest on the shapes of curves and noise, which mislead on some real tables."
GAP_HANDLING = {
    "auto": "averaged over",
    "impute": "averaged over",
    "drop": "rows dropped",
    "category": "a category",
}


def facts(post: Result) -> dict[str, Any]:
    # JSON has no NaN or infinity.
    return json.loads(to_json(_facts(post)), parse_constant=lambda _: None)


def _facts(post: Result) -> dict[str, Any]:
    dataset, account, sampling = post.dataset, post.account, post.options.sampling
    columns = dataset.all_columns
    return {
        "converged": post.converged,
        "verdict": verdict(post),
        "method": sampling.method,
        "weighting": sampling.weighting,
        "score": account.score,
        "ess": post.options.model.ess,
        "prior": post.options.model.prior,
        "directions": post.options.model.directions,
        "order_rows": post.order_rows,
        "hidden": len(causes_of(post)),
        "max_parents": account.max_parents,
        "seed": sampling.seed,
        "chains": sampling.chains,
        "tolerance": sampling.tolerance,
        "source": dataset.source,
        "rows": dataset.rows,
        "rows_read": dataset.rows_read,
        "columns": {column.name: column.kind for column in dataset.columns},
        "covariates": {column.name: column.kind for column in dataset.covariates},
        "cluster": dataset.cluster,
        "time": ", ".join(dataset.time) or None,
        "lags": dataset.lags,
        "levels": {column.name: list(column.levels) for column in columns if column.levels},
        "missing": post.options.reading.missing,
        "missing_cells": dict(dataset.missing_cells),
        "censored_cells": _censored_cells(dataset),
        "set_aside": dict(dataset.set_aside),
        "parent_sets": account.parent_sets,
        "pruned_mass": pruning_bound(post),
        "mass_at_bound": dict(zip(dataset.names, mass_at_bound(post).tolist(), strict=True)),
        "families": account.families,
        "diagnostics": post.diagnostics,
        "log_evidence": post.log_evidence,
        "seconds": {stage: round(seconds, 3) for stage, seconds in account.seconds.items()},
        "warnings": list(post.warnings),
        "command": account.command,
        "version": account.version,
    }


def gaps_handled(dataset: Dataset, missing: str) -> Counter[str]:
    """By column. Only those in the rows that were used are averaged over."""
    gaps = Counter(dataset.missing_cells)
    if missing in ("auto", "impute"):
        gaps &= Counter({column.name: int(column.gaps.sum()) for column in dataset.all_columns})
    return +gaps


def sampled_gaps(post: Result) -> bool:
    """Whether the chains imputed the missing cells, and the score did not."""
    return "imputations" in post.diagnostics


def pruning_bound(post: Result) -> float | None:
    """The proof is for one table of scores, and says nothing of an average over completions."""
    return None if sampled_gaps(post) else post.account.pruned_mass


def has_drawn_edges(post: Result) -> bool:
    """Whether an exact method had to draw DAGs for them, as under robust directions it may."""
    is_over_dags = post.options.sampling.weighting == "dag"
    return post.is_coarsened and is_over_dags and bool(post.feature("edge").mcse.any())


def drawn_cells_note(post: Result) -> str:
    """A sentence on the error that more sampling would not reduce, if it is worth one."""
    error = post.diagnostics.get("drawn_cells_error", 0.0)
    drawn = "hidden causes" if post.with_hidden else "missing cells"
    note = f" Estimating the {drawn} adds an error of up to {error:.2f}, which mcse includes."
    return note * (error >= 0.005)


def verdict(post: Result) -> str:
    return _of_the_method(post) + drawn_cells_note(post) * post.converged


def _of_the_method(post: Result) -> str:
    kind, checks = post.method.kind, post.diagnostics
    if kind == "search":
        return "Biased: an average over high-scoring DAGs only, with no error bars."
    if kind == "exact":
        drawn = post.estimates.draws.independent
        if has_drawn_edges(post):
            return "From independent draws of the exact posterior."
        return "Exact edges; other features from independent draws." if drawn else "Exact."
    if not post.converged:
        stop = "interrupted" if post.estimates.interrupted else "out of time"
        return f"Not converged ({stop}): {'; '.join(checks.get('doubts', ()))}.{_advice(post)}"
    figures = [f"largest standard error {checks['largest_mcse']:.4f}"]
    if checks["rhat"] is not None:
        figures += [f"R-hat {checks['rhat']:.3f}", f"effective sample size {checks['ess']:,.0f}"]
    return f"Converged: {', '.join(figures)}."


def caveat(post: Result) -> str:
    """What a figure must say of its run, since it will be seen apart from the verdict."""
    if post.method.kind == "search":
        return "Biased: these probabilities come from hill-climbing."
    return "" if post.converged else "Not converged: do not rely on this figure yet."


def _advice(post: Result) -> str:
    """The variables with the largest errors, and about the time that the run needs."""
    sampling, error = post.options.sampling, post.diagnostics["largest_mcse"]
    if _was_cut_short(post):
        fewer = max(post.account.max_parents, 1)
        return f" Give `max_time={_time_needed(post)}`, or accept `max_parents={fewer}`."
    if error <= sampling.tolerance:
        return ""
    errors = np.maximum(post.feature("edge").mcse, post.feature("markov").mcse)
    worst = np.maximum(errors, errors.T).max(axis=0)
    slow = [
        v
        for v in np.argsort(-worst, kind="stable")
        if worst[v] > max(sampling.tolerance, error / 2)
    ]
    return (
        f" The errors are largest at {some([short(post.dataset.names[v]) for v in slow])}. "
        f"Allow `max_time={_time_needed(post)}`, "
        f"or accept `tolerance={math.ceil(1000 * error) / 1000}`."
    )


def _was_cut_short(post: Result) -> bool:
    return post.account.families.get("bound_decided_by") == "time"


def _time_needed(post: Result) -> int:
    sampling, error = post.options.sampling, post.diagnostics["largest_mcse"]
    if _was_cut_short(post):
        return math.ceil(10 * sampling.max_time)
    # The error falls with the square root of the work, at best.
    seconds = post.account.seconds.get("sampling", 0.0) * (error / sampling.tolerance) ** 2
    return math.ceil(2 * max(sampling.max_time, seconds))


def resuming(post: Result, **more: Any) -> str:
    """The command that goes on with an unconverged run, if its chains were saved."""
    if post.converged or (folder := post.annex.chains_folder) is None:
        return ""
    own = {"max_time": _time_needed(post), "out": str(folder), "resume": True} | more
    return extended(post.account.command, {name: value for name, value in own.items() if value})


def text_summary(post: Result, *, for_shell: bool = False, **more: Any) -> str:
    """The findings, the likeliest links, what was read, the model and the verdict.

    A bad verdict comes first, with the command that resumes the run, given any `more` options.
    A run without knowledge of order ends with some to paste, as keywords or `for_shell`.
    """
    command = resuming(post, **more)
    resume = ["To sample for longer:", f"  {command}"] * bool(command)
    sections = [
        *[[verdict(post), *resume]] * (not post.converged),
        _findings(post),
        link_lines(post),
        reading_lines(post.dataset, post.options.reading.missing),
        [
            *_model(post),
            *(f"Warning: {warning}" for warning in post.warnings),
            *[verdict(post)] * post.converged,
        ],
        knowledge_to_add(post, for_shell),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def trace_title(trace: str, names: Sequence[str]) -> str:
    """A trace such as "edge[3,5]", in the variables' names."""
    if not (match := re.fullmatch(r"(\w+)\[(\d+),(\d+)\]", trace)):
        return trace.replace("_", " ")
    labels = distinct_labels(names)
    source, target = (labels[int(number)] for number in match.groups()[1:])
    return f"{source} → {target}" if match[1] == "edge" else f"{source} – {target} ({match[1]})"


def _censored_cells(dataset: Dataset) -> dict[str, int]:
    return {c.name: int(abs(c.sides).sum()) for c in dataset.all_columns if c.censored is not None}


def reading_lines(dataset: Dataset, missing: str) -> list[str]:
    if not dataset.rows:
        return [f"Read the scores of {len(dataset.columns)} variables."]
    of_all = f" of {dataset.rows_read:,}" if dataset.rows_read > dataset.rows else ""
    lines = [f"Used {dataset.rows:,}{of_all} rows and {len(dataset.columns)} variables."]
    for kind, count in Counter(column.kind for column in dataset.columns).most_common():
        columns = [_with_levels(column) for column in dataset.columns if column.kind == kind]
        lines.append(f"  {count} {kind}: {some(columns)}")
    lines += [f"  {sentence}" for sentence in dependence_of(dataset)]
    if covariates := dataset.covariates[len(dataset.lagged) :]:
        lines.append(f"  Adjusted for: {some([_with_levels(c) for c in covariates])}")
    if dataset.weights is not None:
        lines.append(f"  Rows are weighted, to a total of {dataset.weights.sum():,.6g}")
    if dataset.intervened is not None:
        rows_set = zip(dataset.names, dataset.intervened.sum(axis=1), strict=True)
        targets = [f"{short(name)} {count:,}" for name, count in rows_set if count]
        lines.append(f"  Rows set by intervention: {some(targets) or 'none'}")
    if gaps := gaps_handled(dataset, missing):
        counts = some([f"{short(name)} {count:,}" for name, count in gaps.most_common()])
        lines.append(f"  Missing cells ({GAP_HANDLING[missing]}): {counts}")
    if censored := _censored_cells(dataset):
        lines.append(
            f"  Censored cells: {some([f'{short(n)} {c:,}' for n, c in censored.items()])}"
        )
    by_reason: dict[str, list[str]] = {}
    for name, reason in dataset.set_aside.items():
        by_reason.setdefault(reason, []).append(short(name))
    lines += [f"  Set aside ({reason}): {some(names)}" for reason, names in by_reason.items()]
    wrapper = textwrap.TextWrapper(LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return [part for line in lines for part in wrapper.wrap(printable(line))]


def dependence_of(dataset: Dataset) -> list[str]:
    """How dependent rows were modelled, and how to turn that off."""
    sentences = []
    if dataset.subjects is not None:
        within = f" within {short(dataset.cluster_within)}" if dataset.cluster_within else ""
        sentences.append(
            f"Rows are clustered by {short(str(dataset.cluster))}{within}, in "
            f"{len(set(dataset.subjects)):,} groups. "
            "To count them as independent, ignore that column."
        )
    if dataset.groupings:
        sentences.append(
            f"Rows are compared within each {some(list(map(short, dataset.groupings)))}."
        )
    if dataset.time:
        sentences.append(
            f"Rows are ordered by {' and '.join(map(short, dataset.time))}, with a trend and "
            f"{dataset.lags} {'lag' if dataset.lags == 1 else 'lags'}; rows without that past "
            "serve only as the past of others. For a static network, ignore the time."
        )
    return sentences


def _with_levels(column: Column) -> str:
    return f"{short(column.name)} ({len(column.levels)})" if column.levels else short(column.name)


def _findings(post: Result) -> list[str]:
    def wrapped(text: str, first: str) -> list[str]:
        wrapper = textwrap.TextWrapper(LINE_WIDTH, first, " " * len(first), break_on_hyphens=False)
        return wrapper.wrap(printable(text))

    lines = []
    for lead, details in findings(post):
        lines += wrapped(lead, "")
        lines += [line for own in details for line in wrapped("".join(own), "  * ")]
    return lines


def link_lines(post: Result) -> list[str]:
    labels, sized = distinct_labels([c.name for c in post.dataset.all_columns]), sized_links(post)
    links = [link for link in sized.links if link.probability >= DOUBTFUL]
    links.sort(key=lambda link: (-round(link.probability, 3), -np.nan_to_num(link.size)))
    rows = [
        (
            labels[link.source],
            "->" if link.directed else "--",
            labels[link.target],
            f"{link.probability:11.3f}",
            f"{size_text(link):>5}",
        )
        for link in (*links[:LINKS_SHOWN], *sized.lagged[:LINKS_SHOWN])
    ]
    if not rows:
        return []
    more = len(links) + len(sized.lagged) - len(rows)
    return [
        "Likeliest links (probability: the strength in links.csv; size: a partial correlation)",
        *aligned([("", "", "", "probability", " size"), *rows]),
        *[f"  and {more} more with a probability of 0.1 or above"] * (more > 0),
        f"  {ARROWS}",
    ]


def on_directions(post: Result) -> str:
    """What the arrows rest on, where that is not the literal posterior."""
    if post.is_coarsened:
        return (
            "Directions allow for faint effects and for links that are missing by chance. They "
            f"rest on the worth of {post.order_rows:,} rows, and links on all of them."
        )
    return BY_SHAPE * (post.options.model.directions == "shape")


def on_hidden(post: Result) -> str:
    """How any hidden causes were found."""
    if not (record := post.diagnostics.get("hidden")):
        return ""
    return (
        f"Hidden causes were fitted as linear, by {record['searches']} searches of which "
        f"{record['agreeing']} ended at the best. The answer rests on "
        f"{counted(record['explanations'], 'explanation')} by them."
    )


def _model(post: Result) -> list[str]:
    account, model, sampling = post.account, post.options.model, post.options.sampling
    ess = f" (ess {model.ess_text})" if has_ess(account.score) else ""
    prior = f", {model.prior} prior" if post.dataset.rows else ""
    chosen = " (auto)" if model.max_parents == "auto" else ""
    moved = pruning_bound(post) or 0
    pruned = f" Pruning moved at most {moved:.2g} of the posterior."
    evidence = "" if post.log_evidence is None else f", log evidence {post.log_evidence:.3f}"
    if evidence and account.score in MODELS and MODELS[account.score].is_approximate:
        evidence += " over no edges"
    return [
        f"Model: {account.score} score{ess}{prior}, {sampling.weighting} weighting, "
        f"at most {account.max_parents} parent{'s' * (account.max_parents != 1)}{chosen}.",
        *textwrap.wrap(on_directions(post), LINE_WIDTH),
        *textwrap.wrap(on_hidden(post), LINE_WIDTH),
        f"Method: {post.method.title}, seed {sampling.seed}{evidence}."
        + (pruned if moved >= 1e-6 else ""),
    ]

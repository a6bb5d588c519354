"""Filling in the templates. Jinja escapes every value, so users' text stays text."""

from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ordermcmc.checks.reruns import Reruns
from ordermcmc.core.drafts import replacing
from ordermcmc.core.text import printable
from ordermcmc.queries.consensus import consensus
from ordermcmc.queries.sizes.links import PROBABLE, sized_links
from ordermcmc.result import Result
from ordermcmc.views import checking, findings, names, summary
from ordermcmc.views.diagram import shapes
from ordermcmc.views.diagram.scene import Scene
from ordermcmc.views.differences import Differences
from ordermcmc.views.effect_table import effect_rows
from ordermcmc.views.report import commands, drawings, methods, prose, tables
from ordermcmc.views.report.survival import survival_charts

MOST_VARIABLES_DRAWN_IN_NOTEBOOK = 60
LINKS_IN_NOTEBOOK = 10


def write_report(
    post: Result, path: str | Path, reruns: Reruns | None = None, *, all_effects: bool = False
) -> None:
    """Write one HTML file, which needs no other file and no network.

    It holds the effects on any outcomes, and any others that the run has stored. A page with
    `all_effects` lies in a run folder, so it can give the shell command for each other effect.
    """
    with names.lists_in_full():
        effects = effect_rows(post)
        is_tabled = bool(findings.outcomes_of(post))
        stages = drawings.network_stages(post.whole)
        nodes = *post.whole.dataset.columns, *post.dataset.lagged
        results = {
            "names": [printable(own.name) for own in nodes],
            "present": tables.present_variables(post.whole),
            "features": tables.feature_tables(post.whole),
            "effects": tables.effect_sentences(post, effects),
            "curves": drawings.link_curves(post),
            "survival": survival_charts(post, effects),
            "words": commands.effect_words(post, is_in_folder=all_effects),
            "knowledge": commands.tier_editor(post),
        }
        _write(
            path,
            "report.html",
            post,
            results=results,
            stages=stages,
            floor=drawings.floor_note(post.whole, stages),
            findings=findings.findings(post),
            effects=[row for row in effects if is_tabled or row.identified],
            central=tables.central_variables(post),
            groups=drawings.groups_shown(post.whole),
            between=tables.between_subjects(post),
            checks=tables.checks(post),
            remarks=checking.remarks(post, reruns),
            reruns=reruns,
            charts=drawings.chain_charts(post),
            columns=tables.columns_read(post),
            reading=prose.reading(post),
            assumptions=prose.assumptions(post),
            methods=methods.paragraph(post, has_effects=bool(effects)),
        )


def write_difference(post: Result, differences: Differences, path: str | Path) -> None:
    """The page of `om.difference`, whose joint network is `post`. It has no script."""
    scene = Scene.of_run(post.whole, consensus(post.whole))
    table, number = differences.table, post.dataset.index
    probable = table[table["probability"] >= PROBABLE]
    pairs = zip(map(number, probable["source"]), map(number, probable["target"]), strict=True)
    _write(
        path,
        "difference.html",
        post,
        differences=differences,
        diagram=shapes.diagram_of(scene, scene.best_layout),
        marked=[sorted(pair) for pair in pairs],
        reading=prose.reading(post),
    )


def _write(path: str | Path, template: str, post: Result, **values: Any) -> None:
    file = PureWindowsPath(post.dataset.source).name  # It splits at either kind of slash.
    page = _render(template, post, title=file or "A Bayesian network", **values)
    with replacing(Path(path).expanduser()) as draft:
        draft.write_text(page, "utf-8")


def notebook_summary(post: Result) -> str:
    """The verdict, the network if it is small, and the likeliest links. It has no script."""
    small = len(post.labels) <= MOST_VARIABLES_DRAWN_IN_NOTEBOOK
    scene = Scene.of_run(post.whole, consensus(post.whole))
    return _render(
        "notebook.html",
        post,
        diagram=shapes.diagram_of(scene, scene.best_layout) if small else None,
        findings=findings.findings(post),
        labels=names.distinct_labels(post.dataset.names),
        links=sized_links(post).links[:LINKS_IN_NOTEBOOK],
    )


def _render(template: str, post: Result, **values: Any) -> str:
    shared = {"verdict": prose.verdict(post), "outline": prose.outline(post)}
    return _templates().get_template(template).render(post=post, **shared, **values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("ordermcmc.views.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    templates.globals |= {
        "shapes": shapes,
        "summary": summary,
        "prose": prose,
        "checking": checking,
    }
    templates.globals |= {"words": names, "found": findings}
    templates.filters["points"] = drawings.points
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates

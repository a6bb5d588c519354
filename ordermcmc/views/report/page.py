"""Filling in the templates. Jinja escapes every value, so users' text stays text."""

from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ordermcmc.checks.reruns import Reruns
from ordermcmc.checks.sizes import sized_links
from ordermcmc.core.drafts import replacing
from ordermcmc.core.text import printable
from ordermcmc.queries.consensus import consensus
from ordermcmc.result import Result
from ordermcmc.views import checking, findings, names, summary
from ordermcmc.views.diagram import shapes
from ordermcmc.views.diagram.scene import Scene
from ordermcmc.views.report import drawings, methods, prose, tables

MOST_VARIABLES_DRAWN_IN_NOTEBOOK = 60
LINKS_IN_NOTEBOOK = 10


def write_report(
    post: Result, path: str | Path, reruns: Reruns | None = None, *, all_effects: bool = False
) -> None:
    """Write one HTML file, which needs no other file and no network.

    It holds the effects on any outcomes. Those of other pairs take seconds, so they are there only
    with `all_effects`, as in a run folder, which needs them anyway.
    """
    file = PureWindowsPath(post.dataset.source).name  # It splits at either kind of slash.
    effects = findings.cheap_effects(post) if all_effects or findings.outcomes_of(post) else []
    page = _render(
        "report.html",
        post,
        title=file or "A Bayesian network",
        stages=drawings.network_stages(post),
        features=tables.feature_tables(post),
        names=[printable(name) for name in post.dataset.names],
        checks=tables.checks(post),
        remarks=checking.remarks(post, reruns),
        reruns=reruns,
        findings=findings.findings(post),
        on_outcomes=effects * bool(findings.outcomes_of(post)),
        effects=[
            [*map(post.dataset.index, row[1:3]), printable(findings.effect_sentence(post, row))]
            for row in effects
        ],
        lagged=sized_links(post).lagged,
        inputs=names.distinct_labels([column.name for column in post.dataset.all_columns]),
        curves=drawings.link_curves(post),
        charts=drawings.chain_charts(post),
        columns=tables.columns_read(post),
        reading=prose.reading(post),
        assumptions=prose.assumptions(post),
        methods=methods.paragraph(post, has_effects=bool(effects)),
    )
    with replacing(Path(path).expanduser()) as draft:
        draft.write_text(page, "utf-8")


def notebook_summary(post: Result) -> str:
    """The verdict, the network if it is small, and the likeliest links. It has no script."""
    small = len(post.labels) <= MOST_VARIABLES_DRAWN_IN_NOTEBOOK
    scene = Scene.of_run(post, consensus(post))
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

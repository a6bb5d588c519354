"""The checks on the model, in sentences."""

from typing import Any, NamedTuple

from ordermcmc.checks.colliders import double_colliders
from ordermcmc.checks.reruns import Reruns
from ordermcmc.data.resampling import SHARE_KEPT, unit_of
from ordermcmc.queries.sizes.links import NEGLIGIBLE, PROBABLE, sized_links
from ordermcmc.result import Result
from ordermcmc.views.names import counted, distinct_labels, link_text, size_text, some

STABLE = 0.5
SHOWN = 5


class Remark(NamedTuple):
    topic: str
    passed: bool
    text: str


def remarks(post: Result, reruns: Reruns | None = None) -> list[Remark]:
    """The cheap checks always, and the others if they were run."""
    if not post.dataset.rows:
        return []
    said = []
    if reruns and reruns.resamples:
        said.append(_stability(post, reruns))
    if reruns and len(reruns.decoys):
        said.append(_decoys(reruns))
    if reruns:
        said.append(_residuals(reruns))
    if reruns and reruns.unconverged:
        runs = counted(reruns.unconverged, "further run")
        said.append(Remark("Convergence", False, f"{runs} did not converge. Allow more time."))
    return [*said, _negligible(post), _hidden(post)]


def _stability(post: Result, reruns: Reruns) -> Remark:
    probable = reruns.stability[reruns.stability.probability >= PROBABLE]
    frail = probable[probable.stability < STABLE].sort_values("stability", kind="stable")
    text = (
        f"{len(probable) - len(frail)} of {counted(len(probable), 'probable link')} stayed "
        f"probable in at least half of {counted(reruns.resamples, 'subsample')}, each of "
        f"{SHARE_KEPT:.0%} of the {unit_of(post.dataset)}."
    )
    if len(frail):
        named = [f"{pair_text(row)} ({row.stability:.0%})" for row in frail.itertuples()]
        text += f" These are weak, or rest on a few of them: {some(named)}."
    return Remark("Stability", frail.empty, text)


def pair_text(row: Any) -> str:
    return f"{row.source}{f'[t-{row.lag}]' * bool(row.lag)} and {row.target}"


def _decoys(reruns: Reruns) -> Remark:
    table = reruns.decoys
    fooled = table[table.probability >= PROBABLE]
    text = (
        f"{len(fooled)} of {counted(len(table), 'shuffled column')} got a probable link. The "
        f"likeliest such link had probability {table.probability.max():.2f}."
    )
    if len(fooled):
        named = [f"{row.copy_of} with {row.linked_to}" for row in fooled.itertuples()]
        text += f" Links like these may be false in the real table too: {some(named)}."
    return Remark("Decoys", fooled.empty, text)


def _residuals(reruns: Reruns) -> Remark:
    table = reruns.residuals
    poor = [f"{row.variable} ({row.fault})" for row in table.itertuples() if row.fault]
    text = f"{len(table) - len(poor)} of {len(table)} variables show no misfit to their parents."
    return Remark("Residuals", not poor, text + f" The rest: {some(poor, SHOWN)}." * bool(poor))


def _negligible(post: Result) -> Remark:
    sized = sized_links(post)
    labels = distinct_labels([column.name for column in post.dataset.all_columns])
    slight = [
        f"{link_text(link, labels)} ({size_text(link)})"
        for link in (*sized.links, *sized.lagged)
        if link.is_negligible
    ]
    text = f"Nearly certain, but of a size below {NEGLIGIBLE}: {some(slight)}."
    passed = f"No nearly certain link is clearly below a size of {NEGLIGIBLE}."
    return Remark("Negligible links", not slight, text if slight else passed)


def _hidden(post: Result) -> Remark:
    labels = distinct_labels(post.dataset.names)
    pairs = [f"({labels[a]}, {labels[b]})" for a, b in double_colliders(sized_links(post))]
    text = (
        "Something unmeasured may be at work. Linked, yet what acts on either does not reach the "
        f"other: {some(pairs, SHOWN)}."
    )
    passed = "No link shows a sign of one. Most causes of just two columns leave none."
    return Remark("Hidden causes", not pairs, text if pairs else passed)

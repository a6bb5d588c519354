"""Which conclusions depend on the priors."""

import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.api.inference import check_method, infer, run_options
from ordermcmc.api.pipeline import NotConvergedWarning, new_seed
from ordermcmc.api.posterior import Posterior
from ordermcmc.core.display import open_display
from ordermcmc.core.errors import InputError
from ordermcmc.core.progress import Progress
from ordermcmc.core.text import aligned, printable, short
from ordermcmc.core.workers import open_workers
from ordermcmc.data import read_dataset
from ordermcmc.families.model import build_model
from ordermcmc.inference.registry import method_of
from ordermcmc.io.jkl import is_jkl
from ordermcmc.models.registry import has_ess, may_be_flexible
from ordermcmc.queries.consensus import CLEAR_DIRECTION

BASELINE = "baseline"
ESS_VALUES = (0.1, 1.0, 10.0)
PRIORS = ("fair", "uniform", "edge:0.1")

# A shift of fewer standard errors than this may be simulation error.
NOISE = 3.0
LINKS_SHOWN = 25

_SIGNS = {"absent": "absent", "forward": "->", "backward": "<-", "undirected": "--"}
_COLUMNS = ("source", "target", "setting", "before", "after", "shift")


@dataclass(frozen=True, repr=False)
class Sensitivity:
    """`runs` holds the Posterior of the baseline, and that of each other setting by its name."""

    runs: dict[str, Posterior]

    @property
    def converged(self) -> bool:
        """Whether every run did."""
        return all(post.converged for post in self.runs.values())

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A row for each pair and setting whose conclusion is not the baseline's.

        A pair is absent if its link's probability is under 0.5. Otherwise it is forward or
        backward if nine tenths of that goes one way, or else undirected. `shift` is the largest
        change in the probability of the link or of either edge; the largest comes first.
        """
        baseline = self.runs[BASELINE]
        rows = [
            (baseline.labels[source], baseline.labels[target], setting, *change)
            for setting, post in self.runs.items()
            for source, target, *change in _changes(baseline, post)
        ]
        table = pd.DataFrame(rows, columns=_COLUMNS)
        return table.sort_values("shift", ascending=False, kind="stable", ignore_index=True)

    def table(self, feature: str = "edge") -> pd.DataFrame:
        """By (source, target), a feature's probability under each setting."""
        columns = {
            setting: post.table(feature).set_index(["source", "target"])["probability"]
            for setting, post in self.runs.items()
        }
        return pd.concat(columns, axis=1, sort=False)

    def __repr__(self) -> str:
        baseline = self.runs[BASELINE]
        model = baseline.options.model
        ess = f"ess={model.ess_text}, " if has_ess(baseline.account.score) else ""
        lines = [
            f"Baseline: {ess}prior={model.prior}, weighting={baseline.options.sampling.weighting}"
            f" ({baseline.account.score} score, seed {baseline.options.sampling.seed}).",
            f"Also tried: {'; '.join(list(self.runs)[1:])}.",
            "",
            *self._changed_links(),
            *(f"Warning: {warning}" for warning in baseline.warnings),
            *(f"{name}: {post.verdict}" for name, post in self.runs.items() if not post.converged),
        ]
        return "\n".join(map(printable, lines))

    def _changed_links(self) -> list[str]:
        pairs = list(self.changes.groupby(["source", "target", "before"], sort=False))
        if not pairs:
            return ["No conclusion about a link or its direction changes."]
        rows = [
            (short(source), short(target), _SIGNS[before], _describe(changes))
            for (source, target, before), changes in pairs[:LINKS_SHOWN]
        ]
        rest = len(pairs) - len(rows)
        return [
            f"Pairs whose conclusion changes ({len(pairs)}), the largest shift first:",
            *aligned([("", "", "baseline", "becomes"), *rows]),
            *([f"  and {rest} more"] if rest else []),
        ]


def sensitivity(
    data: Any,
    *,
    ess_values: Iterable[float] | None = None,
    priors: Iterable[str] | None = None,
    weightings: Iterable[str] | None = None,
    grid: bool = False,
    quiet: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Sensitivity:
    """Run again under other priors, and list the links whose conclusion changes.

    The `options` are those of `sample`, and set the baseline. Each of `ess_values` (0.1, 1 and
    10), `priors` (fair, uniform and edge:0.1) and `weightings` (both) is then tried alone, or
    with `grid` in every combination. An empty list leaves that setting as it is.
    """
    if is_jkl(data):
        raise InputError("The scores in a .jkl file cannot be varied. Give the table.")
    first = run_options(**options)
    if first.sampling.seed is None:
        first = first.with_sampling(seed=new_seed())
    dataset = read_dataset(data, first.reading, guesses_keys=may_be_flexible(first.model))
    model = build_model(dataset, first.model)
    score = model.score
    if ess_values is None:
        ess_values = ESS_VALUES if has_ess(score) else ()
    if weightings is None:
        weightings = method_of(first.sampling).weightings
    others = {
        "ess": _besides(first.model.ess, ess_values),
        "prior": _besides(first.model.prior, PRIORS if priors is None else priors),
        "weighting": _besides(first.sampling.weighting, weightings),
    }
    if others["ess"] and not has_ess(score):
        raise InputError(
            f"The {score} score has no ess. Leave out the ess values, or vary it under "
            "`score='bdeu'`, with `bins` to cut any measurements."
        )
    settings = {_name(change): first.changed(**change) for change in _plan(others, grid)}
    if len(settings) == 1:
        raise InputError("No setting differs from the baseline. Give another ess or prior.")
    for setting in settings.values():
        check_method(model, setting.sampling)
    runs: dict[str, Posterior] = {}
    with (
        open_display(quiet) as progress,
        open_workers(first.sampling.jobs, executor, scheduler) as workers,
    ):
        for number, (name, setting) in enumerate(settings.items(), 1):
            titled = _Titled(progress, f"Run {number} of {len(settings)} ({name})")
            model = build_model(dataset, setting.model)
            runs[name] = infer(model, setting, workers=workers, progress=titled)
            if runs[name].estimates.interrupted:
                raise KeyboardInterrupt
    for name, post in runs.items():
        if not post.converged:
            warnings.warn(f"{name}: {post.verdict}", NotConvergedWarning, stacklevel=2)
    return Sensitivity(runs)


class _Titled(Progress):
    def __init__(self, progress: Progress, title: str) -> None:
        self.progress = progress
        self.title = title

    def stage(self, title: str) -> None:
        self.progress.stage(f"{self.title}: {title}")

    def advance(self, fraction: float | None, detail: str = "") -> None:
        self.progress.advance(fraction, detail)


def _besides(baseline: Any, values: Any) -> list[Any]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [value for value in (values if several else [values]) if value != baseline]


def _plan(others: dict[str, list[Any]], grid: bool) -> Iterator[dict[str, Any]]:
    """The changes to make to the baseline, starting with none."""
    for values in product(*([None, *values] for values in others.values())):
        change = {name: v for name, v in zip(others, values, strict=True) if v is not None}
        if grid or len(change) <= 1:
            yield change


def _name(change: dict[str, Any]) -> str:
    parts = (f"{name}={value}".removesuffix(".0") for name, value in change.items())
    return ", ".join(parts) or BASELINE


def _conclusions(post: Posterior) -> np.ndarray:
    edge = post.feature("edge").probability
    link = edge + edge.T
    cases = [link < 0.5, edge >= CLEAR_DIRECTION * link, CLEAR_DIRECTION * link <= edge.T]
    return np.select(cases, ["absent", "forward", "backward"], "undirected")


def _changes(baseline: Posterior, post: Posterior) -> Iterator[tuple[int, int, str, str, float]]:
    """Pairs that change by more than simulation error, the baseline's likelier way round."""
    before, after = _conclusions(baseline), _conclusions(post)
    shift = np.zeros(before.shape)
    for name in ("edge", "link"):
        old, new = baseline.feature(name), post.feature(name)
        moved = np.abs(new.probability - old.probability)
        noise = NOISE * np.hypot(_own_error(baseline, old.mcse), _own_error(post, new.mcse))
        shift = np.maximum(shift, np.where(moved > noise, moved, 0))
    shift = np.maximum(shift, shift.T)
    for one, other in np.argwhere(np.triu((before != after) & (shift > 0))):
        pair = (other, one) if before[one, other] == "backward" else (one, other)
        yield *pair, str(before[pair]), str(after[pair]), float(shift[pair])


def _own_error(post: Posterior, mcse: np.ndarray) -> np.ndarray:
    """At most the chains'. All settings share the error of any drawn cells."""
    most = post.diagnostics.get("largest_mcse", post.options.sampling.tolerance)
    return np.asarray(np.nan_to_num(mcse).clip(max=most))


def _describe(changes: pd.DataFrame) -> str:
    by_conclusion = changes.groupby("after", sort=False)["setting"]
    return "   ".join(f"{_SIGNS[after]} with {'; '.join(names)}" for after, names in by_conclusion)

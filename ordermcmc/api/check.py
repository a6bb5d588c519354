"""A run, and the further runs that test it."""

import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.api.inference import infer
from ordermcmc.api.pipeline import sample
from ordermcmc.api.posterior import Posterior
from ordermcmc.checks.colliders import double_colliders
from ordermcmc.checks.reruns import Reruns, decoy_table, link_chances, stability_table
from ordermcmc.checks.residuals import family_fits
from ordermcmc.core.display import open_display
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable
from ordermcmc.core.workers import Workers, open_workers
from ordermcmc.data import Dataset
from ordermcmc.data.resampling import subsample, with_decoys
from ordermcmc.families.model import build_model
from ordermcmc.hidden.finding import clear_causes
from ordermcmc.inference.mcmc.missing.structural_em import scored_model
from ordermcmc.io.jkl import is_jkl
from ordermcmc.options import Options
from ordermcmc.options.fields import whole
from ordermcmc.queries.hidden import causes_of
from ordermcmc.queries.sizes.links import sized_links
from ordermcmc.result import Result
from ordermcmc.result.record import kept
from ordermcmc.views.checking import remarks

TOLERANCE = 0.05
"""Of the further runs, which need only tell whether a link is probable."""

FREE_OPTIONS = {"jobs", "max_time"}
"""A finished run does not settle these for the further runs."""

MOST_VARIABLES_SUMMED = 12
NO_ROWS = "These checks score other rows, so they need a table and one of the built-in scores."


@dataclass(frozen=True, eq=False, repr=False)
class Check(Reruns):
    """The checks on a run. Print it for the findings in words.

    Attributes
    ----------
    posterior
        The run on the whole table.
    stability
        Each link's `probability`, the share of subsamples in which it is probable (`stability`),
        and its `lowest` probability among them.
    decoys
        For each shuffled column, the `probability` of its likeliest link, and `expected_links`.
    residuals
        For each variable, the share `explained` by its parents, the `coverage` of its 90%
        intervals, and any `fault`.
    """

    posterior: Posterior

    @property
    def negligible(self) -> pd.DataFrame:
        """Source, target, probability and size of the nearly certain links that are tiny."""
        sized, columns = sized_links(self.posterior), self.posterior.dataset.all_columns
        rows = [
            (columns[link.source].label, columns[link.target].label, link.probability, link.size)
            for link in (*sized.links, *sized.lagged)
            if link.is_negligible
        ]
        return pd.DataFrame(rows, columns=["source", "target", "probability", "size"])

    @property
    def hidden_causes(self) -> pd.DataFrame:
        """The `variables` that may share an unmeasured cause, and the `pattern` that says so."""
        post = self.posterior
        pairs = [list(own) for own in double_colliders(sized_links(post))]
        patterns = {"one factor": _sharing_a_cause(post), "two colliders": pairs}
        rows = [
            (tuple(post.labels[variable] for variable in variables), pattern)
            for pattern, found in patterns.items()
            for variables in found
        ]
        return pd.DataFrame(rows, columns=["variables", "pattern"])

    def write_report(self, path: str | Path) -> None:
        """Write the run's report, with these checks in it."""
        from ordermcmc.views.report import write_report

        write_report(self.posterior, path, self)

    def __repr__(self) -> str:
        post = self.posterior
        lines = [
            f"{'ok  ' if passed else 'LOOK'}  {topic}: {text}"
            for topic, passed, text in remarks(post, self)
        ]
        lines += [f"Warning: {warning}" for warning in post.warnings]
        wrapper = textwrap.TextWrapper(100, subsequent_indent=" " * 6, break_on_hyphens=False)
        return "\n".join([printable(post.verdict), "", *map(wrapper.fill, map(printable, lines))])


def check(
    data: Any, *, resamples: int = 20, decoys: int = 10, quiet: bool = False, **options: Any
) -> Check:
    """Test a run: on subsamples, beside shuffled columns, and by each family's residuals.

    Parameters
    ----------
    data
        A table as `sample` takes it, or a `Posterior` that is already there.
    resamples
        How many subsamples to run on. Each holds 63% of the rows, clusters or blocks of time.
    decoys
        How many columns, at most, get a shuffled copy. One further run holds them all.
    quiet
        Show no progress.
    **options
        Those of `sample`. `max_time` holds for each run. A `Posterior` takes only that and `jobs`.
    """
    resamples, decoys = whole("resamples", resamples, least=0), whole("decoys", decoys, least=0)
    if isinstance(data, Posterior) and (settled := options.keys() - FREE_OPTIONS):
        raise InputError(f"A finished run has its options already. Leave out `{min(settled)}`.")
    if is_jkl(data) or callable(options.get("score")):
        raise InputError(NO_ROWS)
    post = data if isinstance(data, Posterior) else sample(data, quiet=quiet, **options)
    if not post.account.rebuildable:
        raise InputError(NO_ROWS)
    if post.estimates.interrupted:
        raise KeyboardInterrupt
    further = post.options.with_sampling(**{k: options[k] for k in FREE_OPTIONS & options.keys()})
    dataset, sampling = post.dataset, further.sampling
    for_rows, for_decoys, for_fits = np.random.default_rng(sampling.seed).spawn(3)
    # A prior network says nothing of new columns, and a survival time could be no parent.
    can_copy = [v for v, column in enumerate(dataset.columns) if not column.is_survival]
    count = decoys if post.options.model.prior_network is None else 0
    copied = sorted(for_decoys.permutation(can_copy)[:count].tolist())
    resampled, unconverged, decoyed = [], 0, post
    with (
        open_display(quiet) as progress,
        open_workers(sampling.jobs, None, None, progress) as workers,
    ):
        progress.stage("Subsamples")
        for done in range(resamples):
            progress.advance(done / resamples)
            part = _rerun(post, dataset.take(subsample(dataset, for_rows)), further, workers)
            resampled.append(link_chances(part))
            unconverged += not part.converged
        if copied:
            progress.stage("Decoys")
            decoyed = _rerun(post, with_decoys(dataset, copied, for_decoys), further, workers)
            unconverged += not decoyed.converged
        progress.stage("Residuals")
        fits = family_fits(post, for_fits)
    tables = stability_table(post, resampled), decoy_table(post, copied, decoyed), fits
    return Check(*tables, resamples, unconverged, post)


@kept
def _sharing_a_cause(post: Result) -> list[list[int]]:
    """The children of the run's causes, or else of one with evidence enough for a flag."""
    if causes := causes_of(post):
        return [sorted(map(post.dataset.index, own.variables)) for own in causes]
    model = build_model(post.dataset)
    clear = clear_causes(model, scored_model(model), faint_gain=0)
    if not clear or not clear.are_probable:
        return []
    return [sorted(clear.columns[own != 0].tolist()) for own in clear.found.best.loadings.T]


def _rerun(post: Posterior, dataset: Dataset, options: Options, workers: Workers) -> Posterior:
    """The same model, learnt afresh from another table. Decoys may be linked to anything."""
    chosen = replace(options.model, score=post.account.score, hidden=len(causes_of(post)))
    if chosen.allow:
        decoys = dataset.names[len(post.labels) :]
        pairs = [(decoy, name) for decoy in decoys for name in post.dataset.names]
        chosen = replace(chosen, allow=(*chosen.allow, *pairs, *((b, a) for a, b in pairs)))
    model = build_model(dataset, replace(chosen, max_parents=post.account.max_parents))
    options = options.with_sampling(tolerance=max(options.sampling.tolerance, TOLERANCE))
    if post.method.kind != "search":
        can_sum = (
            len(dataset.columns) + int(chosen.hidden) <= MOST_VARIABLES_SUMMED
            and not model.needs_imputation
        )
        options = options.with_sampling(method="exact" if can_sum else "order")
    again = infer(model, options, workers=workers, with_bootstrap=False)
    if again.estimates.interrupted:
        raise KeyboardInterrupt
    return again

"""From the runs that have hidden causes as columns to one result for the measured columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from ordermcmc.api.posterior import Posterior
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.hidden.explanations import Hidden
from ordermcmc.inference.drawn_cells import with_bootstrap_errors, with_gap_errors, with_link_errors
from ordermcmc.inference.pooling import pooled
from ordermcmc.options import Options
from ordermcmc.result.measured import measured_estimates

CUT_SHORT = "there was no time to finish with the hidden causes"


def with_hidden_causes(runs: Sequence[Posterior], hidden: Hidden, options: Options) -> Posterior:
    """`runs` are those of the first explanations, or of all. The `options` are the user's."""
    lead, explanations, dataset = runs[0], hidden.explanations[: len(runs)], hidden.model.dataset
    estimates = pooled([own.estimates for own in runs], [own.share for own in explanations])
    estimates = with_gap_errors(estimates, explanations[0].model)
    resamples = np.array([own.resamples for own in explanations])
    if hidden.link_errors is not None:
        errors = np.pad(hidden.link_errors, (0, len(hidden.expected)))
        estimates = with_link_errors(estimates, errors)
    elif resamples.sum() > 1:
        share = sum(own.share for own in explanations if own.resamples)
        estimates = with_bootstrap_errors(estimates, [r.estimates for r in runs], resamples, share)
    estimates = replace(estimates, diagnostics=estimates.diagnostics | {"hidden": hidden.record})
    if hidden.is_cut_short or len(runs) < len(hidden.explanations):
        estimates = estimates.doubted(CUT_SHORT)
    whole = replace(
        lead,
        options=replace(lead.options, sampling=options.sampling),
        estimates=estimates,
        completions=[
            table
            for run, own in zip(runs, explanations, strict=True)
            for table in islice(cycle(run.completions), len(own.imputations))
        ],
        hidden_draws=np.vstack([[hidden.expected], *(own.imputations for own in explanations)]),
        used=lead.in_use,
    )
    count, warnings = len(dataset.columns), whole.warnings + hidden.warnings
    return Posterior(
        dataset,
        replace(whole.options, model=hidden.model.options),
        measured_estimates(estimates, count),
        replace(whole.account, model=hidden.model.record(), warnings=warnings),
        Knowledge(whole.knowledge.fixed[:count, :count]),
        [own.without(own.names[count:]) for own in whole.completions],
        with_hidden=whole,
    )

"""The error that drawn cells add to each probability: filled gaps, and hidden causes.

They are drawn before the chains start, so no amount of sampling reduces it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from ordermcmc.core.arrays import Floats
from ordermcmc.families.model import Model
from ordermcmc.inference.estimates import Estimates, Feature

PAIRS = ("edge", "link", "markov")

GAP_ERROR, OF_OTHER_COLUMNS = 0.6, 0.2
"""If a pair is unseen in the share u of the rows, other draws move its log odds by about 0.6 √u.

The table's mean share counts too. `benchmarks/stability.py` checks this.
"""


def with_gap_errors(estimates: Estimates, model: Model) -> Estimates:
    dataset = model.dataset
    if not dataset.has_gaps or model.draws_gaps or not model.rebuildable:
        return estimates
    is_seen, weights = ~dataset.gaps, dataset.row_weights()
    unseen = (1 - is_seen * weights @ is_seen.T / weights.sum()).clip(0)
    step = GAP_ERROR * np.sqrt(unseen + OF_OTHER_COLUMNS * (unseen.mean() - unseen))
    log_odds = logit(estimates.features["link"].probability.clip(0, 1))
    return with_link_errors(estimates, (expit(log_odds + step) - expit(log_odds - step)) / 2)


def with_link_errors(estimates: Estimates, errors: Floats) -> Estimates:
    """A link's two edges share its error as they do its probability."""
    edge = estimates.features["edge"].probability + 1e-12
    of_edges = errors * edge / (edge + edge.T)
    return _widened(estimates, {"link": errors, "markov": errors, "edge": of_edges})


def with_bootstrap_errors(
    estimates: Estimates, runs: Sequence[Estimates], counts: Floats, share: float
) -> Estimates:
    """Each of the `runs` stands for so many resamples. Together they have that `share`."""
    errors, weights = {}, counts / counts.sum()
    for name in estimates.features.keys() & PAIRS:
        found = np.stack([own.features[name].probability for own in runs], axis=-1)
        variance = (found - (found @ weights)[..., None]) ** 2 @ weights
        errors[name] = share * np.sqrt(variance / max(counts.sum() - 1, 1))
    return _widened(estimates, errors)


def _widened(estimates: Estimates, errors: dict[str, Floats]) -> Estimates:
    features = estimates.features | {
        name: Feature(probability, np.hypot(mcse, errors[name]))
        for name, (probability, mcse) in estimates.features.items()
        if name in errors
    }
    largest = np.hypot(errors["link"].max(), estimates.diagnostics.get("drawn_cells_error", 0.0))
    diagnostics = estimates.diagnostics | {"drawn_cells_error": float(largest)}
    return replace(estimates, features=features, diagnostics=diagnostics)

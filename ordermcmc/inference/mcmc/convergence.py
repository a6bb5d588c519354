"""Whether the chains have run long enough."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtri

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.inference.mcmc.tally import EDGE, Tally, standard_error

LARGEST_RHAT = 1.01
INFINITE_RHAT = 1e6  # JSON has no infinity.
LEAST_ESS = 400
TRACED_FEATURES = 6
TRACE_LENGTH = 1000

# Four chains give a rough standard error: by chance it is twice the true one under 1% of the time.
BETWEEN_ALLOWANCE = 2.0


class Assessment(NamedTuple):
    """`doubts` says in plain words why the run has not converged, and is empty if it has."""

    doubts: list[str]
    diagnostics: dict[str, Any]
    traces: dict[str, Floats]


def assess(tally: Tally, tolerance: float) -> Assessment:
    means, errors = tally.chain_means(), tally.errors()
    gap = float(np.ptp(means, axis=0).max())
    traces = _traces(tally, errors)
    rhat, ess = _rhat_and_ess(traces)
    doubts = []
    if len(tally.batches) < tally.fewest_batches:
        doubts.append("there are too few draws to judge")
    if errors.max() > tolerance:
        doubts.append(f"the largest standard error is {errors.max():.3g}, above {tolerance:g}")
    if (
        _between_chains(means)
        > np.maximum(BETWEEN_ALLOWANCE * tolerance, _by_chance(errors, len(means)))
    ).any():
        doubts.append(f"the chains differ by up to {gap:.3g}")
    if rhat is not None and rhat > LARGEST_RHAT:
        size = "infinite" if rhat == INFINITE_RHAT else f"{rhat:.3f}, above {LARGEST_RHAT}"
        doubts.append(f"R-hat is {size}")
    if ess is not None and ess < LEAST_ESS:
        doubts.append(f"the effective sample size is {ess:.0f}, below {LEAST_ESS}")
    diagnostics = {"rhat": rhat, "ess": ess, "largest_mcse": float(errors.max()), "chain_gap": gap}
    return Assessment(doubts, diagnostics, traces)


def slowness(tally: Tally) -> Floats:
    """Standard errors by place, but larger where the chains differ as if they were stuck."""
    return np.maximum(tally.errors(), _between_chains(tally.chain_means()) / BETWEEN_ALLOWANCE)


def _between_chains(chain_means: Floats) -> Floats:
    """The standard errors with each chain as one batch."""
    return standard_error(chain_means[None])


def _by_chance(errors: Floats, chains: int) -> Floats:
    """The spread that one of the noisiest features would pass in 5% of runs, if all mixed well."""
    noisiest, freedom = int((errors >= errors.max() / 2).sum()), max(chains - 1, 1)
    return np.asarray(errors * np.sqrt(chdtri(freedom, 0.05 / max(noisiest, 1)) / freedom))


def _traces(tally: Tally, errors: Floats) -> dict[str, Floats]:
    """The log score and the least certain features, at evenly spaced draws."""
    spaced = slice(None, None, max(1, tally.drawn // TRACE_LENGTH))
    dags = tally.draws("dags")[:, spaced]
    traces = {"log_score": tally.draws("log_score")[:, spaced]}
    for place in np.argsort(-errors[1:], kind="stable")[:TRACED_FEATURES]:
        kind, source, target = map(int, np.unravel_index(tally.tracked[place], tally.shape))
        present = _edge if kind == EDGE else _markov
        series = present(dags, source, target)
        if series.any() and not series.all():
            name = "edge" if kind == EDGE else "markov"
            traces[f"{name}[{source},{target}]"] = series.astype(float)
    return traces


def _edge(dags: Parents, source: int, target: int) -> Any:
    return (dags[:, :, target] == source).any(axis=-1)


def _markov(dags: Parents, one: int, other: int) -> Any:
    def children_of(parent: int) -> Any:
        return np.logical_or.reduce([dags[..., k] == parent for k in range(dags.shape[-1])])

    spouses = (children_of(one) & children_of(other)).any(axis=-1)
    return spouses | _edge(dags, one, other) | _edge(dags, other, one)


def _rhat_and_ess(traces: dict[str, Floats]) -> tuple[float | None, float | None]:
    """The worst split R-hat and effective sample size, or None where nothing varies."""
    # A series that is constant but for rounding would be judged by its rounding.
    varying = [series for series in traces.values() if np.ptp(series) > 1e-4]
    if not varying or varying[0].shape[1] < 8:
        return None, None
    with np.errstate(divide="ignore", invalid="ignore"):
        rhats, sizes = np.transpose([split_rhat_and_ess(series) for series in varying])
    rhat, ess = rhats.max(), sizes.min()
    rhat = np.nan_to_num(rhat, nan=INFINITE_RHAT, posinf=INFINITE_RHAT)
    return float(rhat), float(np.nan_to_num(ess))


def split_rhat_and_ess(series: Floats) -> tuple[float, float]:
    """Of (chains, draws), as Stan and ArviZ define them. Importing ArviZ outlasts a small run."""
    half = series.shape[1] // 2
    halves = np.vstack([series[:, :half], series[:, -half:]])
    means = halves.mean(axis=1)
    power = np.abs(np.fft.rfft(halves - means[:, None], 2 * half)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0))[:half] / half
    within, overall = covariance[0] * half / (half - 1), covariance[0] + means.var(ddof=1)
    correlation = np.append(1, 1 - (within - covariance[1:]) / overall)
    # Geyer's initial monotone sequence: pairs of lags, while their sums are positive and falling.
    pairs = correlation[: half - half % 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(0).sum() - 1
    return np.sqrt(overall / within), halves.size / max(time, 1 / np.log10(halves.size))

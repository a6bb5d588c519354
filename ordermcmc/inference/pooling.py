"""One answer from independent runs on the same variables, each with its share of the posterior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats
from ordermcmc.inference.estimates import Draws, Estimates, Feature

WORST = {"rhat": max, "ess": min, "chain_gap": max}


def pooled(runs: Sequence[Estimates], weights: Sequence[float]) -> Estimates:
    """The traces and best DAG are the first run's. The errors take the weights as given."""
    if len(runs) == 1:
        return runs[0]
    shares, features = np.divide(weights, sum(weights)), {}
    for name in runs[0].features:
        probabilities, errors = np.stack([own.features[name] for own in runs], axis=-1) * shares
        features[name] = Feature(probabilities.sum(-1).clip(0, 1), np.linalg.norm(errors, axis=-1))
    checks = dict(runs[0].diagnostics)
    for name, worst in WORST.items():
        if known := [own.diagnostics[name] for own in runs if own.diagnostics.get(name)]:
            checks[name] = worst(known)
    if "largest_mcse" in checks:
        judged = features.keys() & {"edge", "markov"}
        checks["largest_mcse"] = max(float(features[name].mcse.max()) for name in judged)
        checks["doubts"] = max((own.diagnostics["doubts"] for own in runs), key=len)
    return replace(
        runs[0],
        features=features,
        draws=_joined([own.draws for own in runs], shares),
        converged=all(own.converged for own in runs),
        diagnostics=checks,
        interrupted=any(own.interrupted for own in runs),
    )


def _joined(parts: Sequence[Draws], shares: Floats) -> Draws:
    """Run after run, as many as the longest has. They are then cut into chains of equal length."""
    shape, width = max(own.dags.shape[:2] for own in parts), max(p.dags.shape[3] for p in parts)
    counts = np.diff(np.round(shares.cumsum() * np.prod(shape)), prepend=0).astype(int)

    def join(arrays: Sequence[np.ndarray]) -> np.ndarray:
        flat = [own.reshape(-1, *own.shape[2:]) for own in arrays]
        taken = [own[np.arange(n) * len(own) // n] for own, n in zip(flat, counts, strict=True)]
        return np.concatenate(taken).reshape(*shape, *flat[0].shape[1:])

    gaps = [((0, 0),) * 3 + ((0, width - own.dags.shape[3]),) for own in parts]
    dags = [
        np.pad(own.dags, gap, constant_values=NO_PARENT)
        for own, gap in zip(parts, gaps, strict=True)
    ]
    orders = [own.orders for own in parts if own.orders is not None]
    return replace(parts[0], dags=join(dags), orders=join(orders) if orders else None)

"""What runs on subsamples and beside decoys say of a run's links."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats
from ordermcmc.queries.sizes.links import PROBABLE
from ordermcmc.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Reruns:
    """The checks that take further runs, or fits. `unconverged` counts runs that fell short."""

    stability: pd.DataFrame
    decoys: pd.DataFrame
    residuals: pd.DataFrame
    resamples: int
    unconverged: int


def link_chances(post: Result) -> Floats:
    """By [lag, source, target]. At lag 0 they are of an edge either way."""
    lagged = (post.estimates.features[f"lag{k + 1}"].probability for k in range(post.dataset.lags))
    return np.array([post.feature("link").probability, *lagged])


def stability_table(post: Result, resampled: list[Floats]) -> pd.DataFrame:
    """The links that are probable in the run or in any subsample, likeliest first."""
    whole, edge = link_chances(post), post.feature("edge").probability
    parts = np.reshape(resampled, (-1, *whole.shape))
    listed = (whole >= PROBABLE) | (parts >= PROBABLE).any(axis=0)
    listed &= ~np.eye(len(edge), dtype=bool) & bool(resampled)
    listed[0] &= (edge > edge.T) | np.triu(edge == edge.T)
    at = lags, sources, targets = np.nonzero(listed)
    own, labels = parts[:, lags, sources, targets], pd.Index(post.labels)
    table = pd.DataFrame({"source": labels[sources], "target": labels[targets], "lag": lags})
    table = table.assign(
        probability=whole[at],
        stability=(own >= PROBABLE).sum(axis=0) / max(len(own), 1),
        lowest=own.min(axis=0, initial=1),
    )
    return table.sort_values(["probability", "stability"], ascending=False, ignore_index=True)


def decoy_table(post: Result, copied: list[int], decoyed: Result) -> pd.DataFrame:
    """For each decoy, its likeliest link to a real variable, and how many it has on average."""
    n, chances = len(post.labels), link_chances(decoyed)
    both = np.concatenate([chances[:, n:, :n], chances[1:, :n, n:].swapaxes(1, 2)])
    labels = pd.Index(post.labels)
    table = pd.DataFrame(
        {
            "copy_of": labels[copied],
            "linked_to": labels[both.max(axis=0).argmax(axis=1)],
            "probability": both.max(axis=(0, 2)),
            "expected_links": both.sum(axis=(0, 2)),
        }
    )
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

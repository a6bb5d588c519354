"""Probabilities of the features that an engine leaves to be counted from its draws."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.inference.counting import batches, share
from ordermcmc.inference.estimates import Draws, Feature


def derive_feature(
    name: str, draws: Draws, knowledge: Knowledge | None, known: Callable[[str], Feature]
) -> Feature:
    """A feature from the draws, and from the `known` features that bound it."""
    if name in ("markov", "path"):
        probability, mcse = beyond_links(name, draws, known)
    else:
        probability, mcse = _in_class(name, draws, knowledge, known)
    mcse = np.where(np.isnan(known("edge").mcse), np.nan, mcse)
    np.fill_diagonal(probability, 0)
    np.fill_diagonal(mcse, 0)
    return Feature(probability, mcse)


def beyond_links(name: str, draws: Draws, known: Callable[[str], Feature]) -> Feature:
    """P(feature) = P(direct) + P(no link) · q, where only q = P(feature | no link) is counted.

    A link settles both features: it is a Markov edge, and a path one way and none the other. The
    engine knows links better than its draws do, and so a path is never less likely than its edge.
    """
    link = known("link")
    direct = known("edge") if name == "path" else link

    def unlinked() -> Iterator[tuple[Floats, Floats]]:
        for count, size in _counters(draws):
            edges = count("edge")
            links = edges + edges.T
            yield count(name) - (edges if name == "path" else links), size - links

    q, q_error = share(draws, unlinked())
    no_link = np.clip(1 - link.probability, 0, 1)
    if name == "path":  # The variance of (1 − q)·forward − q·backward, given that of their sum.
        forward, backward = direct.mcse**2, direct.mcse.T**2
        variance = (1 - q) * forward + q * backward - q * (1 - q) * link.mcse**2
    else:
        variance = ((1 - q) * link.mcse) ** 2
    mcse = np.sqrt(np.maximum(variance, 0) + (no_link * q_error) ** 2)
    return Feature(np.minimum(direct.probability + no_link * q, 1), mcse)


def _in_class(
    name: str, draws: Draws, knowledge: Knowledge | None, known: Callable[[str], Feature]
) -> Feature:
    """A plain count, kept within the features that imply it and that it implies."""
    counts = ((count(name), size) for count, size in _counters(draws, knowledge))
    probability, mcse = share(draws, counts)
    if name == "class_edge":
        return Feature(np.minimum(probability, known("edge").probability), mcse)
    least, most = known("class_edge").probability, known("path").probability
    return Feature(np.clip(probability, least, most), mcse)


def _counters(
    draws: Draws, knowledge: Knowledge | None = None
) -> Iterator[tuple[Callable[[str], Floats], Floats]]:
    """For each batch: a function that counts a feature in it, and the most that it could count."""
    variables = draws.dags.shape[2]
    for batch in batches(draws):
        dags = draws.dags[batch]
        weights = np.ones(len(dags)) if draws.weights is None else draws.weights[batch]
        count = partial(count_feature, dags, knowledge=knowledge, weights=weights)
        yield count, np.full((variables, variables), weights.sum())

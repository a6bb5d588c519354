"""Probabilities of the features that an engine leaves to be counted from its draws."""

from collections.abc import Callable, Iterator

import numpy as np

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.graphs.features import IN_CLASS, Pairs, ever_present
from ordermcmc.inference.counting import batches, share
from ordermcmc.inference.estimates import Draws, Feature


def derive_feature(
    name: str,
    draws: Draws,
    knowledge: Knowledge | None,
    known: Callable[[str], Feature],
    vetted: Callable[[Parents, Parents], Parents] | None = None,
) -> Feature:
    """A feature from the draws, and from the `known` features that bound it.

    Given the DAGs and the edges that their classes share, `vetted` gives those that count.
    """
    if name in ("markov", "path"):
        probability, mcse = beyond_links(name, draws, known)
    else:
        probability, mcse = _in_class(name, draws, knowledge, known, vetted)
    mcse[np.isnan(known("edge").mcse)] = np.nan
    np.fill_diagonal(probability, 0)
    np.fill_diagonal(mcse, 0)
    return Feature(probability, mcse)


def beyond_links(name: str, draws: Draws, known: Callable[[str], Feature]) -> Feature:
    """P(feature) = P(direct) + P(no link) · q, where only q = P(feature | no link) is counted.

    A link settles both features: it is a Markov edge, and a path one way and none the other. The
    engine knows links better than its draws do, and so a path is never less likely than its edge.
    """
    dags, edge = draws.dags.reshape(-1, *draws.dags.shape[2:]), known("edge")
    seen = ever_present(dags, name)
    pairs = Pairs(seen | seen.T | (known("link").probability > 0) | (known("link").mcse > 0))
    turned = np.append(np.argsort(pairs.sources, kind="stable"), -1)  # Each pair's reverse.
    link = Feature(*map(pairs.take, known("link")))
    direct = pairs.take(edge.probability) if name == "path" else link.probability

    def unlinked() -> Iterator[tuple[Floats, Floats]]:
        for own, weights in _batches(draws, draws.dags):
            edges = pairs.count(own, "edge", weights=weights)
            links = edges + edges[turned]
            settled = edges if name == "path" else links
            yield pairs.count(own, name, weights=weights) - settled, weights.sum() - links

    q, q_error = share(draws, unlinked())
    no_link = np.clip(1 - link.probability, 0, 1)
    if name == "path":  # The variance of (1 − q)·forward − q·backward, given that of their sum.
        forward = pairs.take(edge.mcse) ** 2
        variance = (1 - q) * forward + q * forward[turned] - q * (1 - q) * link.mcse**2
    else:
        variance = ((1 - q) * link.mcse) ** 2
    mcse = np.sqrt(np.maximum(variance, 0) + (no_link * q_error) ** 2)
    return Feature(pairs.as_matrix(np.minimum(direct + no_link * q, 1)), pairs.as_matrix(mcse))


def _in_class(
    name: str,
    draws: Draws,
    knowledge: Knowledge | None,
    known: Callable[[str], Feature],
    vetted: Callable[[Parents, Parents], Parents] | None,
) -> Feature:
    """A plain count, kept within the features that imply it and that it implies."""
    shared_edges, plain = IN_CLASS[name]
    dags = draws.dags.reshape(-1, *draws.dags.shape[2:])
    compelled = shared_edges(dags, knowledge)
    if vetted:
        compelled = vetted(dags, compelled)
    pairs = Pairs(ever_present(compelled, plain))
    counts = (
        (pairs.count(own, plain, weights=weights), weights.sum())
        for own, weights in _batches(draws, compelled.reshape(draws.dags.shape))
    )
    probability, mcse = share(draws, counts)
    least = pairs.take(known("class_edge").probability) if name == "class_path" else 0
    probability = np.clip(probability, least, pairs.take(known(plain).probability))
    return Feature(pairs.as_matrix(probability), pairs.as_matrix(mcse))


def _batches(draws: Draws, dags: Parents) -> Iterator[tuple[Parents, Floats]]:
    weights = np.ones(dags.shape[:2]) if draws.weights is None else draws.weights
    return ((dags[batch], weights[batch]) for batch in batches(draws))

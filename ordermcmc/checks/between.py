"""The links between subjects, beside those within them."""

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.core.deadline import time_limit
from ordermcmc.core.errors import InputError
from ordermcmc.core.progress import SILENT
from ordermcmc.core.workers import SERIAL
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.families.model import build_model
from ordermcmc.inference.method import Context
from ordermcmc.inference.registry import method_of
from ordermcmc.options import ModelOptions
from ordermcmc.queries.sizes.terms import PlainTerms
from ordermcmc.result import Result

FEWEST_SUBJECTS = 8


def links_between(post: Result) -> pd.DataFrame:
    """Each pair's probability of a link `between` subjects and `within` them, and its correlations.

    The first is from a second network, of the subjects' means. Categories of three or more labels
    are left out.
    """
    dataset = post.dataset
    if dataset.subjects is None or len(np.unique(dataset.subjects)) < FEWEST_SUBJECTS:
        raise InputError(
            f"Links between subjects need {FEWEST_SUBJECTS} or more of them. Name their column "
            "with `cluster`."
        )
    terms, clusters = (
        PlainTerms(dataset, dataset.rows),
        Clusters(dataset.subjects, dataset.weights),
    )
    variables = np.array([own for own in range(len(post.labels)) if terms.has_order(own)], int)
    if len(variables) < 2:
        raise InputError("Links between subjects need two columns with an order, or two labels.")
    is_seen = ~np.array([dataset.columns[own].gaps for own in variables])
    means, within, leak = _two_levels(
        _adjusted(terms, variables.tolist(), is_seen), is_seen, clusters
    )
    among = np.cov(means, bias=True)
    np.fill_diagonal(leak, 0)
    means = _root(among - leak, 0.5) @ _root(among, -0.5) @ means
    columns = (
        Column(dataset.names[v], "continuous", own) for v, own in zip(variables, means, strict=True)
    )
    pairs = np.triu_indices(len(variables), 1)
    sources, targets = (variables[own] for own in pairs)
    varies, labels = np.array([*map(terms.varies, range(len(post.labels)))]), pd.Index(post.labels)
    is_within = np.where(varies[sources] & varies[targets], 1, np.nan)
    table = pd.DataFrame(
        {
            "source": labels[sources],
            "target": labels[targets],
            "between": _links(post, Dataset(tuple(columns)))[pairs],
            "within": is_within * post.feature("link").probability[sources, targets],
            "correlation between": _correlations(np.cov(means))[pairs],
            "correlation within": is_within * _correlations(within)[pairs],
        }
    )
    return table.sort_values("between", ascending=False, kind="stable", ignore_index=True)


def _adjusted(terms: PlainTerms, variables: list[int], is_seen: Bools) -> Floats:
    """By [variable, row], normal scores less what the covariates explain, but for the past."""
    dataset = terms.dataset
    given = terms.given(range(len(dataset.columns) + len(dataset.lagged), len(terms.columns)))
    scores = np.array([terms.main(own)[:, 0] for own in variables])
    for own, seen in zip(scores, is_seen, strict=True):
        root = np.sqrt(dataset.row_weights() * seen)
        own -= given @ np.linalg.lstsq(given * root[:, None], own * root, rcond=1e-8)[0]
    return scores * is_seen


def _two_levels(
    scores: Floats, is_seen: Bools, clusters: Clusters
) -> tuple[Floats, Floats, Floats]:
    """The means by [variable, subject], the covariance within, and its part in the means' own."""
    seen = is_seen.astype(float)
    counts = np.maximum(clusters.sums(seen), 1e-12)
    means = clusters.sums(scores) / counts
    left, has_rows = (scores - means[:, clusters.codes]) * seen, clusters.sizes > 0
    freedom, leak = np.zeros((2, len(seen), len(seen)))
    for variable, own in enumerate(counts):
        both = clusters.sums(seen * seen[variable])
        share = both / own / counts
        freedom[variable] = (both - both / own - both / counts + both * share).sum(axis=1)
        leak[variable] = share[:, has_rows].mean(axis=1)
    within = left * clusters.weights @ left.T / np.maximum(freedom, 1)
    means = means[:, has_rows]
    return means - means.mean(axis=1, keepdims=True), within, within * leak


def _root(matrix: Floats, power: float) -> Floats:
    values, axes = np.linalg.eigh(matrix)
    return axes * np.maximum(values, 1e-6 * values.max() + 1e-300) ** power @ axes.T


def _correlations(covariance: Floats) -> Floats:
    sds = np.sqrt(covariance.diagonal() + 1e-300)
    return (covariance / sds / sds[:, None]).clip(-1, 1)


def _links(post: Result, means: Dataset) -> Floats:
    """By the run's own method, and by BGe, since only the means' covariance was corrected."""
    sampling, model = post.options.sampling, build_model(means, ModelOptions(score="bge"))
    method, context = method_of(sampling), Context(SERIAL, SILENT, None, model)
    with time_limit(sampling.max_time):
        estimates = method.run(method.table(model, context, sampling), sampling, context)
    edges = estimates.features["edge"].probability
    return np.minimum(edges + edges.T, 1)

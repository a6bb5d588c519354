"""A network as surveys read it: signed sizes, each variable's centrality, and groups of items."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import NO_PARENT, Floats
from ordermcmc.networks.predictor import tails_of
from ordermcmc.queries.sizes.links import PROBABLE, SizedLink, sized_links
from ordermcmc.queries.tables import label_index
from ordermcmc.result import Result
from ordermcmc.result.drawn import dags_of

DRAWS = 1000
LEAST_GROUP = 3


def size_table(post: Result) -> pd.DataFrame:
    """Each link of probability 0.05 or more, and each probable lagged one, as in `size.csv`.

    `size` is a partial correlation from 0 to 1, with its standard `error`. `sign` is 0 where the
    link is not monotone, or an end has several labels in no order.
    """
    sized = sized_links(post)
    table = pd.DataFrame([*sized.links, *sized.lagged], columns=SizedLink._fields)
    present = [post.dataset.index(column.past[0]) for column in post.dataset.lagged]
    labels = label_index(post.dataset)[[*range(len(post.labels)), *present]]
    ends = {end: labels[table[end].to_numpy(int)] for end in ("source", "target")}
    return table.assign(**ends).drop(columns=["given", "hidden"])


def centrality(post: Result, *, interval: float = 0.95) -> pd.DataFrame:
    """Each variable's expected `degree`, and its `strength`: the sum of its links' sizes.

    The intervals are over networks and sizes. A variable with a probable link that is too far down
    the list to have a size has no strength. Lagged links do not count.
    """
    tails, links, rng = tails_of(interval), sized_links(post).links, np.random.default_rng(0)
    dags = dags_of(post.estimates.draws)
    quantiles = (np.arange(DRAWS) + 0.5) / DRAWS * post.dag_weights.sum()
    dags = dags[post.dag_weights.cumsum().searchsorted(quantiles)]
    draw, child, slot = np.nonzero(dags != NO_PARENT)
    degree, strength = np.zeros((2, DRAWS, len(post.labels)))
    np.add.at(degree, (np.tile(draw, 2), np.append(child, dags[draw, child, slot])), 1)
    means = {"degree": post.feature("link").probability.sum(axis=0), "strength": 0 * degree[0]}
    for link in links:
        if np.isnan(link.size) and link.probability < PROBABLE:
            continue
        one, other = ends = [link.source, link.target]
        is_there = (dags[:, other] == one).any(axis=1) | (dags[:, one] == other).any(axis=1)
        sizes = abs(link.size + link.error * rng.standard_normal(DRAWS))
        strength[:, ends] += (is_there * sizes)[:, None]
        means["strength"][ends] += link.probability * link.size
    table: dict[str, Floats] = {}
    for name, drawn in (("degree", degree), ("strength", strength)):
        lower, upper = np.quantile(drawn, tails, axis=0, method="inverted_cdf")
        table |= {name: means[name], f"{name}_lower": lower, f"{name}_upper": upper}
    return pd.DataFrame(table, label_index(post.dataset, "variable"))


def groups(post: Result) -> list[list[Hashable]]:
    """Sets of three or more variables that are tied more to one another than to the rest.

    They are Louvain's communities of the probable links, each weighed by its squared size. The
    variable with the most weight comes first in each. Links with hidden causes count too.
    """
    import networkx as nx

    graph = nx.Graph()
    graph.add_weighted_edges_from(
        (link.source, link.target, link.size**2)
        for link in sized_links(post.whole).links
        if link.probability >= PROBABLE and link.size > 0
    )
    found = nx.community.louvain_communities(graph, seed=0) if graph.edges else []
    weight = dict(graph.degree(weight="weight"))
    measured = {v for v, column in enumerate(post.dataset.columns) if not column.is_hidden}
    return [
        [post.labels[own] for own in sorted(members, key=lambda own: (-weight[own], own))]
        for members in (own & measured for own in sorted(found, key=min))
        if len(members) >= LEAST_GROUP
    ]

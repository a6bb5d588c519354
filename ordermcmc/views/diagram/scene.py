"""What a figure of the network shows, before it is laid out."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ordermcmc.checks.sizes import PROBABLE, sized_links
from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.data.dataset import spelling_hint, tidy
from ordermcmc.effects.tables import outcomes_of
from ordermcmc.queries.consensus import Consensus
from ordermcmc.result import Result

LAYOUTS = ("layers", "groups", "tiers")
MOST_LINKS_A_VARIABLE_IN_LAYERS, LINKS_ALWAYS_IN_LAYERS, MOST_LINKS_IN_LAYERS = 1.6, 20, 150
MOST_GROUPS, LEAST_GROUP, FEWEST_TIERS = 8, 3, 3
ACROSS_GROUPS = 0.2
"""Links between groups pull less, or many small ones would draw the groups into one heap."""


class Edge(NamedTuple):
    source: int
    target: int
    strength: float
    directed: bool
    closes_cycle: bool = False
    sign: int = 0
    size: float = np.nan


@dataclass(frozen=True)
class Scene:
    """`tiers` places each node, if the run has tiers, roles or lags. `groups` names some nodes'."""

    nodes: Sequence[Hashable]
    edges: list[Edge]
    tiers: Ints | None = None
    groups: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of_graph(cls, graph: Consensus) -> "Scene":
        """Every variable and edge, with those that the consensus dropped for closing a cycle."""
        number = {node: place for place, node in enumerate(graph.nodes)}
        edges = [
            Edge(number[row.source], number[row.target], row.strength, bool(row.directed), cyclic)
            for table, cyclic in ((graph.edges, False), (graph.dropped, True))
            for row in table.itertuples()
        ]
        return cls(graph.nodes, edges)

    @classmethod
    def of_run(cls, post: Result, graph: Consensus) -> "Scene":
        """The graph with its signs and sizes, and the probable edges from earlier steps."""
        sized, dataset = sized_links(post), post.dataset
        known = {frozenset(link[:2]): link for link in sized.links}
        edges = [
            edge._replace(sign=link.sign, size=link.size)
            if (link := known.get(frozenset(edge[:2])))
            else edge
            for edge in cls.of_graph(graph).edges
        ]
        pasts = sorted({link.source for link in sized.lagged})
        for link in sized.lagged:
            source = len(post.labels) + pasts.index(link.source)
            edges.append(Edge(source, link.target, link.probability, True, False, *link[6:8]))
        earlier = [dataset.all_columns[source] for source in pasts]
        tiers = np.array([*_tiers(post), *(-1 - column.past[1] for column in earlier)])
        nodes = [*post.labels, *(column.name for column in earlier)]
        return cls(nodes, edges, tiers if np.ptp(tiers) else None)

    @property
    def ends(self) -> Ints:
        return np.array([edge[:2] for edge in self.edges], int).reshape(-1, 2)

    @property
    def closeness(self) -> Floats:
        """Improbable links have none, so that they do not bend the figure out of shape."""
        sizes = np.nan_to_num([edge.size for edge in self.edges], nan=0.35).clip(0.02, 0.6)
        is_across = [self.groups.get(a) != self.groups.get(b) for a, b, *_ in self.edges]
        is_probable = [edge.strength >= PROBABLE for edge in self.edges]
        return sizes * is_probable * np.where(is_across, ACROSS_GROUPS, 1)

    @property
    def best_layout(self) -> str:
        """Layers show direction best, until their long edges crowd one another."""
        most = MOST_LINKS_A_VARIABLE_IN_LAYERS * len(np.unique(self.ends))
        fits = len(self.edges) <= np.clip(most, LINKS_ALWAYS_IN_LAYERS, MOST_LINKS_IN_LAYERS)
        has_tiers = self.tiers is not None and len(set(self.tiers)) >= FEWEST_TIERS
        return "layers" if fits else "tiers" if has_tiers else "groups"

    def grouped(self, groups: Mapping[str, Sequence[Hashable]] | None = None) -> "Scene":
        """With these groups, or else with Louvain communities, if they hold most weight."""
        if groups is not None:
            named = {self._number(v): str(k) for k, own in groups.items() for v in as_names(own)}
            return replace(self, groups=named)
        import networkx as nx

        graph = nx.Graph()
        weighted = zip(*self.ends.T.tolist(), self.closeness**2, strict=True)
        graph.add_weighted_edges_from(edge for edge in weighted if edge[2])
        found = nx.community.louvain_communities(graph, seed=0) if graph.edges else []
        large = sorted((own for own in found if len(own) >= LEAST_GROUP), key=min)
        within = sum(graph.subgraph(own).size("weight") for own in large)
        if not 1 < len(large) <= MOST_GROUPS or within < 0.6 * graph.size("weight"):
            return self
        named = {node: f"group {n}" for n, own in enumerate(large, 1) for node in own}
        return replace(self, groups=named)

    def around(self, names: Sequence[Hashable]) -> "Scene":
        """These variables, their neighbours, and the links among them all."""
        centre, ends = [self._number(name) for name in names], self.ends
        kept = np.union1d(centre, ends[np.isin(ends, centre).any(axis=1)]).astype(int).tolist()
        place = {node: at for at, node in enumerate(kept)}
        return Scene(
            [self.nodes[node] for node in kept],
            [
                edge._replace(source=place[edge.source], target=place[edge.target])
                for edge in self.edges
                if edge.source in place and edge.target in place
            ],
            None if self.tiers is None else self.tiers[kept],
            {place[node]: group for node, group in self.groups.items() if node in place},
        )

    def _number(self, name: Hashable) -> int:
        names = [str(node) for node in self.nodes]
        if str(name) not in names:
            raise InputError(
                f"There is no variable named {name!r}. {spelling_hint(str(name), names)}"
            )
        return names.index(str(name))


def _tiers(post: Result) -> Ints:
    """Roots come first and outcomes last. Variables in no tier follow those in one."""
    model, dataset = post.options.model, post.dataset
    tiers = np.full(len(post.labels), len(model.tiers))
    for place, names in [*enumerate(model.tiers), (-1, model.root)]:
        tiers[np.isin(dataset.names, [tidy(str(name)) for name in names])] = place
    tiers[outcomes_of(post)] = len(model.tiers) + 1
    return tiers

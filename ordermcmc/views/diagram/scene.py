"""What a figure of the network shows, before it is laid out."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.data.dataset import spelling_hint
from ordermcmc.effects.tables import outcomes_of
from ordermcmc.queries.consensus import Consensus
from ordermcmc.queries.sizes.centrality import groups as found_groups
from ordermcmc.queries.sizes.links import PROBABLE, sized_links
from ordermcmc.result import Result
from ordermcmc.result.record import kept
from ordermcmc.views.lagged import lagged_edges
from ordermcmc.views.names import counted

LAYOUTS = ("layers", "groups", "tiers")
MOST_LINKS_A_VARIABLE_IN_LAYERS, LINKS_ALWAYS_IN_LAYERS, MOST_LINKS_IN_LAYERS = 1.6, 20, 150
MOST_GROUPS_COLOURED, FEWEST_TIERS = 8, 3
ACROSS_GROUPS = 0.2
"""Links between groups pull less, or many small ones would draw the groups into one heap."""

ROOT_TIER, HIDDEN_TIER = -1, -2

Kind = Literal["measured", "past", "hidden"]


class Node(NamedTuple):
    """`number` is its place among the run's columns, and `kind` decides its shape."""

    name: Hashable
    number: int
    kind: Kind = "measured"
    tier: int = 0
    group: str = ""


class Edge(NamedTuple):
    """The ends are places in the scene's nodes."""

    source: int
    target: int
    strength: float
    directed: bool
    closes_cycle: bool = False
    sign: int = 0
    size: float = np.nan
    is_own_past: bool = False


@dataclass(frozen=True)
class Scene:
    """`headings` are by tier."""

    nodes: list[Node]
    edges: list[Edge]
    headings: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of_graph(cls, graph: Consensus) -> "Scene":
        """Every variable and edge, with those that the consensus dropped for closing a cycle."""
        number = {node: place for place, node in enumerate(graph.nodes)}
        edges = [
            Edge(number[row.source], number[row.target], row.strength, bool(row.directed), cyclic)
            for table, cyclic in ((graph.edges, False), (graph.dropped, True))
            for row in table.itertuples()
        ]
        return cls([Node(*own) for own in number.items()], edges)

    @classmethod
    def of_run(cls, post: Result, graph: Consensus) -> "Scene":
        """The graph with its signs and sizes, its tiers, and its edges from earlier steps.

        Of two hidden causes, only the correlation is known. One with no edge is left out.
        """
        plain, (tiers, headings) = cls.of_graph(graph), _tiers(post)
        is_hidden = [column.is_hidden for column in post.dataset.columns]
        nodes = [
            node._replace(tier=tier, kind="hidden" if hidden else "measured")
            for node, tier, hidden in zip(plain.nodes, tiers, is_hidden, strict=True)
        ]
        known = {frozenset(link[:2]): link for link in sized_links(post).links}
        edges = [
            edge._replace(sign=link.sign, size=link.size)
            if (link := known.get(frozenset(edge[:2])))
            else edge
            for edge in plain.edges
        ]
        edges = [own._replace(directed=False) if is_hidden[own.target] else own for own in edges]
        lagged, place = lagged_edges(post, graph.lagged), {}
        for number in sorted({link.source for link in lagged}):
            column, place[number] = post.dataset.all_columns[number], len(nodes)
            nodes.append(Node(column.name, number, "past", ROOT_TIER - column.past[1]))
            headings[nodes[-1].tier] = f"{counted(column.past[1], 'step')} earlier"
        for link in lagged:
            is_own = (
                post.dataset.all_columns[link.source].past[0] == post.dataset.names[link.target]
            )
            edge = Edge(place[link.source], link.target, link.probability, directed=True)
            edges.append(edge._replace(sign=link.sign, size=link.size, is_own_past=is_own))
        idle = set(np.flatnonzero(is_hidden)) - {end for edge in edges for end in edge[:2]}
        return cls(nodes, edges, headings)._among([n for n in range(len(nodes)) if n not in idle])

    @property
    def ends(self) -> Ints:
        return np.array([edge[:2] for edge in self.edges], int).reshape(-1, 2)

    @property
    def tiers(self) -> Ints | None:
        """By node, unless all are in one."""
        tiers = np.array([node.tier for node in self.nodes])
        return tiers if np.ptp(tiers) else None

    @property
    def has_past(self) -> bool:
        return any(node.kind == "past" for node in self.nodes)

    @property
    def closeness(self) -> Floats:
        """Improbable links have none, so that they do not bend the figure out of shape."""
        sizes = np.nan_to_num([edge.size for edge in self.edges], nan=0.35).clip(0.02, 0.6)
        is_across = [self.nodes[a].group != self.nodes[b].group for a, b, *_ in self.edges]
        is_probable = [edge.strength >= PROBABLE for edge in self.edges]
        return sizes * is_probable * np.where(is_across, ACROSS_GROUPS, 1)

    @property
    def best_layout(self) -> str:
        """Layers show direction best, until their long edges crowd one another."""
        if self.has_past and self.tiers is not None:
            return "tiers"
        most = MOST_LINKS_A_VARIABLE_IN_LAYERS * len(np.unique(self.ends))
        fits = len(self.edges) <= np.clip(most, LINKS_ALWAYS_IN_LAYERS, MOST_LINKS_IN_LAYERS)
        has_tiers = len({node.tier for node in self.nodes}) >= FEWEST_TIERS
        return "layers" if fits else "tiers" if has_tiers else "groups"

    def grouped(self, groups: Mapping[str, Sequence[Hashable]]) -> "Scene":
        named = {self._place(v): str(name) for name, own in groups.items() for v in as_names(own)}
        nodes = [node._replace(group=named.get(at, "")) for at, node in enumerate(self.nodes)]
        return replace(self, nodes=nodes)

    def coloured_by_run(self, post: Result) -> "Scene":
        """With the run's own groups, if there are several and colours can tell them apart."""
        groups = named_groups(post)
        return self.grouped(groups) if 1 < len(groups) <= MOST_GROUPS_COLOURED else self

    def around(self, names: Sequence[Hashable]) -> "Scene":
        """These variables, their neighbours, and the links among them all."""
        centre, ends = [self._place(name) for name in names], self.ends
        near = np.union1d(centre, ends[np.isin(ends, centre).any(axis=1)]).astype(int).tolist()
        return self._among(near)

    def _among(self, near: list[int]) -> "Scene":
        place = {node: at for at, node in enumerate(near)}
        edges = [
            edge._replace(source=place[edge.source], target=place[edge.target])
            for edge in self.edges
            if edge.source in place and edge.target in place
        ]
        return replace(self, nodes=[self.nodes[node] for node in near], edges=edges)

    def _place(self, name: Hashable) -> int:
        names = [str(node.name) for node in self.nodes]
        if str(name) not in names:
            raise InputError(
                f"There is no variable named {name!r}. {spelling_hint(str(name), names)}"
            )
        return names.index(str(name))


@kept
def named_groups(post: Result) -> dict[str, list[Hashable]]:
    """Those of `Posterior.groups`, each called after its most closely tied member."""
    return {f"group of {members[0]}": members for members in found_groups(post)}


def _tiers(post: Result) -> tuple[list[int], dict[int, str]]:
    """Each variable's tier, and the tiers' headings.

    Roots come first and outcomes last. Variables in no tier follow those in one.
    """
    model, dataset = post.options.model, post.dataset
    rest = len(model.tiers)
    tiers = np.full(len(post.labels), rest)
    for place, names in [*enumerate(model.tiers), (ROOT_TIER, model.root)]:
        tiers[dataset.is_named(names)] = place
    tiers[outcomes_of(post)] = rest + 1
    headings = {place: f"Tier {place + 1}" for place in range(rest)}
    headings |= {ROOT_TIER: "Roots", rest: "In no tier" if rest else "Others", rest + 1: "Outcomes"}
    if np.ptp(tiers):
        tiers[[column.is_hidden for column in dataset.columns]] = HIDDEN_TIER
        headings[HIDDEN_TIER] = "Not measured"
    if dataset.lags:
        is_split = np.ptp(tiers) > 0
        headings = {
            at: f"Now: {own.lower()}" if is_split else "Now" for at, own in headings.items()
        }
    return tiers.tolist(), headings

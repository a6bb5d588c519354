"""One graph to show: the likely links, with a direction only where the posterior settles it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from heapq import heapify, heappop, heappush
from itertools import combinations
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import NamedDag
from ordermcmc.core.text import printable
from ordermcmc.data.panel import lagged_name
from ordermcmc.queries.tables import lagged_table
from ordermcmc.result import Result

if TYPE_CHECKING:
    import networkx as nx

Pair = tuple[int, int]

CLEAR_DIRECTION = 0.9
"""The share of a link's probability that must go one way, for an arrowhead in any view."""

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Consensus:
    """A partly directed graph without a directed cycle.

    `edges` has source, target, strength, direction and directed, strongest first. `dropped` lists
    alike the edges that would have closed a cycle. `dag` gives every edge a direction, and each
    undirected edge is listed that way round. `expected_fdr` is the mean of 1 − strength.
    `lagged` lists the edges from earlier steps that pass the same rule, as `Posterior.lagged` does.
    """

    nodes: tuple[Hashable, ...]
    edges: pd.DataFrame
    dropped: pd.DataFrame
    dag: NamedDag
    expected_fdr: float
    lagged: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def directed(self) -> list[tuple[Hashable, Hashable]]:
        """The edges that have an arrowhead, as (source, target)."""
        return _pairs(self.edges[self.edges["directed"]])

    @property
    def undirected(self) -> list[tuple[Hashable, Hashable]]:
        """The other edges, each the way round that `dag` has it."""
        return _pairs(self.edges[~self.edges["directed"]])

    def __repr__(self) -> str:
        lines = [
            f"Consensus of {len(self.directed)} directed and {len(self.undirected)} undirected "
            f"edges; {self.expected_fdr:.1%} are expected to be false.",
            *_lines(self.edges),
        ]
        if len(self.lagged):
            lines += ["From earlier steps:"] + [
                f"  {probability:.3f}  {lagged_name(source, lag)} → {target}"
                for source, target, lag, probability, _ in self.lagged.itertuples(index=False)
            ]
        if len(self.dropped):
            lines += ["Dropped, since each would close a cycle:", *_lines(self.dropped)]
        return "\n".join(map(printable, lines))

    def to_networkx(self) -> "nx.DiGraph":
        """An undirected edge stands both ways round, with `directed` false."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        for row in self.edges.to_dict("records"):
            tail, head = row.pop("source"), row.pop("target")
            graph.add_edge(tail, head, **row)
            if not row["directed"]:
                graph.add_edge(head, tail, **row | {"direction": 1 - row["direction"]})
        lagged = self.lagged.rename(columns={"probability": "strength"})
        add_lagged(graph, lagged.assign(direction=1.0, directed=True))
        return graph


def add_lagged(graph: "nx.DiGraph", edges: pd.DataFrame) -> None:
    """Each source is a node of its own, such as "rain[t-1]", with its `variable` and `lag`."""
    variables = set(graph)
    for row in edges.to_dict("records"):
        source, target = row.pop("source"), row.pop("target")
        name = lagged_name(source, row["lag"], variables)
        graph.add_node(name, variable=str(source), lag=row["lag"])
        graph.add_edge(name, target, **row)


def consensus(post: Result, threshold: float | None = None, **rules: Any) -> Consensus:
    edge, class_edge = (post.feature(name).probability for name in ("edge", "class_edge"))
    found = consensus_of(post.labels, edge, class_edge, threshold=threshold, **rules)
    lagged = lagged_table(post)
    least = _least_strength(lagged["probability"].to_numpy(), threshold, rules.get("fdr"))
    return replace(found, lagged=lagged[lagged["probability"] >= max(least, _ROUNDING)])


def consensus_of(
    labels: Sequence[Hashable],
    edge: Floats,
    class_edge: Floats,
    *,
    threshold: float | None = None,
    fdr: float | None = None,
    direction: float = CLEAR_DIRECTION,
) -> Consensus:
    """From P(edge) and P(edge, directed in its equivalence class), by [source, target].

    The second is needed since equivalent DAGs can favour one direction by their number alone.
    """
    _check_share("direction", direction, least=0.5)
    least = 0.0 if fdr is not None else _least_strength(np.zeros(0), threshold, None)
    # One of a link's two edges has at least half of its strength.
    ends = np.divmod(np.flatnonzero(edge > max(least / 2 - _ROUNDING, 0)), len(edge))
    low, high = np.divmod(np.unique(np.minimum(*ends) * len(edge) + np.maximum(*ends)), len(edge))

    def strength(at: Any) -> Floats:
        return np.minimum(edge[at] + edge.T[at], 1)

    def is_settled(at: Any) -> Any:
        link = strength(at)
        return (edge[at] >= direction * link - _ROUNDING) & (class_edge[at] > link / 2 + _ROUNDING)

    def listed(at: Any, is_wanted: Any) -> list[Pair]:
        return [(a, b) for a, b in np.transpose(at)[is_wanted].tolist()]

    forward, backward = (low, high), (high, low)
    chosen = strength(forward) >= _least_strength(strength(forward), threshold, fdr)
    wanted = [pair for at in (forward, backward) for pair in listed(at, chosen & is_settled(at))]
    directed, dropped = _without_cycles(sorted(wanted), edge)
    loose = listed(forward, chosen & ~is_settled(forward) & ~is_settled(backward))
    turned = oriented(directed, loose, edge)

    def table(pairs: list[Pair]) -> pd.DataFrame:
        sources, targets = at = tuple(np.array(sorted(pairs), int).reshape(-1, 2).T)
        names, link = pd.Index(labels), strength(at)
        columns = {"source": names[sources], "target": names[targets], "strength": link}
        frame = pd.DataFrame(columns | {"direction": edge[at] / link, "directed": is_settled(at)})
        return frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True)

    dag: NamedDag = dict.fromkeys(labels, ())
    for source, target in sorted(directed + turned):
        dag[labels[target]] += (labels[source],)
    edges = table(directed + turned)
    false_share = float((1 - edges["strength"]).sum() / max(len(edges), 1))
    return Consensus(tuple(labels), edges, table(dropped), dag, false_share)


def _least_strength(every: Floats, threshold: float | None, fdr: float | None) -> float:
    if fdr is None:
        return _check_share("threshold", 0.5 if threshold is None else threshold) - _ROUNDING
    if threshold is not None:
        raise InputError("Both a threshold and an fdr are given. Keep one of them.")
    strengths, ties = np.unique(every, return_counts=True)
    strengths, ties = strengths[::-1], ties[::-1]
    rates = np.cumsum((1 - strengths) * ties) / np.cumsum(ties)
    return strengths[rates <= _check_share("fdr", fdr) + _ROUNDING].min(initial=np.inf)


def _check_share(name: str, value: Any, least: float = 0) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= 1:
        raise InputError(f"The {name} is {value!r}. Give a number from {least} to 1.")
    return float(value)


def _without_cycles(wanted: list[Pair], edge: Floats) -> tuple[list[Pair], list[Pair]]:
    """The edges kept and dropped, when the likeliest are taken first."""
    reaches = np.eye(len(edge), dtype=bool)
    kept: list[Pair] = []
    dropped: list[Pair] = []
    for source, target in sorted(wanted, key=lambda at: -edge[at]):
        if reaches[target, source]:
            dropped.append((source, target))
        else:
            kept.append((source, target))
            reaches[reaches[:, source].copy()] |= reaches[target]
    return kept, dropped


def oriented(directed: list[Pair], loose: list[Pair], edge: Floats) -> list[Pair]:
    """Directions for the loose edges, by Dor and Tarsi's removal of sinks.

    No new v-structure arises if that can be avoided. Otherwise a sink makes as few as it can.
    """
    around: list[set[int]] = [set() for _ in edge]
    for a, b in directed + loose:
        around[a].add(b)
        around[b].add(a)
    fixed = set(directed)

    def cost(sink: int) -> tuple[bool, int, float]:
        free = {other for other in around[sink] if (other, sink) not in fixed}
        colliders = sum(
            b not in around[a] and bool({a, b} & free) for a, b in combinations(around[sink], 2)
        )
        has_child = any((sink, other) in fixed for other in free)
        return has_child, colliders, sum(edge[sink, other] - edge[other, sink] for other in free)

    costs = {variable: cost(variable) for variable in range(len(edge))}
    heapify(waiting := [(own, variable) for variable, own in costs.items()])
    pairs = []
    while costs:
        own, sink = heappop(waiting)
        if costs.get(sink) != own:
            continue
        del costs[sink]
        for other in around[sink]:
            around[other].remove(sink)
            costs[other] = cost(other)
            heappush(waiting, (costs[other], other))
            if (other, sink) not in fixed:
                pairs.append((other, sink))
    return pairs


def _pairs(edges: pd.DataFrame) -> list[tuple[Hashable, Hashable]]:
    return list(zip(edges["source"], edges["target"], strict=True))


def _lines(edges: pd.DataFrame) -> list[str]:
    return [
        f"  {strength:.3f}  {source} {'→' if directed else '—'} {target}"
        for source, target, strength, _, directed in edges.itertuples(index=False)
    ]

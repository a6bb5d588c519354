"""DAGs as users give them: a dictionary of parents, a list of edges, or a graph object."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import Any, TypeVar

from ordermcmc.core.errors import InputError

Node = TypeVar("Node", bound=Hashable)

NamedDag = dict[Hashable, tuple[Hashable, ...]]
"""Each variable's parents."""

_SOURCE_NAMES = {"source", "from", "parent", "cause", "src", "tail"}
_TARGET_NAMES = {"target", "to", "child", "effect", "dst", "head"}


def as_named_dag(graph: Any) -> NamedDag:
    """Read any of the forms of a DAG. A cycle is refused."""
    nodes, edges = nodes_and_edges(fully_directed(graph) if is_pdag(graph) else graph)
    parents: dict[Hashable, dict[Hashable, None]] = {node: {} for node in nodes}
    for source, target in edges:
        parents[target][source] = None
    dag = {child: tuple(members) for child, members in parents.items()}
    parents_first(dag)
    return dag


def is_pdag(graph: Any) -> bool:
    """Whether it is pgmpy's partly directed graph, as its PC and GES searches return."""
    return hasattr(graph, "undirected_edges")


def fully_directed(graph: Any) -> Any:
    """One DAG of the equivalence class that a PDAG stands for."""
    given = as_named_dag(graph.directed_edges)
    dag = graph.to_dag()  # Where the class is empty, this directs the edges arbitrarily.
    for child in dag:
        for pair in combinations(dag.predecessors(child), 2):
            if not graph.is_adjacent(*pair) and not set(pair) <= set(given.get(child, ())):
                raise InputError(
                    "No DAG fits this PDAG: its undirected edges cannot be directed without a new "
                    f"v-structure, as at {child!r}. Give them directions yourself."
                )
    return dag


def nodes_and_edges(graph: Any) -> tuple[list[Hashable], list[tuple[Hashable, Hashable]]]:
    """The parts of a directed graph, which may have cycles.

    It is a dictionary from each variable to its parents, (source, target) pairs, a DataFrame with
    those two columns, a NetworkX or pgmpy graph, or anything with a `dag`.
    """
    graph = getattr(graph, "dag", graph)
    nodes: list[Hashable] = []
    if isinstance(graph, Mapping):
        nodes = list(graph)
        pairs: Any = [(parent, child) for child in graph for parent in as_names(graph[child])]
    elif hasattr(graph, "is_directed"):
        if not graph.is_directed():
            raise InputError("This graph is undirected. Give its edges a direction.")
        nodes, pairs = list(graph.nodes), graph.edges()
    elif hasattr(graph, "columns"):
        pairs = edge_rows(graph, 2)
    else:
        pairs = graph
    edges = [as_names(pair) for pair in as_names(pairs)]
    if any(len(edge) != 2 for edge in edges):
        raise InputError(
            "Give a graph as (source, target) pairs, a dictionary from each variable to its "
            "parents, or a NetworkX DiGraph."
        )
    nodes += [node for edge in edges for node in edge]
    return list(dict.fromkeys(nodes)), [(source, target) for source, target in edges]


def edge_columns(header: Iterable[Any]) -> list[int] | None:
    """The places of an edge list's source, its target and the rest, if the header names the two."""
    names = [str(name).strip().casefold() for name in header]
    sources = [place for place, name in enumerate(names) if name in _SOURCE_NAMES]
    targets = [place for place, name in enumerate(names) if name in _TARGET_NAMES]
    if not sources or not targets:
        return None
    ends = [sources[0], targets[0]]
    return ends + [place for place in range(len(names)) if place not in ends]


def edge_rows(frame: Any, width: int | None = None) -> list[tuple[Any, ...]]:
    """A frame's rows, source first. If it names the two ends, only `width` columns are kept."""
    if not hasattr(frame, "itertuples"):
        frame = frame.to_pandas()
    if places := edge_columns(frame.columns):
        frame = frame.iloc[:, places[:width]]
    return list(frame.itertuples(index=False, name=None))


def as_names(names: Any) -> tuple[Any, ...]:
    """One name or several."""
    return (names,) if isinstance(names, str) or not isinstance(names, Iterable) else tuple(names)


def numbered(graph: Any, index: Callable[[Hashable], int], variables: int) -> list[tuple[int, ...]]:
    """Each variable's parents, as ascending numbers. One that the graph leaves out has none."""
    parents: list[tuple[int, ...]] = [()] * variables
    for child, members in as_named_dag(graph).items():
        parents[index(child)] = tuple(sorted(map(index, members)))
    return parents


def parents_first(dag: Mapping[Node, Sequence[Node]]) -> list[Node]:
    """A topological order."""
    try:
        return list(TopologicalSorter(dag).static_order())
    except CycleError as error:
        cycle = " → ".join(map(repr, error.args[1]))
        raise InputError(f"The graph has the cycle {cycle}. Remove one of its edges.") from None

"""Graphs for NetworkX, GraphML and DOT files, and dagitty."""

import re
from pathlib import Path
from typing import Any

import networkx as nx

from ordermcmc.core.drafts import replacing
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names, nodes_and_edges
from ordermcmc.core.text import printable
from ordermcmc.queries.consensus import Consensus, add_lagged, consensus
from ordermcmc.queries.tables import feature_table, lagged_table
from ordermcmc.result import Result

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_networkx(source: Any, *, min_probability: float = 0.01) -> nx.DiGraph:
    """A Posterior, Consensus, Network or any DAG, with every variable as a node.

    A Posterior's edges are those of at least `min_probability`, and carry `probability` and
    `mcse`. A Consensus's carry `strength`, `direction` and `directed`; one that is undirected
    stands both ways round. An edge from an earlier step starts at a node such as "rain[t-1]".
    A Posterior's hidden causes are nodes too, with `latent` true.
    """
    if isinstance(source, nx.DiGraph):
        return source
    if isinstance(source, Consensus):
        return source.to_networkx()
    graph = nx.DiGraph()
    if isinstance(source, Result):
        graph.graph["weighting"] = source.options.sampling.weighting
        graph.add_nodes_from(source.labels)
        graph.add_nodes_from(source.hidden_names, latent=True)
        for row in feature_table(source.whole, "edge", min_probability).to_dict("records"):
            graph.add_edge(row.pop("source"), row.pop("target"), **row)
        lagged = lagged_table(source)
        add_lagged(graph, lagged[lagged["probability"] >= min_probability])
    else:
        nodes, edges = nodes_and_edges(source)
        graph.add_nodes_from(nodes)
        graph.add_edges_from(edges)
    return graph


def write_graphml(source: Any, path: str | Path) -> None:
    """Write what `to_networkx` gives, for Cytoscape, Gephi or igraph."""
    graph = to_networkx(source)
    for name in filter(_NOT_IN_XML.search, map(str, graph)):
        raise InputError(f"GraphML cannot hold the control character in {name!r}. Rename it.")
    _write(path, "\n".join(nx.generate_graphml(graph, named_key_ids=True)) + "\n")


def to_dot(source: Any) -> str:
    """Graphviz text. Nodes are numbered and named by their labels, which can hold any text."""
    graph = to_networkx(source)
    number = {node: place for place, node in enumerate(graph)}
    lines = [f'n{number[n]} [label="{printable(str(n)).translate(_DOT_ESCAPES)}"];' for n in graph]
    lines += [f"n{number[n]} [style=dashed];" for n, latent in graph.nodes("latent") if latent]
    for tail, head, facts in graph.edges(data=True):
        style = []
        if (weight := facts.get("strength", facts.get("probability"))) is not None:
            style += [f'label="{weight:.2f}"', f"penwidth={0.5 + 2 * weight:.2f}"]
        if not facts.get("directed", True):
            if number[tail] > number[head]:
                continue
            style.append("dir=none")
        lines.append(f"n{number[tail]} -> n{number[head]} [{', '.join(style)}];")
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def write_dot(source: Any, path: str | Path) -> None:
    """Write what `to_dot` gives. A consensus's undirected edge stands once, with `dir=none`."""
    _write(path, to_dot(source))


def to_dagitty(source: Any, exposure: Any = (), outcome: Any = ()) -> str:
    """Text for dagitty.net or R's dagitty. A posterior stands for its consensus graph."""
    graph = to_networkx(consensus(source.whole) if isinstance(source, Result) else source)
    latent = set(source.hidden_names if isinstance(source, Result) else ())
    roles: dict[Any, str] = dict.fromkeys(latent, " [latent]")
    roles |= dict.fromkeys(as_names(exposure), " [exposure]")
    roles |= dict.fromkeys(as_names(outcome), " [outcome]")
    for name in roles.keys() - graph.nodes:
        raise InputError(f"The graph has no variable {name!r}. Check its spelling.")
    number = {node: place for place, node in enumerate(graph)}
    quoted = {n: '"' + printable(n).replace("\\", "\\\\").replace('"', '\\"') + '"' for n in graph}
    lines = [quoted[node] + roles.get(node, "") for node in graph]
    edges = [  # Of two hidden causes, only the correlation is known.
        (tail, "<->" if head in latent else "->" if directed else "--", head)
        for tail, head, directed in graph.edges(data="directed", default=True)
        if directed or number[tail] < number[head]
    ]
    lines += [f"{quoted[tail]} {mark} {quoted[head]}" for tail, mark, head in edges]
    kind = "pdag" if any(mark == "--" for _, mark, _ in edges) else "dag"
    return kind + " {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _write(path: str | Path, text: str) -> None:
    with replacing(Path(path).expanduser()) as draft:
        draft.write_text(text, encoding="utf-8")

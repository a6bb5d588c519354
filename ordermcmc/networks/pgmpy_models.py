"""A `Network` as one of pgmpy's models."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from ordermcmc.core.errors import InputError


def require_pgmpy() -> None:
    if find_spec("pgmpy") is None:
        raise InputError("BIF files and pgmpy models need pgmpy: pip install 'ordermcmc[pgmpy]'.")


def to_pgmpy(network: Any, line: Callable[[Any], tuple[list[float], float]]) -> Any:
    """`line` gives a measurement's coefficients and its standard deviation."""
    require_pgmpy()
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    continuous = [column.is_continuous for column in network.columns]
    if any(continuous) and not all(continuous):
        raise InputError(
            "pgmpy has no model for a mix of discrete and continuous variables. "
            "Read the table with `bins`, or export the graph alone."
        )
    model = LinearGaussianBayesianNetwork() if all(continuous) else DiscreteBayesianNetwork()
    model.add_nodes_from(network.dag)
    model.add_edges_from(network.edges)
    for child, parents in network.dag.items():
        if all(continuous):
            model.add_cpds(LinearGaussianCPD(child, *line(child), list(parents)))
        else:
            model.add_cpds(_tabular_cpd(network, child, parents))
    return model


def _tabular_cpd(network: Any, child: Any, parents: tuple[Any, ...]) -> Any:
    from pgmpy.factors.discrete import TabularCPD

    levels = {v: list(network.columns[network.dataset.index(v)].levels) for v in (child, *parents)}
    return TabularCPD(
        child,
        len(levels[child]),
        network.table(child).to_numpy().T,
        evidence=list(parents),
        evidence_card=[len(levels[parent]) for parent in parents],
        state_names=levels,
    )

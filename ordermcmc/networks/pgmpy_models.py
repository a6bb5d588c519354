"""A `Network` as one of pgmpy's models."""

from importlib.util import find_spec
from typing import Any

from ordermcmc.core.errors import InputError


def require_pgmpy() -> None:
    if find_spec("pgmpy") is None:
        raise InputError("BIF files and pgmpy models need pgmpy: pip install 'ordermcmc[pgmpy]'.")


def to_pgmpy(network: Any) -> Any:
    require_pgmpy()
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
    convert = _gaussian_cpd if all(continuous) else _tabular_cpd
    model.add_cpds(*(convert(network, *family) for family in network.dag.items()))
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


def _gaussian_cpd(network: Any, child: Any, parents: tuple[Any, ...]) -> Any:
    from pgmpy.factors.continuous import LinearGaussianCPD

    *coefficients, sd = network.parameters(child)["mean"]
    return LinearGaussianCPD(child, coefficients, sd, list(parents))

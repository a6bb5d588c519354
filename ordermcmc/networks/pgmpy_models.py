"""Networks to and from pgmpy's models."""

from importlib.util import find_spec
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.gaussian.posterior import Regression
from ordermcmc.networks.network import Network, declared_column


def require_pgmpy() -> None:
    if find_spec("pgmpy") is None:
        raise InputError("BIF files and pgmpy models need pgmpy: pip install 'ordermcmc[pgmpy]'.")


def to_pgmpy(network: Network) -> Any:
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


def from_pgmpy(model: Any) -> Network:
    """A discrete or linear Gaussian pgmpy model, with its parameters as they stand."""
    cpds = {cpd.variable: cpd for cpd in getattr(model, "cpds", ())}
    if not cpds or any(node not in cpds for node in model.nodes):
        raise InputError("This is not a pgmpy network with a CPD for every variable. Fit it first.")
    cpds = {node: cpds[node] for node in model.nodes}
    if all(hasattr(cpd, "beta") for cpd in cpds.values()):
        return _gaussian_network(cpds)
    levels = {node: cpd.state_names[node] for node, cpd in cpds.items()}
    for node, cpd in cpds.items():
        for parent in cpd.variables[1:]:
            if cpd.state_names[parent] != levels[parent]:
                raise InputError(
                    f"The CPDs of {node!r} and {parent!r} list the states of {parent!r} "
                    "differently. Give both the same `state_names`."
                )
    parents = {node: cpd.variables[1:] for node, cpd in cpds.items()}
    return Network.from_tables(levels, parents, {n: cpd.get_values().T for n, cpd in cpds.items()})


def _gaussian_network(cpds: dict[Any, Any]) -> Network:
    dataset = Dataset(tuple(map(declared_column, cpds)))
    families = []
    for child, cpd in enumerate(cpds.values()):
        slopes = dict(zip(map(dataset.index, cpd.evidence), cpd.beta[1:], strict=True))
        families.append(Regression.known(child, cpd.beta[0], slopes, cpd.std))
    return Network(dataset, families)


def _tabular_cpd(network: Network, child: Any, parents: tuple[Any, ...]) -> Any:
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


def _gaussian_cpd(network: Network, child: Any, parents: tuple[Any, ...]) -> Any:
    from pgmpy.factors.continuous import LinearGaussianCPD

    *coefficients, sd = network.parameters(child)["mean"]
    return LinearGaussianCPD(child, coefficients, sd, list(parents))

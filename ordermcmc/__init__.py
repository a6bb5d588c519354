"""Bayesian model averaging over Bayesian-network structures, by order-MCMC.

>>> import ordermcmc as om
>>> post = om.sample(om.examples.asia(rows=500, seed=1), seed=1)
>>> post.links.loc["smoke", "bronc"]  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # For editors and type checkers; a test keeps it in step with the table below.
    from ordermcmc import examples as examples
    from ordermcmc import plots as plots
    from ordermcmc.api.compare import compare as compare
    from ordermcmc.api.pipeline import NotConvergedWarning as NotConvergedWarning
    from ordermcmc.api.pipeline import RunWarning as RunWarning
    from ordermcmc.api.pipeline import exact as exact
    from ordermcmc.api.pipeline import sample as sample
    from ordermcmc.api.scoring import dag_score as dag_score
    from ordermcmc.api.scoring import entropy as entropy
    from ordermcmc.api.scoring import family_score as family_score
    from ordermcmc.api.scoring import mutual_information as mutual_information
    from ordermcmc.api.sensitivity import sensitivity as sensitivity
    from ordermcmc.core.errors import InputError as InputError
    from ordermcmc.core.errors import TooLargeError as TooLargeError
    from ordermcmc.core.graphs.distance import shd as shd
    from ordermcmc.core.graphs.independence import d_separated as d_separated
    from ordermcmc.core.graphs.independence import independencies as independencies
    from ordermcmc.core.graphs.independence import is_imap as is_imap
    from ordermcmc.export.graphs import to_dot as to_dot
    from ordermcmc.export.graphs import to_networkx as to_networkx
    from ordermcmc.export.graphs import write_dot as write_dot
    from ordermcmc.export.graphs import write_graphml as write_graphml
    from ordermcmc.networks.bif import read_bif as read_bif
    from ordermcmc.networks.fitting import fit as fit
    from ordermcmc.networks.naive_bayes import BernoulliNaiveBayes as BernoulliNaiveBayes
    from ordermcmc.networks.naive_bayes import MultinomialNaiveBayes as MultinomialNaiveBayes
    from ordermcmc.networks.naive_bayes import naive_bayes as naive_bayes
    from ordermcmc.networks.network import Network as Network
    from ordermcmc.networks.pgmpy_models import from_pgmpy as from_pgmpy
    from ordermcmc.posterior.consensus import Consensus as Consensus
    from ordermcmc.posterior.result import Posterior as Posterior
    from ordermcmc.posterior.storage import load as load

__version__ = "0.1.0"

# Where each public name lives. It is imported on first use, so that `--help` answers at once.
_HOMES = {
    "BernoulliNaiveBayes": "networks.naive_bayes",
    "Consensus": "posterior.consensus",
    "InputError": "core.errors",
    "MultinomialNaiveBayes": "networks.naive_bayes",
    "Network": "networks.network",
    "NotConvergedWarning": "api.pipeline",
    "Posterior": "posterior.result",
    "RunWarning": "api.pipeline",
    "TooLargeError": "core.errors",
    "compare": "api.compare",
    "d_separated": "core.graphs.independence",
    "dag_score": "api.scoring",
    "entropy": "api.scoring",
    "exact": "api.pipeline",
    "examples": "examples",
    "fit": "networks.fitting",
    "from_pgmpy": "networks.pgmpy_models",
    "independencies": "core.graphs.independence",
    "is_imap": "core.graphs.independence",
    "family_score": "api.scoring",
    "load": "posterior.storage",
    "naive_bayes": "networks.naive_bayes",
    "plots": "plots",
    "read_bif": "networks.bif",
    "mutual_information": "api.scoring",
    "sample": "api.pipeline",
    "sensitivity": "api.sensitivity",
    "shd": "core.graphs.distance",
    "to_dot": "export.graphs",
    "to_networkx": "export.graphs",
    "write_dot": "export.graphs",
    "write_graphml": "export.graphs",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES[name]}")
    return module if _HOMES[name] == name else getattr(module, name)


def __dir__() -> list[str]:
    return sorted(_HOMES)

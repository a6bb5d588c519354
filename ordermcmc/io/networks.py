"""Networks from BIF files and from pgmpy's models."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.gaussian.posterior import Regression
from ordermcmc.networks.bif import SPELLINGS
from ordermcmc.networks.network import Network, declared_column
from ordermcmc.networks.pgmpy_models import require_pgmpy

_NUMBERS = r"[-+.\d][-+.,\deE\s]*;"
_DEFAULT_ROW = re.compile(rf"\bdefault\s+{_NUMBERS}")
_LISTED_ROW = re.compile(rf"\([^()]*\)\s*{_NUMBERS}")


def read_bif(path: str | Path) -> Network:
    """The discrete network in a BIF file."""
    require_pgmpy()
    try:
        lines = Path(path).expanduser().read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Give a BIF file in UTF-8.") from None
    try:
        # pgmpy passes over a block that no line break follows at once.
        text = "".join(f"{line.rstrip()}\n" for line in lines if not line.startswith(SPELLINGS))
        network = from_pgmpy(_model_in(text))
        for line in lines:
            if line.startswith(SPELLINGS):
                network = _respelt(network, json.loads(line.removeprefix(SPELLINGS)))
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is not a complete BIF network ({error}). Check it.") from None
    return network


def _model_in(text: str) -> Any:
    """pgmpy takes a `default` row for a whole table, so those rows are read apart from the rest."""
    from pgmpy.readwrite import BIFReader

    reader = BIFReader(string=_DEFAULT_ROW.sub("", text))
    if _DEFAULT_ROW.search(text):
        defaults = BIFReader(string=_LISTED_ROW.sub("", text)).variable_cpds
        for name, table in reader.variable_cpds.items():
            np.copyto(table, defaults[name], where=~table.any(axis=0))
    return reader.get_model()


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


def _respelt(network: Network, typed: dict[str, Any]) -> Network:
    record = network.to_record()
    name_of = {word: typed.get(word, [word])[0] for word in record["levels"]}
    levels = {
        name_of[word]: [typed.get(word, [word, {}])[1].get(label, label) for label in own]
        for word, own in record["levels"].items()
    }
    parents = {name_of[w]: [name_of[p] for p in own] for w, own in record["parents"].items()}
    return Network.from_tables(
        levels, parents, {name_of[w]: t for w, t in record["tables"].items()}
    )

"""A result as groups of arrays, and back. Users' text is never a group's or an array's name."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.text import printable
from ordermcmc.data import Dataset, dataset_from_arrays, dataset_to_arrays
from ordermcmc.inference.estimates import Draws, Estimates, Feature
from ordermcmc.options import Options
from ordermcmc.result import Result
from ordermcmc.result.account import Account, to_json
from ordermcmc.views.summary import trace_title

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2

WITH_HIDDEN = "with_hidden_"
"""Begins the groups of the run that has its hidden causes as nodes."""

Kind = TypeVar("Kind", bound=Result)

_PAIR = ("source", "target")
_DRAW = ("chain", "sample")


class Array(NamedTuple):
    """One that is named after its dimension labels it."""

    dims: tuple[str, ...]
    values: np.ndarray
    attrs: Mapping[str, str] = {}


class Tree(NamedTuple):
    """What a NetCDF file holds. Importing xarray for it would take a fifth of a small run."""

    groups: dict[str, dict[str, Array]]
    attrs: dict[str, Any]

    def arrays(self, group: str) -> dict[str, np.ndarray]:
        """Without the labels."""
        return {name: own.values for name, own in self.groups[group].items() if own.dims != (name,)}

    def to_xarray(self) -> "xr.DataTree":
        """Copies, so that changing them leaves the result alone."""
        import xarray as xr

        groups = {
            group: xr.Dataset({name: tuple(own) for name, own in arrays.items()}).copy(deep=True)
            for group, arrays in self.groups.items()
        }
        return xr.DataTree.from_dict({"/": xr.Dataset(attrs=self.attrs), **groups})


def to_tree(post: Result) -> Tree:
    estimates, draws = post.estimates, post.estimates.draws
    description, cells = dataset_to_arrays(post.dataset)
    features = {
        name: post.feature(name) for name in ("markov", "path", "cause")
    } | estimates.features
    names = [printable(name) for name in post.dataset.names]
    pairs = dict.fromkeys(_PAIR, names)
    fills = [_fills(post.dataset, completed) for completed in post.completions]
    groups = {
        "probability": _group({n: (_PAIR, f.probability) for n, f in features.items()}, pairs),
        "mcse": _group({name: (_PAIR, f.mcse) for name, f in features.items()}, pairs),
        "draws": _group(
            {
                "parents": ((*_DRAW, "child", "slot"), draws.dags),
                "order": ((*_DRAW, "place"), draws.orders),
                "weight": (_DRAW, draws.weights),
                "best_dag": (("child", "best_slot"), estimates.best_dag),
                "fixed": (_PAIR, post.knowledge.fixed.astype(np.int8)),
                "fills": (("completion", "gap"), np.array(fills) if fills else None),
                "hidden": (("imputation", "cause", "row"), post.hidden_draws),
            },
            {"child": names},
        ),
        "table": _group(
            {name: ([f"{name}_{i}" for i in range(a.ndim)], a) for name, a in cells.items()}, {}
        ),
    }
    if estimates.traces:
        groups["posterior"] = _traces(estimates.traces, names)
    record = {
        "account": asdict(post.account),
        "options": asdict(post.options.reading) | asdict(post.options.sampling),
        "dataset": description,
        "traces": list(estimates.traces),
        "independent": draws.independent,
        "estimates": {
            name: getattr(estimates, name)
            for name in ("converged", "diagnostics", "warnings", "log_evidence", "interrupted")
        },
    }
    if post.with_hidden:
        whole = to_tree(post.with_hidden)
        groups |= {WITH_HIDDEN + title: arrays for title, arrays in whole.groups.items()}
        record["with_hidden"] = whole.attrs["record"]
    if post.annex.effects is not None:  # They can take longer than the run did.
        record["effects"] = post.annex.effects.to_dict("list")
    tree = Tree(groups, {"format_version": FORMAT_VERSION, "record": to_json(record)})
    tree.attrs["sha256"] = digest(tree)
    return tree


def from_tree(tree: Tree, kind: type[Kind]) -> Kind:
    record = json.loads(tree.attrs["record"])
    no_rows = {"codes": np.empty((len(record["dataset"]["columns"]), 0))}  # As from a .jkl file.
    dataset = dataset_from_arrays(record["dataset"], no_rows | tree.arrays("table"))
    account = Account(**record["account"] | {"warnings": tuple(record["account"]["warnings"])})
    if account.version == "0.1.0" and account.score == "mixed":
        account = replace(account, score_has_changed=True)
    drawn, errors = tree.arrays("draws"), tree.arrays("mcse")
    traces = tree.groups.get("posterior", {}).values()
    series = {own.attrs["trace"]: own.values for own in traces if "trace" in own.attrs}
    estimates = Estimates(
        features={n: Feature(p, errors[n]) for n, p in tree.arrays("probability").items()},
        draws=Draws(
            drawn["parents"], drawn.get("order"), drawn.get("weight"), record["independent"]
        ),
        traces={name: series[name] for name in record["traces"]},
        best_dag=drawn.get("best_dag"),
        **record["estimates"] | {"warnings": tuple(record["estimates"]["warnings"])},
    )
    with_hidden = None
    if "with_hidden" in record:
        groups = {
            t.removeprefix(WITH_HIDDEN): g for t, g in tree.groups.items() if WITH_HIDDEN in t
        }
        with_hidden = from_tree(Tree(groups, tree.attrs | {"record": record["with_hidden"]}), kind)
    post = kind(
        dataset,
        # The first release had only the literal posterior, and no hidden causes.
        Options.of(**record["options"], **{"directions": "structure", "hidden": 0} | account.model),
        estimates,
        account,
        Knowledge(drawn["fixed"].astype(bool)),
        completions=[_completed(dataset, fills) for fills in drawn.get("fills", ())],
        with_hidden=with_hidden,
        hidden_draws=drawn.get("hidden"),
    )
    if "effects" in record:
        post.annex.effects = pd.DataFrame(record["effects"])
    return post


def digest(tree: Tree) -> str:
    """A checksum of all that `from_tree` reads: HDF5 does not notice most damage."""
    checksum = hashlib.sha256(tree.attrs["record"].encode())
    for group in sorted(tree.groups):
        for name, array in sorted(tree.arrays(group).items()):
            checksum.update(f"{group}/{name}{array.shape}".encode())
            checksum.update(np.ascontiguousarray(array).data)
    return checksum.hexdigest()


def _group(arrays: Mapping[str, tuple[Any, ...]], labels: Mapping[str, Any]) -> dict[str, Array]:
    present = {name: Array(*own) for name, own in arrays.items() if own[1] is not None}
    return present | {name: Array((name,), np.array(own)) for name, own in labels.items()}


def _traces(traces: dict[str, Floats], names: list[str]) -> dict[str, Array]:
    """One array a trace: "edge[3,5]" becomes `edge_3_5`, with the variables in its `long_name`."""
    chains, length = traces["log_score"].shape
    arrays = {
        "_".join(re.findall(r"\w+", trace)): (
            ("chain", "draw"),
            series,
            {"trace": trace, "long_name": trace_title(trace, names)},
        )
        for trace, series in traces.items()
    }
    return _group(arrays, {"chain": np.arange(chains), "draw": np.arange(length)})


def _fills(dataset: Dataset, completed: Dataset) -> Floats:
    """The values that stand in the gaps, column after column."""
    pairs = zip(dataset.all_columns, completed.all_columns, strict=True)
    return np.concatenate([full.values[column.gaps] for column, full in pairs], dtype=float)


def _completed(dataset: Dataset, fills: Floats) -> Dataset:
    columns = []
    for column in dataset.all_columns:
        values, gaps = column.values.copy(), column.gaps
        values[gaps], fills = np.split(fills, [gaps.sum()])
        columns.append(replace(column, values=values))
    split = len(dataset.columns)
    return replace(dataset, columns=tuple(columns[:split]), covariates=tuple(columns[split:]))

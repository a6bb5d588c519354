"""A result as an xarray DataTree, and back. Users' text is never a group's or an array's name."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import xarray as xr

from ordermcmc.core.arrays import Floats
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.text import printable
from ordermcmc.data import Dataset, dataset_from_arrays, dataset_to_arrays
from ordermcmc.inference.estimates import Draws, Estimates, Feature
from ordermcmc.options import Options
from ordermcmc.result import Result
from ordermcmc.result.account import Account, to_json
from ordermcmc.views.summary import trace_title

FORMAT_VERSION = 2

_PAIR = ("source", "target")
_DRAW = ("chain", "sample")


def to_tree(post: Result) -> xr.DataTree:
    estimates, draws = post.estimates, post.estimates.draws
    description, cells = dataset_to_arrays(post.dataset)
    features = {name: post.feature(name) for name in ("markov", "path")} | estimates.features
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
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {"format_version": FORMAT_VERSION, "record": to_json(record)}
    tree.attrs["sha256"] = digest(tree)
    return tree


def from_tree(tree: xr.DataTree) -> Result:
    record = json.loads(tree.attrs["record"])
    no_rows = {"codes": np.empty((len(record["dataset"]["columns"]), 0))}  # As from a .jkl file.
    dataset = dataset_from_arrays(record["dataset"], no_rows | _arrays(tree["table"]))
    account = Account(**record["account"] | {"warnings": tuple(record["account"]["warnings"])})
    if tree.attrs["format_version"] == 1 and account.score == "mixed":
        account = replace(account, score_has_changed=True)
    drawn, errors = _arrays(tree["draws"]), _arrays(tree["mcse"])
    traces = tree["posterior"].data_vars.values() if record["traces"] else ()
    series = {trace.attrs["trace"]: trace.to_numpy() for trace in traces}
    estimates = Estimates(
        features={n: Feature(p, errors[n]) for n, p in _arrays(tree["probability"]).items()},
        draws=Draws(
            drawn["parents"], drawn.get("order"), drawn.get("weight"), record["independent"]
        ),
        traces={name: series[name] for name in record["traces"]},
        best_dag=drawn.get("best_dag"),
        **record["estimates"] | {"warnings": tuple(record["estimates"]["warnings"])},
    )
    return Result(
        dataset,
        Options.of(**record["options"], **account.model),
        estimates,
        account,
        Knowledge(drawn["fixed"].astype(bool)),
        completions=[_completed(dataset, fills) for fills in drawn.get("fills", ())],
    )


def digest(tree: xr.DataTree) -> str:
    """A checksum of all that `from_tree` reads: HDF5 does not notice most damage."""
    checksum = hashlib.sha256(tree.attrs["record"].encode())
    for group, node in sorted(tree.children.items()):
        for name, array in sorted(_arrays(node).items()):
            checksum.update(f"{group}/{name}{array.shape}".encode())
            checksum.update(np.ascontiguousarray(array).data)
    return checksum.hexdigest()


def _group(arrays: Mapping[str, tuple[Any, Any]], labels: Mapping[str, Any]) -> xr.Dataset:
    """Copies, so that changing the tree leaves the result alone."""
    present = {name: (dims, a.copy()) for name, (dims, a) in arrays.items() if a is not None}
    return xr.Dataset(present, labels)


def _arrays(node: Any) -> dict[str, np.ndarray]:
    return {name: array.to_numpy() for name, array in node.data_vars.items()}


def _traces(traces: dict[str, Floats], names: list[str]) -> xr.Dataset:
    """One array a trace: "edge[3,5]" becomes `edge_3_5`, with the variables in its `long_name`."""
    chains, length = traces["log_score"].shape
    arrays = {
        "_".join(re.findall(r"\w+", trace)): (
            ("chain", "draw"),
            series.copy(),
            {"trace": trace, "long_name": trace_title(trace, names)},
        )
        for trace, series in traces.items()
    }
    return xr.Dataset(arrays, {"chain": np.arange(chains), "draw": np.arange(length)})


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

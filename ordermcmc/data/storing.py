"""A Dataset as JSON and plain arrays, which any file format can hold without pickle."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.data.dataset import Column, Dataset, Event

_NOTES = ("source", "rows_read", "missing_cells", "set_aside", "warnings")
_KEYS = ("cluster", "subject_labels", "cluster_within", "groupings", "time", "dates")
_BY_ROW = {"weights": float, "intervened": bool, "subjects": int, "stamps": float, "steps": int}
_TRAITS = [spec.name for spec in fields(Column) if spec.name != "values"]


def dataset_to_arrays(dataset: Dataset) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """A description that JSON can hold, and a few numeric arrays with fixed names.

    `codes` and `measurements` are (columns, rows), for the discrete and the continuous columns
    in turn, covariates last. `censored` has a row for each column that has such cells, and `knots`
    holds those of all columns side by side. Only one column can have `spells`. An array that would
    be empty is left out.
    """
    columns = dataset.all_columns
    description = {
        "columns": [_describe(column) for column in columns],
        "variables": len(dataset.columns),
        **{name: getattr(dataset, name) for name in _NOTES + _KEYS},
    }
    knots = [column.knots for column in columns if column.knots is not None]
    arrays = {
        "codes": np.array([column.values for column in columns if not column.is_continuous]),
        "measurements": np.array([column.values for column in columns if column.is_continuous]),
        "censored": np.array([c.censored for c in columns if c.censored is not None]),
        "knots": np.hstack(knots) if knots else None,
        "spells": next((c.spells for c in columns if c.spells is not None), None),
        **{name: getattr(dataset, name) for name in _BY_ROW},
        "intervened": None if dataset.intervened is None else dataset.intervened.astype(np.int8),
    }
    return description, {name: a for name, a in arrays.items() if a is not None and a.size}


def dataset_from_arrays(description: Mapping[str, Any], arrays: Mapping[str, Any]) -> Dataset:
    """The inverse of `dataset_to_arrays`."""
    codes = iter(np.array(arrays.get("codes", ()), np.int16, order="C"))
    measurements = iter(np.array(arrays.get("measurements", ()), np.float64, order="C"))
    censored = iter(np.array(arrays.get("censored", ()), np.int8, order="C"))
    ends = np.cumsum([entry["knots"] for entry in description["columns"]])
    knots = np.split(np.array(arrays.get("knots", ()), np.float64), ends[:-1], axis=-1)
    columns = []
    for entry, own_knots in zip(description["columns"], knots, strict=True):
        traits = {name: _as_tuples(entry[name]) for name in _TRAITS if name in entry}
        traits |= {
            "values": next(measurements if entry["kind"] == "continuous" else codes),
            "cuts": None if entry["cuts"] is None else np.array(entry["cuts"], np.float64),
            "knots": own_knots if entry["knots"] else None,
            "censored": next(censored) if entry.get("censored") else None,
            "event": Event(*_as_tuples(entry["event"])) if entry.get("event") else None,
        }
        if entry.get("competing") is not None:
            traits["competing"] = np.isin(np.arange(len(traits["values"])), entry["competing"])
        traits["spells"] = np.array(arrays["spells"], float) if entry.get("spells") else None
        columns.append(Column(**traits))
    rest = {name: _as_tuples(description[name]) for name in _NOTES}
    # Earlier runs lack some of these.
    rest |= {name: _as_tuples(description[name]) for name in _KEYS if name in description}
    rest |= {n: np.array(arrays[n], kind) for n, kind in _BY_ROW.items() if n in arrays}
    count = description["variables"]
    return Dataset(tuple(columns[:count]), tuple(columns[count:]), **rest)


def _describe(column: Column) -> dict[str, Any]:
    return {name: getattr(column, name) for name in _TRAITS} | {
        "cuts": None if column.cuts is None else column.cuts.tolist(),
        "knots": 0 if column.knots is None else column.knots.shape[1],
        "censored": column.censored is not None,
        "spells": column.spells is not None,
        "competing": None if column.competing is None else column.competing.nonzero()[0].tolist(),
    }


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value

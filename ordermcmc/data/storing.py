"""A Dataset as JSON and plain arrays, which any file format can hold without pickle."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.data.dataset import Column, Dataset, Event

_KEY_NAMES = ("subject_labels", "time", "dates")
_KEY_ARRAYS = {"subjects": np.int64, "stamps": np.float64, "steps": np.int64}


def dataset_to_arrays(dataset: Dataset) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """A description that JSON can hold, and a few numeric arrays with fixed names.

    `codes` and `measurements` are (columns, rows), for the discrete and the continuous columns
    in turn, covariates last. `censored` has a row for each column that has such cells, and `knots`
    holds those of all columns side by side. An array that would be empty is left out.
    """
    columns = dataset.all_columns
    description = {
        "columns": [_describe(column) for column in columns],
        "variables": len(dataset.columns),
        "source": dataset.source,
        "rows_read": dataset.rows_read,
        "missing_cells": dataset.missing_cells,
        "set_aside": dataset.set_aside,
        "warnings": list(dataset.warnings),
        "cluster": dataset.cluster,
        **{name: list(getattr(dataset, name)) for name in _KEY_NAMES},
    }
    knots = [column.knots for column in columns if column.knots is not None]
    arrays = {
        "codes": np.array([column.values for column in columns if not column.is_continuous]),
        "measurements": np.array([column.values for column in columns if column.is_continuous]),
        "censored": np.array([c.censored for c in columns if c.censored is not None]),
        "knots": np.hstack(knots) if knots else None,
        "weights": dataset.weights,
        **{name: getattr(dataset, name) for name in _KEY_ARRAYS},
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
    columns = tuple(
        Column(
            name=entry["name"],
            kind=entry["kind"],
            values=next(measurements if entry["kind"] == "continuous" else codes),
            levels=tuple(entry["levels"]),
            numbered=entry["numbered"],
            gap_level=entry["gap_level"],
            gap_labels=tuple(entry["gap_labels"]),
            cuts=None if entry["cuts"] is None else np.array(entry["cuts"], np.float64),
            knots=own_knots if entry["knots"] else None,
            censored=next(censored) if entry.get("censored") else None,
            is_survival=entry.get("is_survival", False),
            event=_event(*entry["event"]) if entry.get("event") else None,
            is_duration=entry.get("is_duration", False),
            past=tuple(entry.get("past", ("", 0))),
        )
        for entry, own_knots in zip(description["columns"], knots, strict=True)
    )
    keys: dict[str, Any] = {name: tuple(description.get(name, ())) for name in _KEY_NAMES}
    keys |= {n: np.array(arrays[n], kind) for n, kind in _KEY_ARRAYS.items() if n in arrays}
    return Dataset(
        columns=columns[: description["variables"]],
        covariates=columns[description["variables"] :],
        weights=np.array(arrays["weights"], np.float64) if "weights" in arrays else None,
        intervened=np.array(arrays["intervened"], np.bool_) if "intervened" in arrays else None,
        source=description["source"],
        rows_read=description["rows_read"],
        missing_cells=dict(description["missing_cells"]),
        set_aside=dict(description["set_aside"]),
        warnings=tuple(description["warnings"]),
        cluster=description.get("cluster"),
        **keys,
    )


def _describe(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "kind": column.kind,
        "levels": list(column.levels),
        "numbered": column.numbered,
        "gap_level": column.gap_level,
        "gap_labels": list(column.gap_labels),
        "cuts": None if column.cuts is None else column.cuts.tolist(),
        "knots": 0 if column.knots is None else column.knots.shape[1],
        "censored": column.censored is not None,
        "is_survival": column.is_survival,
        "event": column.event,
        "is_duration": column.is_duration,
        "past": column.past,
    }


def _event(name: str, levels: list[str], labels: list[str]) -> Event:
    return Event(name, tuple(levels), tuple(labels))

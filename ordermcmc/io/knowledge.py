"""The files that a model's options may name: odds, allowed edges and a prior network."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import edge_columns
from ordermcmc.data.reading.columns.fields import Field, fields_of
from ordermcmc.data.reading.columns.numbers import looks_numeric
from ordermcmc.data.reading.files.sources import open_table
from ordermcmc.io.networks import read_bif
from ordermcmc.options.knowledge import Odds, as_odds
from ordermcmc.options.model import ModelOptions
from ordermcmc.options.reading import ReadOptions, split_values


def with_files(options: ModelOptions) -> ModelOptions:
    """The options with the contents of each file in place of its name."""
    readers = {"edge_odds": read_odds, "allow_list": read_edges, "prior_network": read_bif}
    contents: dict[str, Any] = {
        name: read(path)
        for name, read in readers.items()
        if isinstance(path := getattr(options, name), str | PathLike)
    }
    return replace(options, **contents)


def read_odds(path: Any) -> Odds:
    """An edge list or a labelled matrix, in any format that a table may have."""
    try:
        return as_odds(_triples(*_read_fields(path)))
    except InputError as error:
        raise InputError(f"In the edge odds {path}: {error}") from None


def read_edges(path: Any) -> list[tuple[str, str]]:
    """A file that lists edges. A first row that does not name the two ends is an edge."""
    try:
        header, fields = _read_fields(path)
    except InputError as error:
        raise InputError(f"In the list of edges {path}: {error}") from None
    places = edge_columns(header)
    if places is None and len(header) != 2:
        raise InputError(f"The list of edges {path} needs two columns, headed source,target.")
    sources, targets = (fields[place].cells.texts(slice(None)) for place in (places or [0, 1])[:2])
    return [*([] if places else [(header[0], header[1])]), *zip(sources, targets, strict=True)]


def _read_fields(path: Any) -> tuple[list[str], list[Field]]:
    options = ReadOptions(header="yes")
    grid = open_table(path, options)
    header, grid.names = grid.names, [f"{n + 1} ({name})" for n, name in enumerate(grid.names)]
    gaps = dict.fromkeys(grid.names, split_values(options.missing_values))
    return header, list(fields_of(grid, gaps, options.decimal, {}))


def _triples(header: list[str], fields: list[Field]) -> list[tuple[Any, ...]]:
    is_matrix = set(fields[0].cells.texts(slice(None))) & set(header[1:])
    if places := None if is_matrix else edge_columns(header):
        places = [place for place in places if header[place]]  # R and pandas number the rows.
        header, fields = [header[place] for place in places], [fields[place] for place in places]
    sources = fields[0].cells.texts(slice(None))
    # A first row that starts with a name and ends in a number is an edge, not a header.
    lacks_header = len(header) == 3 and bool(header[0]) and looks_numeric(header[2])
    if len(header) == 3 and (places or fields[1].words.any()):
        first = [(header[0], header[1], header[2].replace(",", "."))] if lacks_header else []
        targets = fields[1].cells.texts(slice(None))
        return [*first, *zip(sources, targets, _numbers(fields[2]), strict=True)]
    if len(header) < 2 or places or lacks_header:
        raise InputError(
            "Give three columns under the header source,target,odds, "
            "or a matrix with a name on every row and column."
        )
    return [
        (source, target, odds)
        for target, field in zip(header[1:], fields[1:], strict=True)
        for source, odds in zip(sources, _numbers(field), strict=True)
        if source != target and not np.isnan(odds)
    ]


def _numbers(field: Field) -> list[float]:
    field.check_numbers("Give each edge's odds as a number.")
    return field.values().tolist()

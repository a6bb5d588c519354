"""`posterior.nc`: the whole result in one NetCDF file."""

from io import BytesIO
from pathlib import Path

import h5netcdf
import h5py
import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.io.tree import FORMAT_VERSION, Array, Kind, Tree, digest, from_tree, to_tree
from ordermcmc.result import Result

PACKED = {"compression": "gzip", "compression_opts": 1}
MOST_PACKED = 1_000_000
"""Measurements shrink little, and more would take seconds."""


def store(post: Result, path: Path) -> None:
    # Built in memory, because HDF5 cannot recover from a write that fails.
    tree, content = to_tree(post), BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs.update(tree.attrs)
        for title, arrays in tree.groups.items():
            group = file.create_group(title)
            group.dimensions = {
                dim: size
                for own in arrays.values()
                for dim, size in zip(own.dims, own.values.shape, strict=True)
            }
            for name, (dims, values, attrs) in arrays.items():
                if values.dtype.kind == "U":
                    group.create_variable(name, dims, h5py.string_dtype(), values.astype(object))
                else:
                    is_slow = name == "measurements" and values.size > MOST_PACKED
                    packing = {} if is_slow else PACKED
                    group.create_variable(name, dims, data=values, **packing).attrs.update(attrs)
    path.write_bytes(content.getbuffer())


def read(path: Path, kind: type[Kind]) -> Kind:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the folder of a run that has finished.")
    try:
        with h5netcdf.File(path, "r") as file:
            if (version := int(file.attrs["format_version"])) <= FORMAT_VERSION:
                tree = _tree_in(file)
                if digest(tree) == tree.attrs["sha256"]:
                    return from_tree(tree, kind)
    except PermissionError as error:
        raise InputError(f"Cannot read {path}. Check its permissions.") from error
    except Exception as error:  # HDF5 answers damage with errors of every type.
        raise _damaged(path) from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by a newer ordermcmc (format {version}; this one reads "
            f"{FORMAT_VERSION}). Upgrade ordermcmc."
        )
    raise _damaged(path)


def _tree_in(file: h5netcdf.File) -> Tree:
    groups = {
        title: {
            name: Array(own.dimensions, np.asarray(own[...]), dict(own.attrs))
            for name, own in group.variables.items()
        }
        for title, group in file.groups.items()
    }
    return Tree(groups, dict(file.attrs))


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a result of ordermcmc. Restore it from a copy, "
        "or repeat the run with `resume=True` or `overwrite=True`."
    )

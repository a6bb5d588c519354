"""`posterior.nc`: the whole result in one NetCDF file."""

from pathlib import Path

import xarray as xr

from ordermcmc.core.errors import InputError
from ordermcmc.io.tree import FORMAT_VERSION, digest, from_tree, to_tree
from ordermcmc.result import Result


def store(post: Result, path: Path) -> None:
    tree = to_tree(post)
    packed = {"zlib": True, "complevel": 1, "shuffle": True}
    encoding = {node.path: dict.fromkeys(node.data_vars, packed) for node in tree.leaves}
    # Built in memory, because HDF5 cannot recover from a write that fails.
    path.write_bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))


def read(path: Path) -> Result:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the folder of a run that has finished.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            version = int(tree.attrs["format_version"])
            whole = version <= FORMAT_VERSION and digest(tree.load()) == tree.attrs["sha256"]
            if whole:
                return from_tree(tree)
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


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a result of ordermcmc. Restore it from a copy, "
        "or repeat the run with `resume=True` or `overwrite=True`."
    )

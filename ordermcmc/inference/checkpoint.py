"""A run's state on disk, so that it can go on where it stopped."""

import os
import zipfile
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.errors import InputError

Arrays = dict[str, NDArray[Any]]

# Raised whenever a sampler's state changes its meaning. Formats 2 and 3 were never released.
FORMAT = 4


@dataclass(frozen=True)
class Checkpoint:
    """The file, and a digest of the data and settings that the chains belong to."""

    path: Path
    fingerprint: str

    def write(self, groups: dict[str, Arrays]) -> None:
        """Replace the file in one step: a failed write leaves the last one whole."""
        arrays = {
            f"{group}/{name}": array
            for group, members in groups.items()
            for name, array in members.items()
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_name(f".{self.path.name}.partial")
        try:
            with partial.open("wb") as file:
                np.savez(
                    file, allow_pickle=False, format=FORMAT, fingerprint=self.fingerprint, **arrays
                )
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)

    def read(self) -> dict[str, Arrays] | None:
        """Of an earlier format, whose owner the caller must check, only the chains' positions."""
        if not self.path.exists():
            return None
        try:
            with np.load(self.path) as file:
                arrays = dict(file)
            version, fingerprint = int(arrays.pop("format")), str(arrays.pop("fingerprint"))
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise self._refusal("is damaged") from error
        if version > FORMAT:
            raise self._refusal("was written by a newer ordermcmc")
        if version == FORMAT and fingerprint != self.fingerprint:
            raise self._refusal("belongs to other data or another model")
        groups: dict[str, Arrays] = {}
        for key, array in arrays.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = array
        return groups if version == FORMAT else _positions(groups)

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"The checkpoint {self.path} {cause}. Start again with `overwrite=True`.")


def flattened(record: Any, path: str = "") -> Arrays:
    """The arrays and numbers in nested named tuples and dataclasses, by their dotted names."""
    if not (fields := _fields(record)):
        return {path: np.asarray(record)}
    parts = (flattened(value, f"{path}.{name}") for name, value in fields.items())
    return {name: array for part in parts for name, array in part.items()}


def restored(like: Any, arrays: Arrays, path: str = "") -> Any:
    """The record that was flattened, given another of the same types."""
    if not (fields := _fields(like)):
        return arrays[path] if isinstance(like, np.ndarray) else arrays[path].item()
    return type(like)(*(restored(own, arrays, f"{path}.{name}") for name, own in fields.items()))


def _fields(record: Any) -> dict[str, Any]:
    return vars(record) if is_dataclass(record) else getattr(record, "_asdict", dict)()


def _positions(groups: dict[str, Arrays]) -> dict[str, Arrays]:
    """The fields of each chain's `Position`, from format 1."""
    names = {"order": "order", "fills": "imputed"}
    dags, positions = groups["tally"].get("dags", np.empty((0, 0))), {}
    for chain in range(sum(name.startswith("chain") for name in groups)):
        state = groups[f"chain{chain}"]
        position = {new: state[old] for old, new in names.items() if old in state}
        positions[f"chain{chain}"] = position | ({"parents": dags[chain, -1]} if dags.size else {})
    return positions

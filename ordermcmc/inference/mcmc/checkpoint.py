"""A run's state on disk, so that it can go on where it stopped."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.inference.mcmc.chain import State

# Raised whenever a sampler's state changes its meaning.
FORMAT = 2


@dataclass(frozen=True)
class Checkpoint:
    """The file, and a digest of the data and settings that the chains belong to."""

    path: Path
    fingerprint: str

    def write(self, groups: dict[str, State]) -> None:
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

    def read(self) -> dict[str, State] | None:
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
        groups: dict[str, State] = {}
        for key, array in arrays.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = array
        return groups if version == FORMAT else _positions(groups)

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"The checkpoint {self.path} {cause}. Start again with --overwrite.")


def _positions(groups: dict[str, State]) -> dict[str, State]:
    """What means the same under any sampler and score: order, last DAG and imputed values."""
    dags, positions = groups["tally"].get("dags", np.empty((0, 0))), {}
    for chain in range(sum(name.startswith("chain") for name in groups)):
        state = groups[f"chain{chain}"]
        position = {name: state[name] for name in ("order", "fills") if name in state}
        positions[f"chain{chain}"] = position | ({"parents": dags[chain, -1]} if dags.size else {})
    return positions

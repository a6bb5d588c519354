"""Which run a folder's checkpoint belongs to."""

import hashlib
import json
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ordermcmc import __version__
from ordermcmc.core.errors import InputError, cannot_write
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.chain import State
from ordermcmc.inference.mcmc.checkpoint import Checkpoint
from ordermcmc.options import SamplingOptions
from ordermcmc.options.fields import flag
from ordermcmc.posterior.account import to_json
from ordermcmc.posterior.folder import CHECKPOINT_FILE, RESULT_FILES

# These say when to stop and where to work, and leave the chains as they are.
MAY_CHANGE = ("tolerance", "max_time", "jobs")

_LONGEST_VALUE_SHOWN = 60
_START_AGAIN = "To start again, choose another --out, or give --overwrite in place of --resume."


@dataclass(frozen=True)
class _FolderCheckpoint(Checkpoint):
    """Unless resuming, it ignores an earlier file, which stays until there is a new one."""

    resume: bool

    def read(self) -> dict[str, State] | None:
        return super().read() if self.resume else None

    def write(self, groups: dict[str, State]) -> None:
        try:
            super().write(groups)
        except OSError as error:
            raise cannot_write(self.path, error) from error


def identity_of(
    model: Model, given_table: FamilyTable | None, sampling: SamplingOptions
) -> dict[str, Any]:
    """All that the chains depend on: a digest of the data or scores, the model, and settings."""
    data = hashlib.sha256(model.dataset.fingerprint().encode())
    if given_table is not None:
        for array in (given_table.start, given_table.parents, given_table.log_weight):
            data.update(array.tobytes())
    settings = {name: value for name, value in asdict(sampling).items() if name not in MAY_CHANGE}
    identity = {"version": __version__, "data": data.hexdigest(), **model.record(), **settings}
    if callable(score := model.options.score):
        # A function cannot be stored, so it is known by its answers for one parent or none.
        identity["score"] = [
            round(float(score(column.label, parents)), 6)
            for column, other in pairwise([*model.dataset.columns, model.dataset.columns[0]])
            for parents in ((), (other.label,))
        ]
    return json.loads(to_json(identity))


def checkpoint_in(folder: Path, identity: dict[str, Any], *, resume: bool) -> Checkpoint:
    return _FolderCheckpoint(folder / CHECKPOINT_FILE, to_json(identity, sort_keys=True), resume)


def seed_to_resume(folder: Path, identity: dict[str, Any]) -> int | None:
    """The seed of the folder's run, which must be this one. Without such a run, the seed given."""
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        if any((folder / name).exists() for name in RESULT_FILES):
            raise InputError(
                f"The folder {folder} holds a result, but no chains to continue. {_START_AGAIN}"
            )
        return identity["seed"]
    try:
        with np.load(path) as file:
            saved = dict(json.loads(str(file["fingerprint"])))
    except Exception as error:  # A damaged archive can raise nearly anything.
        raise InputError(f"The checkpoint {path} is damaged. {_START_AGAIN}") from error
    for name, value in identity.items():
        if saved.get(name) != value and not (name == "seed" and value is None):
            raise InputError(
                f"The run in {folder} {_difference(name, saved.get(name), value)} {_START_AGAIN}"
            )
    return saved["seed"]


def _difference(name: str, before: Any, now: Any) -> str:
    if name == "data":
        return "was made from other data. Give the same table and reading options."
    if name == "version":
        return f"was made by ordermcmc {before}. Resume it with that version."
    values = f"{flag(name)} was {before}, and is now {now}"
    change = values if len(values) <= _LONGEST_VALUE_SHOWN else f"{flag(name)} differs"
    return f"has another model or sampler: {change}. Give the options that it had."

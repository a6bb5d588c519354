"""Which run a folder's checkpoint belongs to."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ordermcmc import __version__
from ordermcmc.core.errors import InputError, cannot_write
from ordermcmc.core.progress import Progress
from ordermcmc.data import Dataset
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model
from ordermcmc.inference.checkpoint import FORMAT, Arrays, Checkpoint
from ordermcmc.io.ownership import CHECKPOINT_FILE, files_of_run
from ordermcmc.options import SamplingOptions
from ordermcmc.result.account import to_json

# These say when to stop and where to work, and leave the chains as they are.
MAY_CHANGE = ("tolerance", "max_time", "jobs")
UNSAVED = "The latest state of the chains is not saved."

_BEFORE_THE_OPTION = {"directions": "structure", "hidden": 0, "treatment": []}
"""What a run did if its record lacks that option."""

_LONGEST_VALUE_SHOWN = 60
_START_AGAIN = "To start again, choose another `out`, or give `overwrite` in place of `resume`."


@dataclass(frozen=True)
class FolderCheckpoint(Checkpoint):
    """Unless resuming, it ignores an earlier file, which stays until there is a new one.

    A write that fails does not end the run. `faults` says so until one succeeds.
    """

    resume: bool
    progress: Progress
    faults: list[str] = field(default_factory=list)

    def read(self) -> dict[str, Arrays] | None:
        return super().read() if self.resume else None

    def write(self, groups: dict[str, Arrays]) -> None:
        try:
            super().write(groups)
            self.faults.clear()
        except OSError as error:
            if not self.faults:
                self.faults.append(f"{UNSAVED} {cannot_write(self.path, error)}")
                self.progress.note(self.faults[0])


@dataclass(frozen=True)
class SavedRun:
    """The identity in a folder's checkpoint, and that checkpoint's format."""

    folder: Path
    identity: dict[str, Any]
    format: int

    @property
    def began_before_keys(self) -> bool:
        """The first release looked for no cluster or time. Only its runs inherit an `ess`."""
        return self.format == 1 or "ess" in self.identity["inherited"]

    @property
    def choices(self) -> dict[str, Any]:
        """What its arrows rest on, and its hidden causes."""
        return {name: self.setting(name) for name in ("directions", "hidden")}

    def setting(self, name: str) -> Any:
        return self.identity.get(name, _BEFORE_THE_OPTION.get(name))

    def has_earlier_score(self, model: Model) -> bool:
        """Whether its chains index parent sets that today's score does not give."""
        has_changed = model.score == "mixed" or model.needs_imputation
        has_changed |= model.dataset.subjects is not None
        return has_changed and self.format > 1 and self.identity["version"] == "0.1.0"

    def inherited(self, dataset: Dataset | None) -> dict[str, Any]:
        """The defaults that the run began under, where today's differ."""
        if self.format > 1:
            return self.identity["inherited"]
        all_continuous = dataset and all(column.is_continuous for column in dataset.columns)
        was_bge = self.identity.get("score") == "auto" and all_continuous
        return {"ess": 1.0} | ({"score": "bge"} if was_bge else {})

    def check(self, identity: dict[str, Any]) -> None:
        """Refuse any run but this one. Of format 1, only what it knew of can differ."""
        for name, value in (_BEFORE_THE_OPTION | identity).items():
            before = self.setting(name)
            if self.format == 1 and name == "score" and before == "auto":
                before = identity["inherited"].get(name, before)
            if self.format == 1 and name not in self.identity:
                continue
            if before != value and name != "inherited" and not (name == "seed" and value is None):
                raise InputError(
                    f"The run in {self.folder} {_difference(name, before, value)} {_START_AGAIN}"
                )


def identity_of(
    model: Model, given_table: FamilyTable | None, sampling: SamplingOptions
) -> dict[str, Any]:
    """All that the chains depend on: a digest of the data or scores, the model, and settings."""
    data = hashlib.sha256(model.dataset.fingerprint().encode())
    if given_table is not None:
        for array in (given_table.start, given_table.parents, given_table.log_weight):
            data.update(array.tobytes())
    settings = {name: value for name, value in asdict(sampling).items() if name not in MAY_CHANGE}
    identity = {"data": data.hexdigest(), **model.record(), **settings}
    if callable(score := model.options.score):
        # A function cannot be stored, so it is known by its answers for one parent or none.
        identity["score"] = [
            round(float(score(column.label, parents)), 6)
            for column, other in pairwise([*model.dataset.columns, model.dataset.columns[0]])
            for parents in ((), (other.label,))
        ]
    return json.loads(to_json(identity))


def checkpoint_in(
    folder: Path, identity: dict[str, Any], continued: SavedRun | None, progress: Progress
) -> FolderCheckpoint:
    """Chains that go on whole keep the identity that they began with, once it has been checked."""
    identity = identity | {"version": __version__}
    if continued and continued.format == FORMAT:
        identity = continued.identity
    fingerprint = to_json(identity, sort_keys=True)
    return FolderCheckpoint(folder / CHECKPOINT_FILE, fingerprint, continued is not None, progress)


def saved_run(folder: Path) -> SavedRun | None:
    """None if the folder holds neither chains nor a result."""
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        if files_of_run(folder):
            raise InputError(
                f"The folder {folder} holds a result, but no chains to continue. {_START_AGAIN}"
            )
        return None
    try:
        with np.load(path) as file:
            saved = SavedRun(
                folder, dict(json.loads(str(file["fingerprint"]))), int(file["format"])
            )
    except Exception as error:  # A damaged archive can raise nearly anything.
        raise InputError(f"The checkpoint {path} is damaged. {_START_AGAIN}") from error
    if saved.format > FORMAT:
        raise InputError(f"The checkpoint {path} is from a newer ordermcmc. Upgrade to resume it.")
    return saved


def notes_on_resuming(folder: Path | None, saved: SavedRun | None, model: Model) -> tuple[str, ...]:
    if saved is None:
        return (f"There was no run to resume in {folder}, so a new one began.",)
    if saved.has_earlier_score(model):
        return (
            f"The score has changed since the run in {folder} was made. It keeps "
            "its settings, but its chains start again, and the result may differ.",
        )
    if saved.format == FORMAT:
        return ()
    note = (
        f"The run in {folder} was made by ordermcmc {saved.identity['version']}. Its chains go on "
        "from where they stood, with its settings, and warm up again."
    )
    changed = " The score mixed has changed since, so the result will differ from the earlier one."
    return (note + changed * (model.score == "mixed"),)


def _difference(name: str, before: Any, now: Any) -> str:
    if name == "data":
        return (
            "was made from other data, or read it in another way. Give the same table and options."
        )
    values = f"`{name}` was {before}, and is now {now}"
    change = values if len(values) <= _LONGEST_VALUE_SHOWN else f"`{name}` differs"
    return f"has another model or sampler: {change}. Give the options that it had."

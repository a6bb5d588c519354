"""How a result was made."""

import json
from dataclasses import dataclass, field
from typing import Any

from ordermcmc import __version__


@dataclass(frozen=True)
class Account:
    """What the options came to on this table. It holds only what JSON can.

    `model` holds the keywords of `ModelOptions` that build the model again with no other file,
    unless it is not `rebuildable`. `families` is the family table's account of itself.
    `command` repeats the run, and `seconds` gives the time by stage. With `score_has_changed`,
    the score of that name is no longer the one that the run used.
    """

    score: str
    max_parents: int
    parent_sets: int
    pruned_mass: float
    families: dict[str, Any]
    model: dict[str, Any]
    rebuildable: bool
    warnings: tuple[str, ...]
    command: str
    seconds: dict[str, float] = field(default_factory=dict)
    version: str = __version__
    score_has_changed: bool = False


def to_json(value: Any, **settings: Any) -> str:
    """JSON of values that may hold NumPy's numbers."""
    return json.dumps(value, default=lambda number: number.tolist(), **settings)

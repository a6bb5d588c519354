"""Rows from a weighted list of networks, under interventions and given some values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import parents_first
from ordermcmc.models.interface import Conditional, Values

MOST_CELLS, CELLS_AT_ONCE = 2**27, 2**22
_FIRST_TRIES = 4096


@dataclass(frozen=True, eq=False)
class Fixed(Conditional):
    """A measurement that was set from outside. It adds nothing to a row's density."""

    child: int
    value: float
    parents: tuple[int, ...] = ()

    def log_density(self, values: Values) -> Floats:
        return np.zeros(np.shape(values[self.child]))

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        return np.full(rows, self.value)


class Subject(Fixed):
    """The code of one of as many known subjects as its `value`."""

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        return rng.integers(int(self.value), size=rows)


def simulate(
    families: Sequence[Conditional],
    rows: int,
    rng: np.random.Generator,
    held: dict[int, Any] | None = None,
) -> list[NDArray[Any]]:
    """Ancestral sampling, with some variables `held` at a value."""
    values = {variable: np.full(rows, value) for variable, value in (held or {}).items()}
    for child in parents_first({local.child: local.parents for local in families}):
        if child not in values:
            values[child] = families[child].sample(values, rows, rng)
    return [values[child] for child in range(len(families))]


def simulate_given(
    networks: Sequence[Sequence[Conditional]],
    weights: Floats,
    rows: int,
    do: dict[int, Any],
    given: dict[int, Any],
    rng: np.random.Generator,
) -> list[NDArray[Any]]:
    """Independent rows. Likelihood weights become rejections, so that no row stands twice."""
    if not given:
        return _weighted(networks, weights, rows, do, given, rng)[0]
    variables, tries, tried = len(networks[0]), max(rows, _FIRST_TRIES), 0
    kept: list[NDArray[Any]] = []
    keys, peak, total = np.empty(0), -np.inf, -np.inf
    while True:
        values, logs = _weighted(networks, weights, tries, do, given, rng)
        peak, total = max(peak, logs.max()), np.logaddexp(total, np.logaddexp.reduce(logs))
        keys, tried = np.append(keys, logs + rng.exponential(size=tries)), tried + tries
        values = [np.append(*own) for own in zip(kept, values, strict=True)] if kept else values
        kept, keys = [own[keys > peak] for own in values], keys[keys > peak]
        if len(keys) >= rows:
            return [own[:rows] for own in kept]
        needed = rows * tried * np.exp(peak - total) if peak > -np.inf else 4 * tried
        if needed * variables > MOST_CELLS:
            raise InputError(
                "The values given are impossible, or too rare to simulate so many rows. Ask for "
                "fewer rows, give fewer values, or use `predict`."
            )
        tries = int(np.clip(1.2 * needed - tried, _FIRST_TRIES, CELLS_AT_ONCE // variables))


def _weighted(
    networks: Sequence[Sequence[Conditional]],
    weights: Floats,
    rows: int,
    do: dict[int, Any],
    given: dict[int, Any],
    rng: np.random.Generator,
) -> tuple[list[NDArray[Any]], Floats]:
    is_one = len(networks) == 1
    counts = [rows] if is_one else rng.multinomial(rows, weights / weights.sum()).tolist()
    parts = []
    for families, count in zip(networks, counts, strict=True):
        if count:
            values = simulate(families, count, rng, do | given)
            logs = sum((families[own].log_density(values) for own in given), np.zeros(count))
            parts.append([*values, logs])
    order = np.arange(rows) if is_one else rng.permutation(rows)
    *values, logs = (np.concatenate(same)[order] for same in zip(*parts, strict=True))
    return values, logs

"""One child's weighted parent sets while its table is being built."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Bools, Floats, Ints, Parents
from ordermcmc.core.errors import InputError

# A set's key is the sum of its members' keys, so the key of a subset is one subtraction away.
# Two of a child's million sets share a key with probability 3e-8. The last entry is the padding's.
MEMBER_KEYS = np.random.default_rng(0).integers(1 << 64, size=1 << 15, dtype=np.uint64)
MEMBER_KEYS[NO_PARENT] = 0


class Sets(NamedTuple):
    """Rows of a `FamilyTable`, in any order."""

    parents: Parents
    log_weight: Floats
    log_ratio: Floats

    def pick(self, rows: Ints | Bools) -> "Sets":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Sets(self.parents.take(rows, axis=0), self.log_weight[rows], self.log_ratio[rows])

    def above(self, log_ratio: float) -> "Sets":
        return self.pick(self.log_ratio > log_ratio)

    @property
    def sizes(self) -> Ints:
        sizes = np.zeros(len(self.parents), np.int16)
        for column in self.parents.T:
            sizes += column != NO_PARENT
        return sizes


def join(parts: Sequence[Sets]) -> Sets:
    if len(parts) == 1:
        return parts[0]
    parents, log_weight, log_ratio = zip(*parts, strict=True)
    return Sets(stack(parents), np.concatenate(log_weight), np.concatenate(log_ratio))


def stack(parts: Sequence[Parents]) -> Parents:
    """Lists of parent sets one below another, padded to the widest."""
    width = max(1, *(part.shape[1] for part in parts))
    stacked = np.full((sum(map(len, parts)), width), NO_PARENT, np.int16)
    done = 0
    for part in parts:
        stacked[done : done + len(part), : part.shape[1]] = part
        done += len(part)
    return stacked


def tidy(parents: Parents) -> Parents:
    """The same sets with their members ascending and the padding last."""
    return np.sort(parents.astype(np.uint16)).view(np.int16)


def with_members(parents: Parents, members: Ints) -> Parents:
    """Each of the sets with the same members added."""
    if not len(members):
        return parents
    return tidy(np.hstack([parents, np.tile(members, (len(parents), 1))]))


def by_member(parents: Parents, shares: Floats, variables: int) -> Floats:
    """For each variable, the total share of the sets that hold it."""
    return np.sum([np.bincount(own + 1, shares, variables + 1)[1:] for own in parents.T], axis=0)


def require_a_dag(exists: bool) -> None:
    if not exists:
        raise InputError(
            "No DAG can be made of the allowed parent sets. Require or forbid fewer edges."
        )


def keys_of(parents: Parents) -> Bits:
    keys = np.zeros(len(parents), np.uint64)
    for column in parents.T:
        keys += MEMBER_KEYS[column]
    return keys


class Index:
    """Finds sets by their keys, to which one for each set's owner may be added."""

    def __init__(self, parents: Parents, owners: Bits | int = 0) -> None:
        keys = keys_of(parents) + owners
        self.rows = np.argsort(keys)
        self.keys = keys[self.rows]

    def find(self, keys: Bits) -> Ints:
        """The row of each key, or -1."""
        if not len(self.keys):
            return np.full(keys.shape, -1)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.rows[places], -1)

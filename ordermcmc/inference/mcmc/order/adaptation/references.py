"""From DAGs seen in warm-up to the references of a block's mode jumps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Parents
from ordermcmc.inference.mcmc.order.moves.mode_jumps import Jumps
from ordermcmc.inference.mcmc.order.settings import NEW_REFERENCES, RARE_EDGE
from ordermcmc.orders.sets import Members, Rows, as_members


class Kind(NamedTuple):
    """Jumps of a block between its families in some DAGs, for so many microseconds a sweep."""

    block: Rows
    dags: Parents
    work: float


def packed(kinds: list[Kind], cost: Callable[[Rows], float] = lambda block: 1.0) -> Jumps:
    blocks, references = [own.block for own in kinds], [_of_block(*own[:2]) for own in kinds]
    return Jumps(
        np.cumsum([0, *map(len, blocks)]),
        np.concatenate([np.zeros(0, np.int16), *blocks], dtype=np.int16),
        np.cumsum([0, *map(len, references)]),
        np.concatenate(references or [np.zeros((0, 1), np.uint16)]),
        np.array([own.work / cost(own.block) for own in kinds]),
    )


def renewed(earlier: list[Parents], dags: Parents, slow: list[Rows]) -> tuple[Parents, Parents]:
    """The references of the next window, and the fewer that outlast it."""
    few = NEW_REFERENCES // 4
    sides = [on_both_sides(dags, source, target, few) for source, target in slow[:4]]
    kept = np.concatenate([*earlier, _spaced(dags, few), *sides])
    return np.concatenate([*earlier, _spaced(dags, NEW_REFERENCES)]), kept


def on_both_sides(dags: Parents, source: int, target: int, most: int) -> Parents:
    """As many with the edge as without it, however rare either is."""
    has_edge = (dags[:, target] == source).any(axis=1)
    sides = (_spaced(dags[has_edge == side], most // 2) for side in (True, False))
    return np.concatenate([_without_rare_edges(side) for side in sides])


def _of_block(block: Rows, dags: Parents) -> Members:
    """The members' parents in each distinct reference, one reference after another."""
    families = np.array(list({own.tobytes(): own for own in dags[:, block]}.values()))
    return np.sort(as_members(families.reshape(-1, families.shape[2]), dags.shape[1]), axis=1)


def _spaced(dags: Parents, most: int) -> Parents:
    return dags[np.linspace(0, len(dags) - 1, min(most, len(dags))).astype(int)]


def _without_rare_edges(dags: Parents) -> Parents:
    variables = dags.shape[1]
    codes = dags + 1 + (variables + 1) * np.arange(variables)[:, None]
    return np.where(np.bincount(codes.ravel())[codes] > RARE_EDGE * len(dags), dags, NO_PARENT)

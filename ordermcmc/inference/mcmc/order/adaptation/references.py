"""From DAGs seen in warm-up to the references of a block's mode jumps."""

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Parents
from ordermcmc.inference.mcmc.chain import Window
from ordermcmc.inference.mcmc.order.sets import Members, Rows, as_members
from ordermcmc.inference.mcmc.order.settings import NEW_REFERENCES, PILOT_STEPS, RARE_EDGE


def renewed(
    earlier: Parents, window: Window, slow: list[tuple[int, int]]
) -> tuple[Parents, Parents]:
    """The references of the next window, and the fewer that outlast it."""
    dags, few = window.dags, NEW_REFERENCES // 4
    if window.number == 0:
        return (dags[PILOT_STEPS - 1 :: PILOT_STEPS],) * 2
    sides = [on_both_sides(dags, *pair, few) for pair in slow[:4]]
    kept = np.concatenate([earlier, _spaced(dags, few), *sides])
    return np.concatenate([earlier, _spaced(dags, NEW_REFERENCES)]), kept


def on_both_sides(dags: Parents, source: int, target: int, most: int) -> Parents:
    """As many with the edge as without it, however rare either is."""
    has_edge = (dags[:, target] == source).any(axis=1)
    sides = (_spaced(dags[has_edge == side], most // 2) for side in (True, False))
    return np.concatenate([_without_rare_edges(side) for side in sides])


def of_block(block: Rows, dags: Parents) -> Members:
    """The members' parents in each distinct reference, one reference after another."""
    families = np.array(list({own.tobytes(): own for own in dags[:, block]}.values()))
    return np.sort(as_members(families.reshape(-1, families.shape[2]), dags.shape[1]), axis=1)


def _spaced(dags: Parents, most: int) -> Parents:
    return dags[np.linspace(0, len(dags) - 1, min(most, len(dags))).astype(int)]


def _without_rare_edges(dags: Parents) -> Parents:
    variables = dags.shape[1]
    codes = dags + 1 + (variables + 1) * np.arange(variables)[:, None]
    return np.where(np.bincount(codes.ravel())[codes] > RARE_EDGE * len(dags), dags, NO_PARENT)

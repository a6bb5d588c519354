"""Proposals of new parents, with which a child's missing cells move too (see `level_moves.py`)."""

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints
from ordermcmc.inference.mcmc.missing.counts import CountImputer
from ordermcmc.inference.mcmc.missing.imputer import generator
from ordermcmc.inference.mcmc.missing.shortlist import Shortlist

MOVES_AN_ITERATION = 4


def move_jointly(
    imputer: CountImputer,
    shortlist: Shortlist,
    imputed: Floats,
    dag: Ints,
    order: Ints,
    slowness: Floats,
    stream: Bits,
) -> None:
    """Redraw the cells, and offer slow children one of their usual sets, by its pooled weight.

    It needs order weighting, under which a child may take any set that fits the order.
    """
    rng, table, rows = generator(stream), shortlist.table, shortlist.usual
    is_due = rng.random(len(dag)) * slowness.sum() < MOVES_AN_ITERATION * slowness
    is_due &= np.isin(dag, rows)
    position, child = np.append(np.argsort(order), -1), shortlist.child[rows]
    rows = rows[is_due[child] & (position[table.parents[rows]].max(axis=1) < position[child])]
    rows = rows[np.argsort(rng.gumbel(size=len(rows)) + table.log_weight[rows])[::-1]]
    children, first = np.unique(shortlist.child[rows], return_index=True)
    new = rng.permutation(rows[first][rows[first] != dag[children]])
    children = shortlist.child[new]
    expected = table.log_weight[[new, dag[children]]] - shortlist.log_prior[[new, dag[children]]]
    bars = expected[0] - expected[1] - rng.exponential(size=len(new))
    tallies = imputer.tallies(imputed, table.parents[dag], (children, table.parents[new]))
    has_won = imputer.move(imputed, tallies, 1, bars, stream).log_factor > bars
    dag[children[has_won]] = new[has_won]

"""Choosing each child's candidates for a lattice, and weighing its sets."""

from functools import partial

import numpy as np
from scipy.special import expit

from ordermcmc.core.arrays import Floats, Ints, pack_parents, subset_sums
from ordermcmc.core.workers import SERIAL
from ordermcmc.families.lattice_space import Candidates, PlusOne
from ordermcmc.families.model import Model
from ordermcmc.families.plausible import table_shares
from ordermcmc.families.sets import by_member
from ordermcmc.families.table import FamilyTable

MOST_ENTRIES = 24_000_000
"""Eight bytes each."""

CLEAR_GAIN = 3.0
"""In nats. Hints rise smoothly, so that they seldom tie and leave the choice to column order."""


def listed_in(
    table: FamilyTable, most_entries: int = MOST_ENTRIES, hints: Floats | None = None
) -> PlusOne:
    """The table's own sets. The candidates are the likeliest parents, plus any `hints`."""
    n = table.variables
    size = max(k for k in range(n) if k == 0 or n * (n - k) * 2**k <= most_entries)
    ranked, lost = np.array([np.delete(np.arange(n), child) for child in range(n)]), 0.0
    all_shares = table_shares(table, SERIAL) if size < n - 1 else np.zeros(0)
    for child in range(n if size < n - 1 else 0):
        sets, shares = table.sets_of(child), all_shares[table.rows_of(child)]
        # A set that beats its subsets matters in some order, if not in a plausible one.
        anywhere = np.exp(np.minimum(sets.log_ratio, 0))
        use = shares + 0.1 * anywhere / anywhere.sum()
        uses = by_member(sets.parents, use, n) + (0 if hints is None else hints[child])
        ranked[child] = ranked[child, np.argsort(-uses[ranked[child]], kind="stable")]
        is_outside = np.isin(np.arange(n + 1), ranked[child, size:])
        lost = max(lost, shares[is_outside[sets.parents].sum(axis=1) > 1].sum())
    candidates = Candidates(size, ranked)
    return PlusOne(candidates, partial(_listed, table, size, candidates.bits), lost)


def scored_by(model: Model, screened: FamilyTable, bound: int) -> PlusOne:
    """The sets within the bound, straight from the scorer. The table only ranks the parents."""
    n = screened.variables
    gains = np.zeros((n, n))
    for child in range(n):  # Screening misses large sets, but a parent shows beside all the others.
        others = np.delete(np.arange(n), child)
        sets = pack_parents([others, *(others[others != own] for own in others)])
        whole, *without = model.scorer.score(np.full(n, child), sets)
        gains[child, others] = whole - np.array(without)
    hints = expit(gains / CLEAR_GAIN) + 2 * model.required.T - 3 * model.forbidden.T
    candidates = listed_in(screened, hints=hints).candidates
    promise = gains.clip(0) + model.edge_prior.T.clip(0)
    promise[model.required.T], promise[model.forbidden.T] = np.inf, -np.inf
    return PlusOne(candidates, partial(_scored, model, *candidates, promise, bound))


def _listed(table: FamilyTable, size: int, bits: Ints, child: int) -> Floats:
    rows, log_weights = table.rows_of(child), np.full((2**size, table.variables - size), -np.inf)
    outside, subset = np.divmod(bits[child, table.parents[rows]].sum(axis=1), 2**size)
    is_kept = outside & (outside - 1) == 0
    log_weights[subset[is_kept], np.frexp(outside[is_kept])[1]] = table.log_weight[rows][is_kept]
    return log_weights


def _scored(
    model: Model, size: int, ranked: Ints, promise: Floats, bound: int, child: int
) -> Floats:
    candidates, others = np.split(ranked[child], [size])

    def total(by_parent: np.ndarray) -> np.ndarray:
        rest = np.pad(by_parent[others], (1, 0))
        return subset_sums(by_parent[candidates])[:, None] + rest

    size_prior = np.where(np.arange(len(ranked)) <= bound, model.size_prior, -np.inf)
    log_weights = model.scorer.of_subsets(child, candidates, others, promise[child])
    log_weights += size_prior[total(np.ones(len(ranked), np.int8))]
    log_weights += total(np.where(model.forbidden[:, child], -np.inf, model.edge_prior[:, child]))
    if (required := model.required[:, child].astype(np.int8)).any():
        log_weights[total(required) < required.sum()] = -np.inf
    return log_weights

"""Robust directions: a coarse table gives the orders, and the table of all the rows the parents.

    P(order) ∝ Π_j Σ_S ρ^|S| exp(β score_j(S)),    P(j has the parents S | order) ∝ w_j(S),

over the sets S that precede j. The power β makes it a coarsened posterior (Miller and Dunson 2019).
Nothing flows back from the parents to the order. `benchmarks/directions.py` varies each constant.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Parents, pack_parents, unpack_parents
from ordermcmc.core.workers import Workers
from ordermcmc.families.faintness import strengths
from ordermcmc.families.model import Model
from ordermcmc.families.plausible import heaviest_dag
from ordermcmc.families.sets import Sets, join, keys_of, tidy, with_members
from ordermcmc.families.table import FamilyTable
from ordermcmc.models.tempered import TemperedScorer

CAUTION = 4.0
"""However many rows there are, given τ the orders rest on under 1 / (CAUTION τ²)."""

# In a dense graph, some wrong order lacks a link by chance, so a missing link must count for less.
# A parent's odds are (links a variable / EVEN_DEGREE) ** STEEPNESS, and at most MOST_ODDS.
EVEN_DEGREE, STEEPNESS, MOST_ODDS = 2.4, 3.7, 0.9
DENSE_TAU = 0.015
"""The least τ of a graph that is denser than that. Its few absent links cannot show that τ is 0."""

LARGE_EFFECT = 0.45
"""Partial correlations beyond this seldom cancel, so the odds fall with their square."""

MANY_PARTNERS = 9
"""With more possible parents than this, the most odds fall, or idle ones would fill every set."""

REFUND = 2.2
"""In nats, the part of a score's own penalty for a parent that those odds take the place of."""

SPARSE_DEGREE, NEARLY_ALL_ROWS = 1.7, 0.85
"""A table that is sparser and clearer than this keeps its literal posterior."""

LEAST_GAIN, USUAL_PENALTY = 1.0, 5.0
"""A pair that adds under so many nats to every coarse family weighs about alike in all orders, and
is left out. Its gain is its literal log ratio plus the penalty that went into that."""


def coarse_table(
    model: Model, literal: FamilyTable, search: Callable[[Model], FamilyTable], workers: Workers
) -> FamilyTable | None:
    """None if a sparse DAG fits the rows so well that the orders may rest on all of them."""
    dag, rows = heaviest_dag(literal, workers), float(model.dataset.row_weights().sum())
    degree = _degree(model, dag)
    variances, probabilities, effect = strengths(model, dag, DENSE_TAU * (degree > EVEN_DEGREE))
    variances = variances + model.scorer.approximation_variance(dag)
    # A geometric mean, so that a few pairs leave neither a large τ nor a zero one in charge.
    power = math.exp(-probabilities @ np.log1p(CAUTION * variances * rows))
    if not degree or (power > NEARLY_ALL_ROWS and degree < SPARSE_DEGREE):
        return None
    allowed = model.design.allowed.copy()
    allowed[: len(dag)] &= _pairs_that_matter(literal, power) | model.required
    partners = allowed[: len(dag)].sum() / len(dag)
    odds = (degree / EVEN_DEGREE) ** STEEPNESS / max(effect / LARGE_EFFECT, 1) ** 2
    log_odds = (
        math.log(min(odds, MOST_ODDS / max(partners / MANY_PARTNERS, 1) ** 2)) + REFUND * power
    )
    coarse = replace(
        model,
        design=replace(model.design, allowed=allowed),
        bound=TemperedScorer(model.scorer, power),
        size_prior=log_odds * np.arange(len(dag), dtype=float),
        edge_prior=model.edge_prior + (1 - power) * _evidence_of_experiments(model, dag),
        parameter_prior=0.0,
    )
    table = _with_known_precedence(search(coarse), model, dag)
    return replace(table, account=table.account | {"order_rows": power * rows})


def _degree(model: Model, dag: Parents) -> float:
    """Links for each variable that has any. Lagged ones have no direction to find."""
    is_present = np.array([not column.past[1] for column in model.dataset.columns] + [False])
    children, slots = np.nonzero(is_present[dag])
    return len(children) / max(len({*children, *dag[children, slots]}), 1)


def _pairs_that_matter(literal: FamilyTable, power: float) -> Bools:
    n, rows = literal.variables, power * (literal.log_ratio + USUAL_PENALTY) > LEAST_GAIN
    matters = np.zeros((n + 1, n), bool)  # The last row is the padding's.
    matters[literal.parents[rows], literal.children[rows, None]] = True
    return matters[:n] | matters[:n].T


def _evidence_of_experiments(model: Model, dag: Parents) -> Floats:
    """By [source, target], the log Bayes factor by which experiments turn a link that way.

    Without experiments, a link gains as much one way as the other, given the same other parents.
    """
    evidence = np.zeros((len(dag), len(dag)))
    if model.dataset.intervened is None:
        return evidence
    was_set = np.count_nonzero(model.dataset.intervened, axis=1)
    for child, parents in enumerate(unpack_parents(dag)):
        for parent in (own for own in parents if was_set[own] or was_set[child]):
            rest = {*parents} - {parent}
            sets = pack_parents([parents, rest, {*rest, child}, rest])
            scores = model.scorer.score(np.array([child, child, parent, parent]), sets)
            evidence[parent, child] = scores @ [1, -1, -1, 1]
    return np.maximum(evidence - evidence.T, 0)


def _with_known_precedence(coarse: FamilyTable, model: Model, dag: Parents) -> FamilyTable:
    """The table whose orders all fit those edges of the DAG that knowledge allows only one way.

    The coarse rows may be too few to see such an edge, and half of their orders would then rule
    it out. So its source joins each of the child's sets, at no cost and for no gain.
    """
    is_known = (dag != NO_PARENT) & model.forbidden[np.arange(len(dag))[:, None], dag]
    if not is_known.any():
        return coarse
    parts = [_joined_by(coarse.sets_of(j), own[is_known[j]]) for j, own in enumerate(dag)]
    start, sets = np.cumsum([0, *(len(own.parents) for own in parts)]), join(parts)
    return replace(coarse, start=start, **sets._asdict(), max_parents=sets.parents.shape[1])


def _joined_by(sets: Sets, members: Parents) -> Sets:
    """Sets that then coincide add up their weights, and keep the largest of their ratios."""
    if not len(members):
        return sets
    rest = tidy(np.where(np.isin(sets.parents, members), NO_PARENT, sets.parents))
    _, heaviest, group = np.unique(keys_of(rest), return_index=True, return_inverse=True)
    top, log_ratio = sets.log_weight[heaviest], np.full(len(heaviest), -np.inf)
    log_weight = top + np.log(np.bincount(group, np.exp(sets.log_weight - top[group])))
    np.maximum.at(log_ratio, group, sets.log_ratio)
    parents = with_members(rest[heaviest], members)
    parents = parents[:, (parents != NO_PARENT).any(axis=0)]
    return Sets(parents, log_weight, log_ratio).pick(np.argsort(-log_weight))

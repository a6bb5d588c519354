"""Slow, obvious answers that the tests of every engine compare with."""

from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from ordermcmc.core.arrays import unpack_parents
from ordermcmc.families.table import FamilyTable


def random_table(variables, max_parents, seed, spread=1.5):
    """Every parent set within the bound, with normal log weights."""
    rng = np.random.default_rng(seed)
    return FamilyTable.from_sets(
        [
            {
                parents: rng.normal(-0.5 * spread * size, spread)
                for size in range(max_parents + 1)
                for parents in combinations(sorted(set(range(variables)) - {child}), size)
            }
            for child in range(variables)
        ]
    )


def sets_of(table, child):
    rows = table.rows_of(child)
    return dict(zip(unpack_parents(table.parents[rows]), table.log_weight[rows], strict=True))


def sets_given_order(table, order):
    """For each child, the parent sets that fit the order, with their log weights."""
    order = list(order)
    return [
        {
            parents: weight
            for parents, weight in sets_of(table, child).items()
            if set(parents) <= set(order[: order.index(child)])
        }
        for child in range(table.variables)
    ]


def log_order_weight(table, order):
    return sum(
        np.logaddexp.reduce([-np.inf, *sets.values()]) for sets in sets_given_order(table, order)
    )


@cache
def dag_posterior(table, weighting):
    """Each DAG, as a tuple of parent sets, with its probability."""
    log_weights = {}
    for order in permutations(range(table.variables)):
        allowed = sets_given_order(table, order)
        for dag in product(*allowed):
            weight = sum(sets[parents] for sets, parents in zip(allowed, dag, strict=True))
            earlier = log_weights.get(dag, -np.inf) if weighting == "order" else -np.inf
            log_weights[dag] = np.logaddexp(earlier, weight)
    total = np.logaddexp.reduce(list(log_weights.values()))
    return {dag: np.exp(weight - total) for dag, weight in log_weights.items()}


def dag_features(dag):
    edge = np.zeros((len(dag), len(dag)), int)
    for child, parents in enumerate(dag):
        edge[list(parents), child] = 1
    path = sum(np.linalg.matrix_power(edge, length) for length in range(1, len(dag) + 1))
    markov = (edge + edge.T + edge @ edge.T) * (1 - np.eye(len(dag)))
    return {"edge": edge, "link": edge + edge.T, "markov": markov > 0, "path": path > 0}


@cache
def feature_posteriors(table, weighting):
    totals = {}
    for dag, probability in dag_posterior(table, weighting).items():
        for name, present in dag_features(dag).items():
            totals[name] = totals.get(name, 0) + probability * present
    return totals

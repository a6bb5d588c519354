"""The total weight of the structure prior, which turns a total posterior weight into evidence."""

import math
from fractions import Fraction
from itertools import chain, combinations

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Parents
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact.completions import completion_weights
from ordermcmc.inference.exact.lattice import new_lattice
from ordermcmc.inference.exact.wide import to_log

MOST_PRIOR_FAMILIES = 5_000_000


def log_prior_total(
    model: Model, table: FamilyTable, weighting: str, threads: Workers, progress: Progress
) -> float | None:
    """Over all DAGs within the table's bound, or None if the table can give no evidence.

    That is so if its scores came from a file, prior included, if they pool completions, or if
    some sets were never scored.
    """
    n, bound = table.variables, table.max_parents
    if model.needs_imputation or table.account.get("scored_in_full_up_to", -1) < bound:
        return None
    special = model.forbidden | model.required | (model.edge_prior != 0)
    if not model.parameter_prior and not special[~np.eye(n, dtype=bool)].any():
        return _log_total_by_size(model.size_prior, bound, weighting)
    if n * sum(math.comb(n - 1, size) for size in range(bound + 1)) > MOST_PRIOR_FAMILIES:
        return None
    progress.stage("Normalising the structure prior")
    prior = _prior_table(model, bound)
    rest = completion_weights(new_lattice(prior, weighting), threads, progress)
    return to_log(rest[0]) + prior.log_weight[prior.start[:-1]].sum()


def _log_total_by_size(size_prior: Floats, bound: int, weighting: str) -> float:
    """The subset recursion when only the size of a subset matters, in exact fractions."""
    n = len(size_prior)
    weights = [
        Fraction(math.exp(log / 16)) ** 16 for log in size_prior[: bound + 1]
    ]  # No overflow.
    rest: dict[int, Fraction | int] = {n: 1}
    for placed in reversed(range(n)):
        sets = sum(math.comb(placed, size) * weight for size, weight in enumerate(weights))
        most_roots = n - placed if weighting == "dag" else 1
        rest[placed] = -sum(
            math.comb(n - placed, roots) * (-sets) ** roots * rest[placed + roots]
            for roots in range(1, most_roots + 1)
        )
    return math.log(rest[0].numerator) - math.log(rest[0].denominator)


def _prior_table(model: Model, bound: int) -> FamilyTable:
    n = len(model.size_prior)
    others = _sets_up_to(n - 1, bound)
    parents, log_weight = [], []
    for child in range(n):
        sets = (others + (others >= child)).astype(np.int16)
        prior = model.log_prior(np.full(len(sets), child), sets)
        kept = np.argsort(-prior)[: np.isfinite(prior).sum()]
        parents.append(sets[kept])
        log_weight.append(prior[kept])
    start = np.cumsum([0, *map(len, parents)])
    unknown_ratios = np.full(start[-1], np.inf)
    return FamilyTable(
        start, np.concatenate(parents), np.concatenate(log_weight), unknown_ratios, bound
    )


def _sets_up_to(items: int, bound: int) -> Parents:
    width = max(bound, 1)
    sets = chain.from_iterable(combinations(range(items), size) for size in range(bound + 1))
    return np.array([(*own, *[NO_PARENT] * (width - len(own))) for own in sets], np.int16)

"""The total weight of the structure prior, which turns a total posterior weight into evidence."""

import math
from fractions import Fraction

import numpy as np

from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.families.search.colex import all_sets
from ordermcmc.families.sets import stack
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact.completions import completion_weights
from ordermcmc.inference.exact.lattice import new_lattice
from ordermcmc.inference.exact.size import total_by_size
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
        # The sixteenth root cannot overflow.
        weights = [Fraction(math.exp(log / 16)) ** 16 for log in model.size_prior[: bound + 1]]
        total = total_by_size(n, weights, weighting)
        return math.log(total.numerator) - math.log(total.denominator)
    if n * sum(math.comb(n - 1, size) for size in range(bound + 1)) > MOST_PRIOR_FAMILIES:
        return None
    progress.stage("Normalising the structure prior")
    prior = _prior_table(model, bound)
    rest = completion_weights(new_lattice(prior, weighting), threads, progress)
    return to_log(rest[0]) + prior.log_weight[prior.start[:-1]].sum()


def _prior_table(model: Model, bound: int) -> FamilyTable:
    n = len(model.size_prior)
    others = stack([all_sets(n - 1, size) for size in range(bound + 1)])
    parents, log_weight = [], []
    for child in range(n):
        sets = (others + (others >= child)).astype(np.int16)
        prior = model.log_prior(np.full(len(sets), child), sets)
        kept = np.argsort(-prior)[: np.isfinite(prior).sum()]
        parents.append(sets[kept])
        log_weight.append(prior[kept])
    start = np.cumsum([0, *map(len, parents)])
    unknown = np.full(start[-1], np.inf)
    return FamilyTable(start, np.concatenate(parents), np.concatenate(log_weight), unknown, bound)

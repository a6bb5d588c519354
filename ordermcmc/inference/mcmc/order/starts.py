"""Orders to start from."""

import numpy as np

from ordermcmc.core.arrays import Parents, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.order.ordering import Order

Choices = list[list[tuple[int, ...]]]


def smallest_sets(table: FamilyTable) -> Choices:
    """For each child, the sets with no allowed subset: its required parents, usually none."""
    return [
        unpack_parents(table.parents[rows][np.isposinf(table.log_ratio[rows])])
        for rows in map(table.rows_of, range(table.variables))
    ]


def sets_of_dag(dag: Parents) -> Choices:
    return [[parents] for parents in unpack_parents(dag)]


def random_order(choices: Choices, rng: np.random.Generator) -> Order:
    """An order that one of each child's choices fits."""
    waiting = rng.permutation(len(choices)).tolist()
    placed: dict[int, None] = {}
    while waiting:
        for child in waiting:
            if any(all(parent in placed for parent in parents) for parents in choices[child]):
                placed[child] = None
        if not any(child in placed for child in waiting):
            raise InputError("No DAG can be made of the allowed parent sets. Allow smaller sets.")
        waiting = [child for child in waiting if child not in placed]
    return np.array(list(placed), np.int32)

"""Rough microseconds for each move, from counts alone, so that no plan depends on a clock."""

from typing import NamedTuple

import numpy as np

from ordermcmc.inference.mcmc.order.sets import Rows
from ordermcmc.inference.mcmc.order.thinning import Focus, Pool


class Visits(NamedTuple):
    """How often a step relocates each variable, and moves the DAG at each of some pairs."""

    relocations: Rows
    dag_pairs: Rows
    dag_moves: Rows


class Costs:
    """`relocation` and `summing` are by variable."""

    def __init__(self, pool: Pool, focus: Focus, carries_dag: bool) -> None:
        n = len(pool.strata) - 1
        strata = np.diff(focus.stratum_start)
        own = np.diff(focus.row_start) + strata
        holding = np.bincount(pool.strong.members[focus.rows].ravel(), minlength=n + 1)[:n]
        holding = holding + 2.5 * strata.mean()
        # Sums stop early, so long lists cost less than their length.
        self.relocation = 0.4 + 0.001 * n + 0.0025 * own + 0.013 * holding**0.7
        self.summing = 0.05 + 0.004 * own
        # New stand-ins mean a new index. Where that is dear, the old ones serve for longer.
        self.indexing = 0.025 * own.sum() * pool.strong.members.shape[1]
        self.pick_every = int(np.clip(np.sqrt(32 * self.indexing / self.relocation.sum()), 8, 32))
        self.dag_test = 0.01 * n * (1 + n / 200) * carries_dag

    def sweep(self, group: Rows) -> float:
        return float(self.relocation[group].sum())

    def jump(self, group: Rows) -> float:
        n = len(self.summing)
        # Most jumps fail before anything is summed.
        affected = min(1, 4 * len(group) / n)
        return float(2 + 0.04 * n + affected * self.summing.sum() / 6 + self.dag_test)

    def visits(self, visits: Visits, mix: dict[str, float]) -> float:
        """A step without its leaps."""
        n = len(self.summing)
        sums = 2 + mix["swap"] * n / 3 + 2 * mix["adjacent"]
        tests = visits.relocations.sum() + n * (mix["swap"] + mix["adjacent"])
        return float(
            1.2 * self.relocation @ visits.relocations
            + visits.dag_moves.sum() * (0.005 * n + 2 * self.summing.mean())
            + sums * self.summing.sum()
            + tests * self.dag_test
            + self.indexing / self.pick_every
        )

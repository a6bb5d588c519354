"""Moves from DAG to DAG by one edge, and the search for high-scoring DAGs that uses them."""

from ordermcmc.inference.search.averaging import hillclimb
from ordermcmc.inference.search.climbing import greedy_dag

__all__ = ["greedy_dag", "hillclimb"]

"""Exact answers: every DAG one by one, or a recursion over subsets of the variables."""

from ordermcmc.inference.exact.answers import exact_edges, solve
from ordermcmc.inference.exact.size import check_size

__all__ = ["check_size", "exact_edges", "solve"]

"""Exact answers: every DAG one by one, or a recursion over subsets of the variables."""

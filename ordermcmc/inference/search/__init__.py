"""Moves from DAG to DAG by one edge, and the search for high-scoring DAGs that uses them."""

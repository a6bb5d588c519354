"""Whole jobs, from a table to a result."""

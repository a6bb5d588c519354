"""Causal effects, averaged over DAGs, parameters and missing cells."""

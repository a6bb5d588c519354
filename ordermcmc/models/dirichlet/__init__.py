"""Probability tables: the Dirichlet scores, and the likelihoods of counts."""

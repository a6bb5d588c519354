"""Markov chains over orders and over DAGs, and the one driver that runs them."""

"""Sums over the cells of contingency tables, from which every categorical score is made."""

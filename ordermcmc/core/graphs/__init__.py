"""Directed graphs over numbered variables."""

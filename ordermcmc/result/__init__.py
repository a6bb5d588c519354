"""The record of a run, and what is counted from its draws."""

from ordermcmc.result.record import Result

__all__ = ["Result"]

"""Averaging over missing cells as well as over structures."""

from ordermcmc.inference.mcmc.missing.driver import sample_with_gaps

__all__ = ["sample_with_gaps"]

"""Structure-MCMC: a chain over DAGs, with parallel tempering."""

from ordermcmc.inference.mcmc.structure.moves import Ladder
from ordermcmc.inference.mcmc.structure.sampler import StructureSampler

__all__ = ["Ladder", "StructureSampler"]

"""Order-MCMC."""

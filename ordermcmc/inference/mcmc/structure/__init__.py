"""Structure-MCMC: a chain over DAGs, with parallel tempering."""

"""Order-MCMC for dense tables, where each sum over parent sets is looked up instead of made."""

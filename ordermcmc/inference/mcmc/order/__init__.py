"""Order-MCMC (Friedman and Koller 2003). Read `state.py`, then `kernel.py`."""

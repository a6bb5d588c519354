"""Bayesian model averaging over Bayesian-network structures, by order-MCMC.

>>> import ordermcmc as om
>>> post = om.sample(om.examples.asia(rows=500, seed=1), seed=1)
>>> post.links.loc["smoke", "bronc"]  # doctest: +SKIP
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

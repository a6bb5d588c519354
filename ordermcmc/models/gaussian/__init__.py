"""BGe, the Gaussian likelihoods, and the linear algebra under them."""

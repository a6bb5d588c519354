"""BGe, the Gaussian likelihoods, and the linear algebra that they share with the mixed score."""

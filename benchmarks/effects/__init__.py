"""The accuracy and the cost of causal effects."""

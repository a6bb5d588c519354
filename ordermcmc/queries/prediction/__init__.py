"""Model-averaged prediction."""

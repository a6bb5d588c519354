"""A family's posterior, for prediction, simulation and effects."""

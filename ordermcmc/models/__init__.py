"""Local models: how one variable depends on its parents."""

"""The structure prior: the sizes of parent sets, the odds of edges, and knowledge."""

"""The moves of an order chain, one to a file. Each alone leaves the target as it is."""

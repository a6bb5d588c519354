"""The `mixed` model: additive regressions on series of ranks, for columns of every kind."""

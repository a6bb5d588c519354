"""The `mixed` model: additive regressions on smooth bases, for columns of every kind."""

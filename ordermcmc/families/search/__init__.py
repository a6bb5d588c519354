"""Finding the parent sets that matter: in full, then among candidates."""

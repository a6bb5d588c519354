"""Functions of a `Result`: tables, a consensus graph, accuracy and parameters."""

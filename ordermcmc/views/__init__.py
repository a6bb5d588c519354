"""A `Result` for people: the summary, the diagram and the report."""

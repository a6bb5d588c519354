"""Whether the model suits the table, and how much each link amounts to."""

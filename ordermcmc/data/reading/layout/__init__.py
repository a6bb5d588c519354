"""Which cells are the table: its header, margins, totals and orientation."""

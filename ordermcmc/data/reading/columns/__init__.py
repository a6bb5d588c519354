"""From cells to typed columns: numbers, dates, labels and gaps."""

"""Missing cells, and outliers that count as missing."""

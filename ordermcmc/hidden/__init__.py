"""Unmeasured common causes: which ones the table shows, and their values in each row."""

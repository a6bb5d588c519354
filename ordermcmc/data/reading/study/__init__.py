"""The columns that describe the study: subjects, times, weights and follow-up."""

"""Files: the run folder, scores, knowledge, networks and graphs."""

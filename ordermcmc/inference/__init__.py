"""The methods: from a table of parent sets to estimates of the posterior."""

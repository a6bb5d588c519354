"""The terms that stand for each column, and their priors in each child's regressions."""

"""Small simulated tables, and short ways to score them."""

import numpy as np
import pandas as pd

from ordermcmc.api.inference import run_options
from ordermcmc.core.arrays import pack_parents
from ordermcmc.data import read_dataset
from ordermcmc.families.model import build_model


def model_of(frame, **keywords):
    options = run_options(**keywords)
    return build_model(read_dataset(frame, options.reading), options.model)


def score_of(model, child, parents=()):
    index = model.dataset.index
    packed = pack_parents([map(index, parents)])
    return model.scorer.score(np.array([index(child)]), packed)[0]


def log_bayes_factor(model, child, parents, given=()):
    return score_of(model, child, [*given, *parents]) - score_of(model, child, given)


def measurements(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 5)) @ (np.eye(5) + np.triu(rng.normal(0, 0.5, (5, 5)), 1))
    return pd.DataFrame(values * [1, 20, 0.1, 3, 1] + [0, 100, 5, -7, 0], columns=list("abcde"))


def five_levels(latent):
    return np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]) + 1


def every_kind(rows=120, seed=0):
    """Two categories, two measurements, an ordinal column, and two that are scales or codes."""
    rng = np.random.default_rng(seed)
    first, second = rng.integers(2, size=rows), rng.integers(3, size=rows)
    x = 0.6 * (first == second % 2) + rng.normal(size=rows)
    y = 0.5 * x + 0.4 * second + rng.normal(size=rows)
    return pd.DataFrame(
        {
            "p": np.array(["no", "yes"])[first],
            "x": 10 + 3 * x,
            "q": np.array(["red", "green", "blue"])[second],
            "s": five_levels(0.4 * x + rng.normal(size=rows)),
            "y": y,
            "o": pd.Categorical(five_levels(0.4 * y + rng.normal(size=rows)), ordered=True),
            "t": five_levels(0.5 * first + rng.normal(size=rows)),
        }
    )

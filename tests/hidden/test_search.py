"""The search against a listing of small models, each fitted by a general optimiser."""

from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import ordermcmc as om
from ordermcmc.hidden import finding
from ordermcmc.hidden.linear import Evidence, Linear
from ordermcmc.hidden.search import CauseSearch

COLUMNS, ROWS = 5, 1500


def table(seed, rows=ROWS):
    """One cause of the first four columns, and an edge from the first to the last."""
    cause, *values = np.random.default_rng(seed).normal(size=(1 + COLUMNS, rows))
    values[:4] += cause
    values[4] += 0.6 * values[0]
    return np.array(values)


def fitted(evidence, children, edge):
    places = [*((child, COLUMNS) for child in children), *([edge[::-1]] if edge else [])]

    def model(free):
        slopes = np.zeros((COLUMNS, COLUMNS + 1))
        slopes[*np.transpose(places)] = free[COLUMNS:]
        return Linear(evidence, slopes, np.exp(free[:COLUMNS]), np.eye(1), np.arange(COLUMNS))

    start = np.append(np.full(COLUMNS, -0.5), np.full(len(places), 0.5))
    return model(minimize(lambda free: -model(free).log_likelihood, start, tol=1e-5).x)


def test_it_ends_at_the_best_of_all_models_with_one_cause_and_at_most_one_edge():
    none = np.zeros((COLUMNS, COLUMNS), bool)
    evidence = Evidence(np.corrcoef(table(0)), ROWS, ROWS, none, none, np.ones(COLUMNS, bool))
    listed = [
        fitted(evidence, children, edge)
        for size in (4, 5)
        for children in combinations(range(COLUMNS), size)
        for edge in (None, *permutations(range(COLUMNS), 2))
    ]
    best = max(listed, key=lambda own: own.score)
    found = CauseSearch(evidence, 1, np.random.default_rng(0)).run().best
    assert found.score == pytest.approx(best.score, abs=0.2)
    assert ((found.slopes != 0) == (best.slopes != 0)).all()

    wrong = replace(evidence, correlation=np.corrcoef(table(1, rows=100)))
    other = CauseSearch(wrong, 1, np.random.default_rng(0)).run().best
    assert replace(other, evidence=evidence).score < best.score - 5


@pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")
def test_a_long_table_is_screened_and_still_gets_its_cause(monkeypatch):
    monkeypatch.setattr(finding, "SCREENED_ROWS", 1000)
    cause, *noises = np.random.default_rng(2).normal(size=(8, 3000))
    post = om.exact(pd.DataFrame((cause + np.array(noises)).T, columns=[*"abcdefg"]), quiet=True)
    assert {*post.hidden.query("probability > 0.5").variable} == {*"abcdefg"}
    assert len(post.hidden_values()) == 3000

"""Faint cross-loadings and faint links neither steer the search nor leave links behind."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ordermcmc.hidden.linear import Evidence, Linear
from ordermcmc.hidden.loadings import with_all_loadings
from ordermcmc.hidden.search import COARSE_ROWS, CauseSearch
from tests.hidden.test_hidden_causes import sample

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")

ROWS, ITEMS = 4000, 15
MAIN = np.kron(np.eye(3), np.ones((5, 1)))


def evidence_of(loadings, faint=0.0):
    rng, none = np.random.default_rng(0), np.zeros((ITEMS, ITEMS), bool)
    noise = (np.eye(ITEMS) + rng.normal(0, faint, none.shape)) @ rng.normal(size=(ITEMS, ROWS))
    values = loadings @ rng.normal(size=(3, ROWS)) + noise
    return Evidence(np.corrcoef(values), ROWS, ROWS / 3, none, none, np.ones(ITEMS, bool))


def best_of(evidence):
    return CauseSearch(evidence, 5, np.random.default_rng(0)).run().best


@pytest.mark.parametrize("faint", [0, 0.04])
def test_only_faint_links_make_the_search_coarse(faint):
    best = best_of(evidence_of(MAIN, faint))
    assert (best.evidence.rows < COARSE_ROWS) == bool(faint)
    assert sorted((best.loadings.T != 0).tolist()) == sorted((MAIN.T != 0).tolist())


def test_the_values_do_not_depend_on_which_faint_loadings_the_search_kept():
    true = MAIN + np.random.default_rng(1).normal(0, 0.12, MAIN.shape)
    start = replace(
        Linear.empty(evidence_of(true), 3, np.random.default_rng(0)), noise=np.full(ITEMS, 0.5)
    )
    ends = [start.with_causes(0.7 * true * kept, np.eye(3)) for kept in (MAIN, abs(true) > 0.1)]
    assert abs(ends[0].weights - ends[1].weights).max() > 0.03
    one, other = (with_all_loadings(own, 3) for own in ends)
    np.testing.assert_allclose(one.weights, other.weights, atol=1e-3)


def test_no_symptom_stands_in_for_a_cause_as_a_parent_of_age():
    rng = np.random.default_rng(0)
    age = rng.normal(size=1000)
    cause = 0.5 * age + rng.normal(size=1000)
    table = pd.DataFrame(cause[:, None] + rng.normal(size=(1000, 7)), columns=[*"abcdefg"])
    post = sample(table.assign(age=50 + 10 * age))
    assert len(post.hidden) and not post.edges["age"].any()


def test_a_resample_that_lost_its_causes_keeps_its_links():
    rng = np.random.default_rng(0)
    dag = Linear.empty(evidence_of(MAIN), 0, rng).climbed(rng)
    np.testing.assert_allclose(with_all_loadings(dag, 3).edges, dag.edges)

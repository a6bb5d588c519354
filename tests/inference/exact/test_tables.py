"""Exact answers from a table of data."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.data import read_dataset
from ordermcmc.families.model import build_model
from ordermcmc.families.table import FamilyTable
from ordermcmc.options import Options
from tests import naive

REFERENCE_MODEL = {
    "score": "bdeu",
    "ess": 1,
    "max_parents": 3,
    "missing": "category",
    "quiet": True,
}
SMALL = ["asia", "coronary", "flare", "mirrored-14", "votes"]


@pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")
@pytest.mark.parametrize(
    ("name", "weighting"), [*product(SMALL, ["order", "dag"]), ("child-1000", "order")]
)
def test_edges_match_the_references(shared, name, weighting):
    """`benchmarks.exact` checks the wider tables."""
    edges = om.exact(shared / "data" / f"{name}.csv", weighting=weighting, **REFERENCE_MODEL).edges
    truth = pd.read_csv(shared / "reference" / f"{name}.{weighting}.csv", index_col=0)
    np.testing.assert_allclose(edges.loc[truth.index, truth.columns], truth, rtol=0, atol=1e-6)


@pytest.mark.parametrize("weighting", ["order", "dag"])
@pytest.mark.parametrize(
    "prior",
    [
        {"max_parents": 2},
        {"max_parents": 3, "prior": "edge:0.3"},
        {"max_parents": 2, "prior": "parameter:0.5"},
        {"max_parents": 2, "require": [("smoke", "lung")], "forbid": [("dysp", "bronc")]},
    ],
    ids=["fair", "edge", "parameter", "knowledge"],
)
def test_evidence_is_the_prior_mean_of_the_likelihood(weighting, prior):
    frame = om.examples.asia(300, seed=1)[["smoke", "lung", "bronc", "dysp"]]
    options = Options.of(**prior)
    model = build_model(read_dataset(frame, options.reading), options.model)
    every_set = naive.random_table(4, prior["max_parents"], seed=0)
    log_priors = [
        {
            parents: log_prior
            for parents in naive.sets_of(every_set, child)
            if np.isfinite(
                log_prior := model.log_prior(np.array([child]), pack_parents([parents]))[0]
            )
        }
        for child in range(4)
    ]
    dags = naive.dag_posterior(FamilyTable.from_sets(log_priors), weighting)
    truth = logsumexp([model.dag_score(pack_parents(dag)) for dag in dags], b=list(dags.values()))
    for method in ("exact", "enumerate"):
        post = om.exact(frame, method=method, weighting=weighting, quiet=True, **prior)
        assert post.log_evidence == pytest.approx(truth, abs=1e-6)


def test_a_file_of_scores_gives_the_same_edges_but_no_evidence(tmp_path):
    post = om.exact(om.examples.asia(300, seed=1), score="bdeu", max_parents=2, quiet=True)
    post.to_jkl(tmp_path / "scores.jkl")
    again = om.exact(tmp_path / "scores.jkl", quiet=True)
    np.testing.assert_allclose(again.edges, post.edges, atol=1e-6)
    assert post.log_evidence < 0
    assert again.log_evidence is None

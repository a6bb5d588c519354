"""Which score a table gets, a user's own score, and the public scoring functions."""

import json
from math import comb, log

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.families.model import build_model
from ordermcmc.options import ModelOptions
from tests.models.tables import every_kind, measurements, model_of, score_of


@pytest.mark.parametrize(
    ("columns", "options", "score"),
    [
        ("pq", {}, "bdeu"),
        ("xy", {}, "mixed"),
        ("xy", {"bge_aw": 9}, "bge"),
        ("xy", {"bge_am": 2}, "bge"),
        ("px", {}, "mixed"),
        ("st", {}, "mixed"),
        ("po", {}, "mixed"),
        ("pqs", {"covariate": "s"}, "bdeu"),
        ("pqx", {"covariate": "x"}, "mixed"),
        ("xyp", {"covariate": "p"}, "mixed"),
        ("xy", {"bins": 2}, "mixed"),
    ],
)
def test_auto_goes_by_the_columns(columns, options, score):
    assert model_of(every_kind()[list(columns)], **options).score == score


@pytest.mark.parametrize("score", ["bdeu", "k2", "bic"])
def test_a_categorical_score_reads_small_whole_numbers_as_categories(score):
    frame = every_kind()[["s", "t"]]
    labelled = om.family_score("no. " + frame.astype(str), "s", "t", score=score)
    assert om.family_score(frame, "s", "t", score=score) == pytest.approx(labelled)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "bdeu"}, "continuous: 'x', 'y'. .*`bins"),
        ({"score": "bge"}, "categories: 'p', 'q'. Use `score='mixed'`"),
        ({"score": "bic"}, "continuous 'x', 'y'.*categories: 'p', 'q'"),
        ({"score": "bde", "ignore": ["x", "y"]}, "`prior_network"),
        ({"score": "mixed", "bge_convention": "bidag"}, "is for `score='bge'`"),
        ({"bge_aw": 4, "ignore": ["p", "q"]}, "must exceed 6"),
        ({"score": "mixed", "bge_am": 2}, "is for `score='bge'`"),
        ({"score": "gauss"}, "Use one of"),
        ({"prior": "edge:0"}, "edge:0.1"),
        ({"ess": 0}, "above 0"),
    ],
)
def test_options_that_do_not_fit_are_refused_by_name(options, message):
    with pytest.raises(om.InputError, match=message):
        model_of(every_kind(), **options)


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ("fair", -log(comb(4, 2))),
        ("uniform", 0),
        ("edge:0.1", log(0.01)),
        ("parameter:0.5", log(1 / 16)),
    ],
)
def test_structure_priors(prior, expected):
    model = model_of(measurements(), prior=prior)
    assert model.log_prior(np.array([0]), pack_parents([(1, 3)])) == pytest.approx([expected])


def test_a_model_with_a_prior_network_is_rebuilt_from_its_record():
    frame = every_kind()[["p", "q"]]
    model = model_of(frame, prior_network=om.fit(frame[:30], [("p", "q")]), ess=10)
    again = build_model(model.dataset, ModelOptions(**json.loads(json.dumps(model.record()))))
    assert again.score == "bde"
    assert score_of(again, "q", "p") == pytest.approx(score_of(model, "q", "p"))
    assert score_of(again, "q", "p") != pytest.approx(score_of(model_of(frame, ess=10), "q", "p"))


def test_a_python_score_gives_the_posterior_of_the_score_that_it_copies():
    frame = measurements().set_axis([4, 2, 0, 1, 3], axis=1)
    model = model_of(frame)
    own = om.exact(frame, score=lambda child, parents: score_of(model, child, parents), quiet=True)
    pd.testing.assert_frame_equal(
        own.edges, om.exact(frame, directions="structure", quiet=True).edges, atol=1e-7
    )


@pytest.mark.parametrize("value", [None, np.nan, np.inf, "1"])
def test_a_python_score_must_return_a_log_score(value):
    with pytest.raises(om.InputError, match="Your score returned"):
        om.exact(measurements(), score=lambda child, parents: value, quiet=True)


def test_a_python_score_cannot_lose_row_weights():
    with pytest.raises(om.InputError, match="`weights` cannot reach"):
        model_of(measurements().assign(w=2), weights="w", score=lambda child, parents: 0)


def test_a_dags_score_is_the_sum_over_its_families():
    frame, edges = every_kind()[list("pxy")], [("p", "y"), ("x", "y")]
    total = sum(om.family_score(frame, *family) for family in [("p",), ("x",), ("y", ["x", "p"])])
    for dag in (edges, {"y": ["p", "x"]}, nx.DiGraph(edges)):
        assert om.dag_score(frame, dag) == pytest.approx(total)


def test_the_likelihood_is_rows_times_information_less_entropy():
    frame = every_kind()[list("pqs")]
    gain = om.mutual_information(frame, "s", ["p", "q"]) - om.entropy(frame, "s")
    assert om.family_score(frame, "s", ["p", "q"], score="loglik") == pytest.approx(120 * gain)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: om.family_score(frame, "x", ["x"]), "its own parent"),
        (lambda frame: om.family_score(frame, "x", ["Y"]), "Did you mean 'y'"),
        (lambda frame: om.family_score(frame, "x", seed=1), "no bearing"),
        (lambda frame: om.dag_score(frame, [("x", "y"), ("y", "x")]), "cycle"),
        (lambda frame: om.entropy(frame, "x"), "continuous: 'x'"),
    ],
)
def test_scoring_functions_name_what_is_wrong(call, message):
    with pytest.raises(om.InputError, match=message):
        call(every_kind())

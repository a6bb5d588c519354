"""Constraints, tiers and odds, as users give them."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.families.model import assemble
from ordermcmc.options import ModelOptions
from tests.models.tables import measurements, model_of


def edges_in(matrix):
    return {"abcde"[source] + "abcde"[target] for source, target in np.argwhere(matrix)}


def test_options_a_file_and_a_dictionary_say_the_same(tmp_path):
    given = {"forbid": [["a", "e"]], "require": [["a", "b"]], "tiers": [["a", "b"], ["c"], ["d"]]}
    given["edge_odds"] = [["e", "d", 4.0]]
    lines = [f"{key} = {json.dumps(value)}" for key, value in given.items()]
    (tmp_path / "known.toml").write_text("\r\n".join(lines), "utf-8-sig")
    model = model_of(measurements(), **given)
    assert edges_in(model.forbidden) == {"ae", "ca", "cb", "da", "db", "dc"}
    assert (edges_in(model.required), edges_in(model.edge_prior)) == ({"ab"}, {"ed"})
    for knowledge in (given, tmp_path / "known.toml"):
        assert model_of(measurements(), knowledge=knowledge).record() == model.record()


@pytest.mark.parametrize(
    "edges",
    [
        ("a", "b"),
        {("a", "b")},
        pd.DataFrame({"from": ["a"], "to": ["b"]}),
        pd.DataFrame({"target": ["b"], "source": ["a"]}),
        pd.DataFrame({"why": ["trial"], "To": ["b"], "From": ["a"]}),
        nx.DiGraph(["ab"]).edges,
    ],
)
def test_forms_of_an_edge_list(edges):
    assert edges_in(model_of(measurements(), forbid=edges).forbidden) == {"ab"}


@pytest.mark.parametrize(
    ("given", "forbidden"),
    [
        ({"root": "a"}, "ba ca da ea"),
        ({"outcome": ["d", "e"]}, "da db dc de ea eb ec ed"),
        ({"tiers": ["a;b", "c;d"], "forbid_within_tier": 2}, "ca cb da db cd dc"),
        ({"tiers": ["a;b", "c;d"], "forbid_within_tier": True}, "ca cb da db cd dc ab ba"),
        ({"tiers": ["a;b"], "forbid_within_tier": ("all",)}, "ab ba"),
    ],
)
def test_roots_outcomes_and_closed_tiers(given, forbidden):
    model = model_of(measurements(), **given)
    assert edges_in(model.forbidden) == set(forbidden.split())
    assert model_of(measurements(), knowledge=given).record() == model.record()
    assert model_of(measurements(), **model.record()).record() == model.record()


@pytest.mark.parametrize("text", ["a,b\nc,b\n", "to;why;from\nb;trial;a\nb;;c\n"])
def test_only_listed_and_required_edges_are_allowed(tmp_path, text):
    (tmp_path / "edges.csv").write_text(text)
    (tmp_path / "known.toml").write_text('allow_list = "edges.csv"')
    for given in (
        {"allow": [("a", "b"), ("c", "b")]},
        {"allow_list": pd.DataFrame({"target": ["b", "b"], "source": ["a", "c"]})},
        {"allow_list": tmp_path / "edges.csv"},
        {"knowledge": tmp_path / "known.toml"},
    ):
        model = model_of(measurements(), require=("d", "e"), **given)
        assert edges_in(model.design.allowed) == {"ab", "cb", "de"}
        assert model.record()["allow"] == (("a", "b"), ("c", "b"))
        assert model.record()["allow_list"] is None


def test_a_survival_time_is_an_outcome():
    dataset = model_of(measurements()).dataset
    columns = (replace(dataset.columns[0], is_survival=True), *dataset.columns[1:])
    model = assemble(replace(dataset, columns=columns), ModelOptions(), "bge")
    assert edges_in(model.forbidden) == {"ab", "ac", "ad", "ae"}


def test_an_empty_list_equals_none():
    assert not model_of(measurements(), allow=[], root=[], outcome=None).forbidden.any()
    empty = model_of(measurements(), forbid=[], require=[], tiers=[], edge_odds={}, knowledge={})
    assert empty.record() == model_of(measurements()).record()


def test_numbers_are_names_and_never_positions():
    frame = measurements().set_axis([2, 0, 1, 4, 3], axis=1)
    assert edges_in(model_of(frame, require=[(2, 0)]).required) == {"ab"}


def test_a_column_that_is_set_aside_may_be_forbidden_but_not_required():
    frame = measurements().assign(same=1)
    assert edges_in(model_of(frame, forbid=("same", "a"), tiers=["same;a", "b"]).forbidden) == {
        "ba"
    }
    with pytest.raises(om.InputError, match="'same' was set aside"):
        model_of(frame, require=("same", "a"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle: (. → ){3}"),
        ({"require": ("a", "a")}, "cycle: a → a"),
        ({"forbid": [("A", "b"), ("c", "zz")]}, "'A'. Did you mean 'a'.*'zz'"),
        ({"forbid": ("a", "b"), "require": ("a", "b")}, "a → b is also forbidden"),
        ({"tiers": ["b", "a"], "require": ("a", "b")}, "a → b leads to an earlier tier"),
        ({"edge_odds": {("a", "b"): 0}, "require": ("a", "b")}, "a → b has odds of 0"),
        ({"require": [("a", "c"), ("b", "c")], "max_parents": 1}, r"'c' has 2 .*\(a, b\)"),
        ({"root": "b", "require": ("a", "b")}, "a → b leads to a root"),
        ({"outcome": "a", "require": ("a", "b")}, "a → b leaves an outcome"),
        ({"tiers": ["a;b"], "forbid_within_tier": 1, "require": ("a", "b")}, "within a tier"),
        ({"tiers": ["a;b"], "forbid_within_tier": 2}, "from 1 to 1"),
        ({"forbid_within_tier": "all"}, "needs tiers"),
        ({"root": "A", "allow": ("b", "zz")}, "'zz'.*'A'. Did you mean 'a'"),
        ({"tiers": ["a;b", "b"]}, "'b' is in both tier 1 and tier 2"),
        ({"tiers": ["a,b", "c"]}, "Put ; between"),
        ({"require": ("a", "b"), "covariate": "a"}, "'a' is a covariate"),
        ({"forbid": {"a": "b", "c": "d"}}, r"as \[source, target\]"),
        ({"forbid": [{"a", "b"}]}, r"as \[source, target\]"),
        ({"forbid": "ab"}, r"as \[source, target\]"),
        ({"knowledge": {"forbidden": []}}, "'forbidden'. Use only: forbid"),
        ({"knowledge": "absent.toml"}, "absent.toml"),
        ({"edge_odds": {("a", "b"): -1}}, "a → b are -1"),
        ({"edge_odds": {("x", "y"): 2}}, "Check these names: 'x', 'y'"),
        ({"edge_odds": {("a", "b"): 2, ("b", "a"): 3}, "symmetric_odds": True}, "different odds"),
    ],
)
def test_faulty_knowledge_is_named(options, message):
    with pytest.raises(om.InputError, match=message):
        model_of(measurements(), **options)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("source,target,odds\na,b,2.5\nc,a,0.25\n", "utf-8"),
        ("target,source,odds\nb,a,2.5\na,c,0.25\n", "utf-8"),
        (",Odds,To,From\n0,2.5,b,a\n1,0.25,a,c\n", "utf-8"),
        ("a,b,2.5\nc,a,0.25\n", "utf-8"),
        ("Gen 1;Gen 2;Stärke\r\na;b;2,5\r\nc;a;0,25\r\n", "cp1252"),
        ('"","from","to","weight"\n"1","a","b",2.5\n"2","c","a",0.25\n', "utf-8-sig"),
        ("\ta\tb\tc\na\t0\t2.5\t\nb\t1\t0\tNA\nc\t0.25\t1\t0\n", "utf-16"),
        ('"a" "b"\n"a" 1 2.5\n"c" 0.25 1\n', "utf-8"),
    ],
)
def test_files_of_odds_as_users_save_them(tmp_path, text, encoding):
    (tmp_path / "odds.csv").write_bytes(text.encode(encoding))
    (tmp_path / "known.toml").write_text('edge_odds = "odds.csv"')
    model = model_of(measurements(), knowledge=tmp_path / "known.toml")
    expected = model_of(measurements(), edge_odds={("a", "b"): 2.5, ("c", "a"): 0.25})
    assert np.array_equal(model.edge_prior, expected.edge_prior)
    assert not model.forbidden.any()
    assert ("a", "b", 2.5) in model.record()["edge_odds"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target\na,b\nb,c\n", "source,target,odds"),
        ("0,1,2\n1,2,3\n", "source,target,odds"),
        ("source,target,odds\na,b,2\nb,c,high\n", "'high' in row 3"),
        ("", "odds.csv"),
    ],
)
def test_files_of_odds_that_cannot_be_read(tmp_path, text, message):
    (tmp_path / "odds.csv").write_text(text)
    with pytest.raises(om.InputError, match=message):
        model_of(measurements(), edge_odds=tmp_path / "odds.csv")


def test_frames_of_odds_symmetry_and_unmatched_names():
    matrix = pd.DataFrame([[np.nan, 3, 2], [1, np.nan, 2]], ["a", "b"], ["a", "b", "TP53"])
    listed = pd.DataFrame({"gene": ["a", "b"], "partner": ["b", "TP53"], "odds": [3, 2]})
    turned = pd.DataFrame({"odds": [3, 2], "to": ["b", "TP53"], "from": ["a", "b"]})
    assert edges_in(model_of(measurements(), edge_odds=turned).edge_prior) == {"ab"}
    for odds in (matrix, listed):
        model = model_of(measurements(), edge_odds=odds, symmetric_odds=True)
        assert edges_in(model.edge_prior == np.log(3)) == edges_in(model.edge_prior) == {"ab", "ba"}
        assert "TP53" in model.warnings[0]


def test_a_multiplier_multiplies_the_posterior_odds():
    def odds(**options):
        probability = om.exact(measurements(20), quiet=True, **options).edges.loc["a", "e"]
        return probability / (1 - probability)

    assert odds(edge_odds={("a", "e"): 5}) == pytest.approx(5 * odds(), rel=1e-5)


def test_a_variable_that_is_always_set_is_named():
    assert "'b'" in model_of(measurements().assign(set="b"), interventions="set").warnings[0]

"""Constraints, tiers and interventions, from the table to the posterior."""

from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from tests.models.tables import every_kind

SAMPLERS = [("order", "order"), ("order", "dag"), ("structure", "dag")]
KNOWLEDGE = {
    "forbid": [("y", "x")],
    "require": [("s", "p")],
    "tiers": [["q"], ["x", "y"]],
    "edge_odds": {("p", "x"): 20},
    "interventions": "set",
}


def experiment():
    frame = every_kind(rows=80)[list("pxqsy")]
    return frame.assign(set=np.resize(["", "x", "", "q;y", ""], len(frame)))


@cache
def run(method, weighting):
    settings = {"method": method, "weighting": weighting, "seed": 1, "tolerance": 0.02}
    return om.sample(experiment(), quiet=True, **settings, **KNOWLEDGE)


def assert_close(post, truth, features=("edge", "markov", "path")):
    assert post.converged
    for feature in features:
        found, exact = (p.table(feature).set_index(["source", "target"]) for p in (post, truth))
        gap = found["probability"].sub(exact["probability"], fill_value=0).abs()
        assert (gap <= 4.5 * found["mcse"].reindex(gap.index, fill_value=0) + 2e-3).all()


@pytest.mark.parametrize(("method", "weighting"), SAMPLERS)
def test_samplers_match_enumeration(method, weighting):
    assert_close(run(method, weighting), run("enumerate", weighting))


@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_the_recursion_matches_enumeration(weighting):
    exact, enumerated = run("exact", weighting).edges, run("enumerate", weighting).edges
    pd.testing.assert_frame_equal(exact, enumerated, atol=1e-7)


every_method = pytest.mark.parametrize(
    ("method", "weighting"),
    [*SAMPLERS, ("exact", "order"), ("exact", "dag"), ("enumerate", "order"), ("hillclimb", "dag")],
)


@pytest.mark.filterwarnings("ignore:Hill-climbing is biased")
@every_method
def test_roots_outcomes_closed_tiers_and_an_allowed_list(method, weighting):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 1)) + rng.normal(size=(60, 5)), columns=list("abcde"))
    settings = {"root": "a", "outcome": "e", "tiers": ["b;c"], "forbid_within_tier": 1}
    settings["allow"] = [edge for edge in permutations("abcde", 2) if edge != ("a", "d")]
    settings |= {"method": method, "weighting": weighting, "seed": 1, "tolerance": 0.05}
    edges = om.sample(frame, quiet=True, **settings).edges.stack()
    found = " ".join(sorted(map("".join, edges[edges > 0].index)))
    assert found == "ab ac ae bd be cd ce db dc de"


@pytest.mark.filterwarnings("ignore:Hill-climbing is biased")
@every_method
def test_forbidden_edges_are_exactly_0_and_required_ones_exactly_1(method, weighting):
    edges = run(method, weighting).edges
    assert [edges.loc[edge] for edge in [("y", "x"), ("x", "q"), ("y", "q"), ("p", "s")]] == [0] * 4
    assert edges.loc["s", "p"] == 1


@pytest.mark.parametrize(("method", "weighting"), SAMPLERS)
def test_many_required_edges_do_not_trap_the_chain(method, weighting):
    """Two required chains of six must pass through each other to change which one leads."""
    rng = np.random.default_rng(3)
    half = rng.normal(size=(40, 12))
    half[:, [0, 6]] += 0.6 * half[:, [11, 5]]
    # Every row also stands with the two chains exchanged, so f → u and z → a are equally likely.
    frame = pd.DataFrame(np.vstack([half, np.roll(half, 6, axis=1)]), columns=list("abcdefuvwxyz"))
    chains = [*zip("abcde", "bcdef", strict=True), *zip("uvwxy", "vwxyz", strict=True)]
    settings = {"require": chains, "weighting": weighting, "max_parents": 3, "quiet": True}
    settings |= {"forbid": [("u", "f"), ("a", "z")], "score": "bge"}
    truth = om.exact(frame, **settings)
    assert truth.edges.loc["f", "u"] == pytest.approx(truth.edges.loc["z", "a"], abs=1e-6)
    assert truth.edges.loc["f", "u"] > 0.05
    post = om.sample(frame, method=method, seed=1, tolerance=0.02, max_time=60, **settings)
    assert_close(post, truth, features=["edge"])


def test_an_intervention_directs_a_link_that_observation_cannot():
    rng = np.random.default_rng(1)
    cause, noise = rng.normal(size=(2, 400))
    was_set = np.arange(400) < 100
    frame = pd.DataFrame({"cause": cause, "effect": np.where(was_set, 1.4 * noise, cause + noise)})
    assert om.exact(frame, quiet=True).edges.loc["cause", "effect"] == pytest.approx(0.5)
    frame["set"] = np.where(was_set, "effect", "")
    assert om.exact(frame, interventions="set", quiet=True).edges.loc["cause", "effect"] > 0.99

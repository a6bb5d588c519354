"""The pooled score that categorical tables with gaps get by default."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.data import read_dataset
from ordermcmc.families.model import build_model
from ordermcmc.inference.mcmc.missing import neighbours
from ordermcmc.models.pooled import PooledScorer
from ordermcmc.models.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")


def links(frame, **options):
    edges = om.exact(frame, quiet=True, **{"missing": "impute"} | options).edges
    return edges + edges.T


def labelled(codes, names):
    return pd.DataFrame(np.array(list("pqrs"))[np.transpose(codes)], columns=list(names))


def noisy_copy(codes, share, rng):
    return np.where(rng.random(len(codes)) < share, codes, rng.integers(3, size=len(codes)))


def misses_of_doubtful_links():
    """With gaps in one of two columns, the rows that are whole hold all the evidence."""
    misses = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        a = rng.integers(3, size=600)
        frame = labelled([a, noisy_copy(a, 0.15, rng)], "ab")
        frame.loc[rng.random(600) < 0.4, "b"] = None
        misses.append(abs(links(frame) - links(frame, missing="drop")).loc["a", "b"])
    return np.mean(misses)


def test_doubtful_links_get_the_odds_of_the_seen_cells(monkeypatch):
    assert misses_of_doubtful_links() < 0.04
    monkeypatch.setattr(neighbours, "NEIGHBOURS_A_CHILD", 0)
    assert misses_of_doubtful_links() > 0.08


def test_gaps_that_depend_on_other_columns_invent_no_link():
    codes = np.random.default_rng(0).integers(3, size=(3, 900))
    frame = labelled(codes, "abc")
    frame.loc[codes[0] + codes[1] > 2, "c"] = None
    assert links(frame, missing="drop").loc["a", "b"] > 0.99
    assert links(frame).max(axis=None) < 0.3


def test_a_gappy_middle_of_a_chain_does_not_link_its_ends():
    rng = np.random.default_rng(1)
    a = rng.integers(3, size=3000)
    b = noisy_copy(a, 0.8, rng)
    frame = labelled([a, b, noisy_copy(b, 0.8, rng)], "abc")
    found = links(frame.mask(rng.random(frame.shape) < [0.05, 0.4, 0.05]))
    assert min(found.loc["a", "b"], found.loc["b", "c"]) > 0.99
    assert found.loc["a", "c"] < 0.2


@pytest.mark.parametrize("seed", range(12))
def test_a_column_that_is_hardly_ever_seen_gets_no_certain_link(seed):
    frame = om.examples.random_network(7, seed=seed).simulate(300, seed=seed).astype(str)
    frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.2)
    frame["thin"] = pd.Series(list("pqqr"))
    assert links(frame)["thin"].max() < 0.8


def test_an_unrelated_column_that_is_mostly_missing_gets_no_certain_link():
    highest = []
    for seed in range(12):
        frame = om.examples.random_network(7, seed=seed).simulate(300, seed=seed).astype(str)
        frame["sparse"] = pd.Series(np.random.default_rng(seed).choice(list("pqr"), 60))
        highest.append(links(frame)["sparse"].max())
    assert max(highest) < 0.9 and np.mean(highest) < 0.4


def test_the_order_of_rows_and_columns_changes_nothing():
    frame = om.examples.random_network(6, seed=2).simulate(200, seed=2).astype(str)
    frame = frame.mask(np.random.default_rng(2).random(frame.shape) < 0.15)
    shuffled = frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=1)
    first, second = (om.exact(own, quiet=True).edges for own in (frame, shuffled))
    assert (first - second).abs().max(axis=None) < 1e-6


def test_completions_keep_what_was_seen_and_no_evidence_is_claimed():
    frame = om.examples.asia(300, seed=1).astype(str)
    frame = frame.mask(np.random.default_rng(2).random(frame.shape) < 0.1)
    post = om.exact(frame, quiet=True)
    assert post.estimates.log_evidence is None
    assert len({own.fingerprint() for own in post.completions}) == 8
    for own in post.completions:
        assert own.to_frame().astype(str).where(frame.notna()).equals(frame)


def test_every_fast_path_gives_the_mean_score_and_its_corrections():
    network = om.examples.random_network(5, seed=1)
    parts = [build_model(read_dataset(network.simulate(80, seed=k))).scorer for k in range(2)]
    corrections = {frozenset({0, 3}): 2.0, frozenset({0, 1, 3}): -5.0, frozenset({1, 2, 3, 4}): 0.5}
    pooled = PooledScorer(parts, corrections, pack_parents([()] * 5))
    sets = [own for size in range(4) for own in combinations((0, 1, 2, 4), size)]
    children, parents = np.full(len(sets), 3), pack_parents(sets)
    earned = [sum(b for key, b in corrections.items() if key <= {3, *own}) for own in sets]
    expected = np.mean([part.score(children, parents) for part in parts], axis=0) + earned
    np.testing.assert_allclose(pooled.score(children, parents), expected)
    everyone, pairs = np.arange(5), pack_parents(list(combinations(range(5), 2)))
    np.testing.assert_allclose(
        pooled.extend(3, parents, everyone), Scorer.extend(pooled, 3, parents, everyone)
    )
    np.testing.assert_allclose(pooled.joint(pairs), Scorer.joint(pooled, pairs))

"""Hidden causes follow from a table's values, and come in by degrees."""

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")


def one_factor(rows, loading=1.0):
    cause, *noises = np.random.default_rng(0).normal(size=(7, 400))
    return pd.DataFrame(np.transpose(loading * cause + np.array(noises)), columns=[*"abcdef"])[
        :rows
    ]


def run(frame, **options):
    return om.exact(frame, quiet=True, seed=1, **options)


def test_rows_columns_and_units_change_nothing():
    frame = one_factor(200)
    other = frame.sample(frac=1, random_state=1).iloc[:, ::-1].assign(c=lambda own: 1e3 * own.c)
    first, second = (
        run(own, directions="structure") for own in (frame, other.reset_index(drop=True))
    )
    assert len(first.hidden) == 6
    assert (first.links - second.links).abs().max(axis=None) < 1e-3
    values = [own.hidden_values().to_numpy()[:, 0] for own in (first, second)]
    np.testing.assert_allclose(values[0][other.index], values[1], atol=1e-6)


def test_a_cause_on_the_edge_of_the_evidence_is_averaged_with_none():
    posts = [run(one_factor(rows, loading=0.7)) for rows in (50, 60, 75, 400)]
    absent = [own.diagnostics.get("hidden", {}).get("number", [1])[0] for own in posts]
    assert absent[-1] == 0 and any(0 < own < 1 for own in absent)
    for post, none in zip(posts, absent, strict=True):
        assert (post.hidden.probability <= 1 - none + 0.15).all()
        assert ("hints at" in str(post) or "may be hidden" in str(post)) == (0 < none < 1)


def test_tiers_along_a_chain_invent_no_cause():
    chain = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 12)).cumsum(axis=1))
    assert run(chain, tiers=[[name] for name in chain]).hidden.empty

"""What is drawn before the chains start: it hangs on no single row, and mcse holds its error."""

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.data import canonical, read_dataset

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")


def weak_chain(seed, rows=400, share=0.2):
    values = np.random.default_rng(seed).normal(size=(6, rows))
    for child in range(1, 6):
        values[child] += 0.18 * values[child - 1]
    frame = pd.DataFrame(values.T, columns=[*"abcdef"])
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def keys_of(frame):
    dataset = read_dataset(frame.reset_index(drop=True))
    is_gap = dataset.gaps
    order = canonical.canonical_columns(dataset.columns, is_gap)
    keys = canonical.row_keys(dataset.columns, order, is_gap, np.ones(len(frame)))
    return pd.Series(keys, frame.index)


@pytest.mark.parametrize("form", [lambda own: own, lambda own: own.round().clip(-2, 2)])
def test_rows_keep_their_random_numbers_when_one_is_left_out(form):
    frame = form(weak_chain(0))
    keys = keys_of(frame)
    assert keys.is_unique
    kept = [(keys_of(frame.drop(row)) == keys.drop(row)).mean() for row in range(20)]
    assert np.mean(kept) > 0.95


def test_keys_follow_the_rows_through_sorting_and_units():
    frame = weak_chain(1).assign(g=["p", "q"] * 200)
    other = frame.sample(frac=1, random_state=1).iloc[:, ::-1].assign(a=lambda own: 7 + own.a * 1e9)
    assert keys_of(other).sort_index().equals(keys_of(frame))


def test_the_numbers_are_uniform_and_independent():
    keys = keys_of(weak_chain(2, rows=4000)).to_numpy()
    draws = np.vstack([canonical.uniforms(canonical.salted(keys, salt), 4) for salt in range(2)])
    assert np.abs(draws.mean(axis=1) - 0.5).max() < 4 / np.sqrt(12 * 4000)
    assert np.abs(np.corrcoef(draws) - np.eye(8)).max() < 4 / np.sqrt(4000)


def test_other_draws_of_the_gaps_move_links_within_their_errors(monkeypatch):
    misses, errors = [], []
    for seed in range(4):
        runs = []
        for drawn in range(2):
            monkeypatch.setattr(canonical, "SEED", drawn)
            runs.append(om.exact(weak_chain(seed), quiet=True))
        misses.append((runs[0].links - runs[1].links).abs())
        errors.append(np.hypot(*(own.mcse("link") for own in runs)))
    assert np.max(misses) > 0.03
    assert (np.array(misses) <= 3 * np.array(errors) + 1e-3).all()
    assert "Estimating the missing cells adds an error" in runs[0].verdict


def test_a_whole_table_has_no_such_error():
    post = om.exact(weak_chain(0, share=0), quiet=True)
    assert not post.mcse("link").any(axis=None) and "adds an error" not in post.verdict


def test_a_doubtful_link_beside_a_hidden_cause_has_the_bootstraps_error():
    cause, *noises = np.random.default_rng(3).normal(size=(8, 400))
    frame = pd.DataFrame(np.transpose(cause + np.array(noises)), columns=[*"abcdefg"])
    post = om.exact(frame.assign(b=frame.b + 0.3 * frame.a), quiet=True)
    assert post.diagnostics["hidden"]["explanations"] > 1
    assert post.mcse("link").loc["a", "b"] > 0.02
    assert "Estimating the hidden causes adds an error" in post.verdict

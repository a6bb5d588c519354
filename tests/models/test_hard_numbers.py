"""Collinear columns, more columns than rows, many levels and many rows."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ordermcmc.core.arrays import pack_parents
from ordermcmc.data import Column, Dataset
from ordermcmc.families.model import build_model
from tests.models.tables import every_kind, log_bayes_factor, measurements, model_of, score_of


@pytest.mark.parametrize("score", ["bge", "bic", "loglik", "mixed"])
def test_collinear_columns_are_named_and_have_finite_scores(score):
    frame = measurements().assign(b=lambda f: 2 * f.a, c=lambda f: f.a + f.d)
    model = model_of(frame, score=score)
    (warning,) = model.warnings
    assert "collinear: 'a', 'b'; 'a', 'c', 'd'." in warning
    scores = model.scorer.extend(2, pack_parents([(0, 1), (0, 3), (0, 1, 3)]), np.array([4]))
    assert np.isfinite([*scores.ravel(), score_of(model, "b", "a")]).all()
    assert log_bayes_factor(model, "e", "b", given="a") < 1


@pytest.mark.parametrize("score", ["bge", "bic", "mixed"])
def test_more_columns_than_rows(score):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(12, 40)))
    model = model_of(frame, score=score)
    assert not model.warnings
    assert np.isfinite([score_of(model, 0, range(1, size)) for size in range(1, 40)]).all()
    frame[39] = 3 - frame[30]
    assert "'30', '39'" in model_of(frame, score=score).warnings[0]


def test_memory_follows_the_rows_with_five_parents_of_many_levels():
    rng, levels = np.random.default_rng(1), tuple(map(str, range(10_000)))
    parents = [
        Column(name, "categorical", rng.integers(10_000, size=300).astype(np.int16), levels)
        for name in "abcde"
    ]
    model = build_model(Dataset((*parents, Column("y", "continuous", rng.normal(size=300)))))
    score_of(model, "y", "a")  # Compiling takes memory too.
    tracemalloc.start()
    score = score_of(model, "y", "abcde")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e7  # A factor of the labels' 1,280 terms, and no table of their cells.
    assert np.isfinite(score)
    assert np.isfinite(score_of(model, "a", "bcdey"))


def test_rows_that_count_millions_of_times_and_a_copied_column():
    frame = every_kind().assign(w=1e4, copy=lambda f: f.x, twin=lambda f: f.q)
    model = model_of(frame, weights="w")
    families = [("copy", ["x", "q", "twin"]), ("twin", ["q", "x", "copy"]), ("s", ["twin", "copy"])]
    assert np.isfinite([score_of(model, *family) for family in families]).all()
    assert log_bayes_factor(model, "twin", "q") > 1e5


def test_a_table_with_gaps_fixes_the_coding_for_every_completion():
    whole = model_of(measurements(), score="bge")
    gappy = measurements().mask(np.random.default_rng(1).random((60, 5)) < 0.05)
    model = model_of(gappy, score="bge")
    with pytest.raises(ValueError, match="`missing='drop'`"):
        score_of(model, "a")
    completed = model.with_data(replace(model.dataset, columns=whole.dataset.columns))
    assert completed.scorer.coding is model.bound.coding
    for child, parents in [("a", "bcd"), ("e", "ac")]:
        expected = score_of(whole, child, parents)
        assert score_of(completed, child, parents) == pytest.approx(expected, abs=1)


def test_the_overlapping_sets_of_a_spectrum_are_named_once():
    peaks = np.random.default_rng(0).normal(size=(100, 2))
    frame = pd.DataFrame(peaks @ [np.cos(np.arange(20) / 7), np.sin(np.arange(20) / 7)])
    (warning,) = model_of(frame.add_prefix("w"), score="bge").warnings
    assert warning.count("'w0'") == 1 and ";" not in warning

"""An edge counts as causal only as far as its instruments bear that out."""

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.families.instruments import borne_out
from tests.models.tables import model_of

ROWS, DRAWS = 1000, 4000
DAGS = np.tile(pack_parents([(), (), (0, 1), (2,)]), (DRAWS, 1, 1))
CAUSAL = np.where(DAGS == 2, DAGS, -1).astype(np.int16)
NOTHING_KNOWN = np.zeros((4, 4), bool)


def table(effect, confounding, instruments=1.0):
    """v → x ← w, and y follows x or a hidden cause of x."""
    v, w, hidden, *noises = np.random.default_rng(0).normal(size=(5, ROWS))
    x = instruments * (v + w) + hidden + noises[0]
    y = effect * x + confounding * hidden + noises[1]
    return pd.DataFrame({"v": v, "w": w, "x": x, "y": y})


def share_kept(frame, known=NOTHING_KNOWN):
    return (borne_out(model_of(frame).scorer, known, False, DAGS, CAUSAL) == 2).sum() / DRAWS


def test_an_effect_is_kept_and_a_common_cause_is_not():
    assert share_kept(table(0.4, 0)) == 1 and share_kept(table(0, 0.8)) == 0


def test_an_idle_instrument_leaves_even_odds():
    assert share_kept(table(0.2, 0, instruments=0)) == pytest.approx(0.5, abs=0.15)


def test_a_randomised_source_needs_no_instrument():
    assert share_kept(table(0, 0.8), ~NOTHING_KNOWN) == 1


def test_only_robust_directions_ask_for_it(tmp_path):
    frame, known = table(0, 0.5, instruments=0.3), {"forbid": [("v", "y"), ("w", "y")]}
    known |= {"tiers": [["v", "w"], ["x"], ["y"]], "quiet": True}
    assert om.exact(frame, directions="structure", **known).causes.loc["x", "y"] > 0.9
    post = om.exact(frame, out=tmp_path, **known)
    assert post.causes.loc["x", "y"] < 0.3 < post.paths.loc["x", "y"]
    assert om.load(tmp_path).causes.equals(post.causes)

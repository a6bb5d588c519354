import numpy as np
import pandas as pd
import pytest

import ordermcmc as om


@pytest.fixture(scope="module")
def post():
    """Rain raises the river after one day and again after two. The river floods at once."""
    rain, river, flood = np.random.default_rng(0).normal(size=(3, 1200))
    for day in range(2, 1200):
        river[day] += 0.5 * river[day - 1] + rain[day - 1] + 0.5 * rain[day - 2]
    table = pd.DataFrame(
        {"day": range(1200), "rain": rain, "river": river, "flood": flood + 2 * river}
    )
    return om.sample(table, time="day", lags=2, seed=1, tolerance=0.02, quiet=True)


@pytest.mark.parametrize("sustained", [False, True])
def test_an_effect_is_carried_through_the_lags(post, sustained):
    found = post.effect_over_time("rain", "flood", (-1, 1), steps=4, sustained=sustained)
    impulse = 4 * np.array([0, 1, 1, 0.5, 0.25])
    truth = impulse.cumsum() if sustained else impulse
    width = found.upper - found.lower
    assert (abs(found["mean"] - truth)[1:] < width[1:]).all() and (width < 0.4 * truth + 0.5).all()
    assert found.probability[0] < 0.2 and (found.probability[1:] == 1).all()


def test_step_0_is_the_effect_within_one_time(post):
    first, effect = (
        post.effect_over_time("river", "flood", steps=0),
        post.effect("river", "flood"),
    )
    assert abs(first["mean"][0] - effect.mean) < 4 * np.hypot(first.mcse[0], effect.mcse)
    assert first.identified[0] == effect.identified


def test_a_run_without_lags_is_refused():
    with pytest.raises(om.InputError, match="no lags"):
        om.exact(om.examples.asia(50, seed=1), quiet=True).effect_over_time("smoke", "lung")

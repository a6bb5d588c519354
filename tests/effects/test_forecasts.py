"""Forecasts of a panel whose every step is known in closed form."""

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om

pytestmark = pytest.mark.filterwarnings("ignore:The new rows lack")

SUBJECTS, TIMES, CARRY = 40, 40, 0.8


@pytest.fixture(scope="module")
def run():
    """Stock carries over, and the same day's supply adds to it."""
    supply, stock = np.random.default_rng(0).normal(size=(2, TIMES, SUBJECTS))
    stock += supply
    for day in range(1, TIMES):
        stock[day] += CARRY * stock[day - 1]
    day, shop = np.indices(stock.shape).reshape(2, -1)
    table = pd.DataFrame(
        {"shop": shop, "day": day, "supply": supply.ravel(), "stock": stock.ravel()}
    )
    options = {"cluster": "shop", "time": "day", "lags": 1, "root": "supply"}
    return stock[-1], om.sample(table, seed=1, tolerance=0.03, quiet=True, **options)


def later(*steps):
    return pd.MultiIndex.from_product(
        [TIMES - 1 + np.array(steps), range(SUBJECTS)], names=["day", "shop"]
    ).to_frame(index=False)


def test_forecasts_build_on_one_another_and_widen(run):
    last, post = run
    found = post.predict(later(1, 2, 3, 4), "stock")
    means, sds = (found[own].to_numpy().reshape(4, -1) for own in ("mean", "sd"))
    for step in range(1, 5):
        assert np.polyfit(last, means[step - 1], 1)[0] == pytest.approx(CARRY**step, abs=0.1)
        truth = np.sqrt(2 * (1 - CARRY ** (2 * step)) / (1 - CARRY**2))
        assert sds[step - 1].mean() == pytest.approx(truth, rel=0.08)
    alone = post.predict(later(4), "stock")
    assert alone["mean"].to_numpy() == pytest.approx(means[3], abs=0.3)


def test_cells_that_are_given_steer_the_forecast(run):
    low, high = (run[1].predict(later(1, 2, 3).assign(supply=own), "stock") for own in (0, 1))
    gain = (high["mean"] - low["mean"]).to_numpy().reshape(3, -1).mean(axis=1)
    assert gain == pytest.approx([1, 1 + CARRY, 1 + CARRY + CARRY**2], abs=0.2)


def test_a_known_past_is_used_as_it_is(run):
    rows = later(1, 2).assign(supply=0.0, stock=3.0)
    found = run[1].predict(rows, "stock")[SUBJECTS:]
    assert found["mean"].mean() == pytest.approx(3 * CARRY, abs=0.35)
    assert found["sd"].mean() == pytest.approx(1, rel=0.1)

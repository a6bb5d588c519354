import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.effects import networks

ROWS = 12_000


@pytest.fixture
def table(monkeypatch):
    some = networks.kept(lambda post: networks._of_some_rows(post, ROWS // 9))
    monkeypatch.setattr("ordermcmc.effects.sampling.quick_networks_of", some)
    rng = np.random.default_rng(0)
    age, dose, noise = rng.normal(size=(3, ROWS))
    return pd.DataFrame({"age": age, "dose": dose + age, "cost": noise + dose / 2 + 2 * age})


def error_of(table, asked=None, **options):
    post = om.exact(table, tiers=[["age"], ["dose"]], outcome="cost", seed=1, **options)
    found = post.effect("dose", "cost", (0, 1), **asked or {})
    assert found.lower < 0.5 < found.upper
    return (found.upper - found.lower) / 4


def test_an_effect_from_some_rows_has_the_interval_of_those_rows(table):
    every = error_of(table, {"draws": 400})
    assert error_of(table) == pytest.approx(3 * every, rel=0.3)
    assert error_of(table, treatment="dose") == pytest.approx(every, rel=0.2)


def test_a_rare_event_keeps_all_the_rows(table):
    rare = table.assign(rash=np.where(np.arange(ROWS) % 200, "no", "yes"))
    assert error_of(rare) == pytest.approx(error_of(rare, {"draws": 400}), rel=0.2)

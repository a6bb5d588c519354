import numpy as np
import pandas as pd
import pytest

import ordermcmc as om


@pytest.mark.parametrize("noise", [0.01, 0.1, 1])
def test_the_prior_does_not_swamp_the_noise_of_a_tight_fit(noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = 2 * x + noise * rng.normal(size=200)
    table = pd.DataFrame({"x": x, "y": y, "group": rng.choice(list("abc"), 200)})
    post = om.exact(table, quiet=True)
    assert post.account.score == "mixed"
    for network in (om.fit(table, [("x", "y")]), post.fit([("x", "y")])):
        sd = network.parameters("y").loc["(sd)"]
        assert sd.lower < noise < sd.upper
    assert post.predict(table[:1], "y").sd.item() == pytest.approx(noise, rel=0.15)
    slope = post.effects().set_index(["source", "target"]).loc["x", "y"]
    assert slope.upper - slope.lower == pytest.approx(2 * 1.96 * noise / 200**0.5, rel=0.2)


def test_a_covariates_large_effect_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    site, x, noise = rng.integers(3, size=300), *rng.normal(size=(2, 300))
    table = pd.DataFrame({"site": np.array(list("pqr"))[site], "x": x, "y": 200 * site + x + noise})
    post = om.exact(table, covariate="site", score="bge", quiet=True)
    sd = post.fit([("x", "y")]).parameters("y").loc["(sd)"]
    assert sd.lower < sd.mle < sd.upper


def test_a_stored_bde_run_predicts_as_it_did(tmp_path):
    table = om.examples.asia(100, seed=1)[["smoke", "bronc", "dysp"]]
    prior = om.examples.asia_network()
    post = om.exact(table, prior_network=prior, ess=20, out=tmp_path, report=False, quiet=True)
    pd.testing.assert_frame_equal(
        om.load(tmp_path).predict(table, "dysp"), post.predict(table, "dysp")
    )


def test_slopes_follow_a_declared_order_that_the_numbers_break():
    rng = np.random.default_rng(0)
    rank = rng.integers(3, size=300)
    table = pd.DataFrame({"dose": np.array([1, 2, 0])[rank], "y": rank + rng.normal(size=300)})
    post = om.exact(table, levels={"dose": [1, 2, 0]}, require=("dose", "y"), quiet=True)
    slope = post.effects().iloc[0]
    assert slope.lower < 1 < slope.upper


@pytest.mark.parametrize("is_labelled", [False, True])
def test_intervals_count_only_the_cells_that_were_seen(is_labelled):
    """Gaps in a childless column leave what the whole rows say of it."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 800))
    frame = pd.DataFrame({"x": x, "y": x + noise})
    frame = frame.map(lambda value: "pq"[value > 0]) if is_labelled else frame
    frame.loc[rng.random(800) < 0.5, "y"] = None

    def widths(network):
        table = network.parameters("y")
        return (table.upper - table.lower).to_numpy()

    network = om.exact(frame, missing="impute", quiet=True).fit([("x", "y")])
    honest = widths(om.fit(frame.dropna(), [("x", "y")]))
    assert 0.85 < np.mean(widths(network) / honest) < 1.3
    assert np.mean(widths(network.update(frame.dropna()[:1])) / honest) > 0.85
    network.completions = ()
    assert np.mean(widths(network) / honest) < 0.78

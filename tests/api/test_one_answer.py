"""Every view of a run gives the answer of one model."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordermcmc as om

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(25)


def run(columns, **options):
    return om.exact(pd.DataFrame(columns), seed=1, quiet=True, **options)


def simulated_effect(model, source, target, values=(0, 1)):
    low, high = (model.simulate(20_000, do={source: own}, seed=1)[target] for own in values)
    return (
        (high == "yes").mean() - (low == "yes").mean() if target == "ill" else (high - low).mean()
    )


def slope_of(post, source, target):
    return post.effects().set_index(["source", "target"]).loc[source, target]


def under_a_limit(values, limit):
    return [f"{value:.3f}" if value > limit else f"<{limit}" for value in values]


def test_every_view_follows_a_curve(rng):
    x, noise = rng.normal(size=(2, 600))
    post = run({"x": x, "y": x**2 + noise / 2}, root="x")
    for model in post, post.fit():
        assert model.predict(pd.DataFrame({"x": [2]}), "y")["mean"][0] == pytest.approx(4, abs=0.25)
        assert simulated_effect(model, "x", "y", (0, 2)) == pytest.approx(4, abs=0.25)
    assert post.effect("x", "y", contrast=(0, 2)).mean == pytest.approx(4, abs=0.25)
    assert post.fit().parameters("y")["mean"]["(sd)"] == pytest.approx(0.5, rel=0.1)


def test_pgmpy_gets_the_line_through_a_curve_and_the_scatter_about_it(rng):
    pytest.importorskip("pgmpy")
    x, noise = rng.normal(size=(2, 2000))
    y = 2 * x + x**2 + noise / 2
    line = run({"x": x, "y": y}, root="x").fit().to_pgmpy().get_cpds("y")
    assert list(line.beta) == pytest.approx([1, 2], abs=0.12)
    assert line.std == pytest.approx(np.std(y - 2 * x), rel=0.05)


def test_a_slope_on_a_skewed_parent_is_about_as_precise_as_least_squares(rng):
    x, noise = rng.lognormal(size=500), rng.normal(size=500)
    found = slope_of(run({"x": x, "y": x + noise}, root="x"), "x", "y")
    assert found.coefficient == pytest.approx(1, abs=0.1)
    assert found.upper - found.lower < 3 * 3.92 / x.std() / 500**0.5


def test_a_discrete_family_is_one_table_in_every_view(rng):
    a, x = rng.integers(3, size=500), rng.normal(size=500)
    columns = {
        "a": np.array(list("pqr"))[a],
        "b": np.where(rng.random(500) < a / 3 + 0.1, "y", "n"),
    }
    post = run(columns | {"x": x}, require=("a", "b"), forbid=[("x", "b"), ("b", "x")])
    network = post.fit([("a", "b")])
    predicted = post.predict(pd.DataFrame({"a": list("pqr")}), "b").to_numpy()
    np.testing.assert_allclose(network.table("b"), predicted, atol=1e-3)
    found = network.parameters("b")
    np.testing.assert_allclose(found["mean"], predicted.ravel(), atol=1e-3)
    counted = post.fit([("a", "b")], prior="laplace").parameters("b")
    np.testing.assert_allclose(found[["mle", "count"]], counted[["mle", "count"]])
    np.testing.assert_allclose(found[["lower", "upper"]], counted[["lower", "upper"]], atol=0.02)


def test_an_update_learns_a_curve_that_the_first_rows_lacked(rng):
    x = np.append(rng.uniform(1, 2, 40), rng.uniform(-3, 3, 400))
    frame = pd.DataFrame({"x": x, "y": x**2 + rng.normal(size=440)})
    network = run(frame[:40], root="x").fit([("x", "y")]).update(frame[40:])
    assert network.predict(pd.DataFrame({"x": [-2]}), "y")["mean"][0] == pytest.approx(4, abs=0.5)


def test_sites_that_drive_both_columns_stay_out_of_an_intervention(rng):
    site = np.arange(800) % 40
    own, (a, b) = 1.5 * rng.normal(size=40)[site], rng.normal(size=(2, 800))
    x = own + a
    post = run({"site": site, "x": x, "y": x / 2 + own + b}, cluster="site", root="x")
    network = post.fit()
    low, high = (
        network.do({"x": value}).predict(pd.DataFrame({"x": [0]}), "y")["mean"][0]
        for value in (0, 1)
    )
    answers = [simulated_effect(model, "x", "y") for model in (post, network)]
    answers += [high - low, post.effect("x", "y", contrast=(0, 1)).mean]
    answers += [slope_of(post, "x", "y").coefficient, network.parameters("y")["mean"]["x"]]
    assert answers == pytest.approx([0.5] * 6, abs=0.1) and np.ptp(answers) < 0.06
    assert post.adjustment_sets("x", "y").adjust[0] == ("site",)
    # Left alone, x still tells of the site.
    rows = post.simulate(5000, seed=1)
    assert np.polyfit(rows.x, rows.y, 1)[0] > 1


def test_a_label_has_one_effect_within_sites(rng):
    site = np.arange(3000) % 60
    own = 2 * rng.normal(size=60)[site]
    dosed, chance = own / 2 + rng.logistic(size=3000) > 0, own + rng.logistic(size=3000)
    columns = {"site": site, "dosed": np.where(dosed, "b", "a")}
    post = run(
        columns | {"ill": np.where(chance + dosed > 0, "yes", "no")}, cluster="site", root="dosed"
    )
    low, high = (post.fit().do({"dosed": own}).joint(["ill"]) for own in "ab")
    answers = [post.effect("dosed", "ill").mean, high[1] - low[1]]
    answers += [simulated_effect(post, "dosed", "ill", "ab")]
    assert high.sum() == pytest.approx(1) and np.ptp(answers) < 0.015
    assert answers[0] == pytest.approx(np.mean((chance > -1) & (chance <= 0)), abs=0.04)
    logs = post.fit().do({"dosed": "b"}).log_probability(pd.DataFrame({"ill": ["no", "yes"]}))
    assert np.exp(logs).tolist() == pytest.approx(high)


def test_a_rare_label_of_high_subjects_has_no_effect(rng):
    subject = np.arange(900) % 300
    own = rng.normal(size=300)[subject]
    label = rng.choice(list("abcdefg"), 900)
    y = 1.5 * own + 2 * (label == "b") + rng.normal(size=900)
    is_rare = (own > 1) & (label != "b") & (rng.random(900) < 0.4)
    post = run({"id": subject, "label": np.where(is_rare, "rare", label), "y": y}, root="label")
    effect = post.effect("label", "y", contrast=("a", "rare"))
    fitted = post.fit().parameters("y").loc["label=rare"]
    assert effect.lower < 0 < effect.upper and fitted.lower < 0 < fitted.upper


def test_a_subjects_own_category_keeps_its_effect(rng):
    subject = np.arange(1200) % 150
    arm, own = rng.integers(3, size=150)[subject], rng.normal(size=150)[subject]
    y = np.array([0, 1, -1])[arm] + own + rng.normal(size=1200)
    post = run({"id": subject, "arm": np.array(list("abc"))[arm], "y": y}, root="arm")
    effect = post.effect("arm", "y", contrast=("c", "b"))
    assert effect.lower < 2 < effect.upper < effect.lower + 1.2


@pytest.mark.parametrize("repeats", [1, 4])
def test_clusters_that_nearly_all_have_one_row_change_little(rng, repeats):
    x, noise = rng.normal(size=(2, 250))
    frame = pd.DataFrame({"x": x, "y": x + noise, "c": np.arange(250) % (250 - repeats)})
    alone = slope_of(run(frame, ignore="c", root="x"), "x", "y")
    found = slope_of(run(frame, cluster="c", root="x"), "x", "y")
    assert found.coefficient == pytest.approx(alone.coefficient, abs=0.05)
    assert found.upper - found.lower < 1.5 * (alone.upper - alone.lower)


def test_a_column_that_its_past_fixes_has_no_link_at_one_time(rng):
    person, year = np.indices((150, 7)).reshape(2, -1)
    school = rng.integers(8, 20, 150)[person]
    service = 25 - school + rng.integers(4, size=150)[person] + year
    pay = school / 3 + rng.normal(size=150)[person] + rng.normal(size=len(year))
    columns = {"id": person, "year": year, "school": school, "service": service, "pay": pay}
    links = run(columns, time="year", lags=1).links
    assert links["service"].max() < 0.5 and links.loc["school", "pay"] > 0.99


def test_a_cutoff_has_a_sure_effect(rng):
    mass = rng.normal(70, 12, 300)
    post = run({"mass": mass, "ill": np.where(mass > 80, "yes", "no")}, root="mass")
    effect = post.effect("mass", "ill", contrast=(65, 95))
    assert effect.mean > 0.98 and effect.lower > 0.95


def test_a_detection_limit_leaves_the_slope_and_counts_in_new_rows(rng):
    x, noise = rng.normal(size=(2, 1000))
    frame = pd.DataFrame({"x": x, "y": under_a_limit(5 + x + noise / 2, 5)})
    post = run(frame, root="x")
    assert slope_of(post, "x", "y").coefficient == pytest.approx(1, abs=0.08)
    for network in post.fit(), post.fit(prior="laplace"), om.fit(frame, [("x", "y")]):
        assert network.parameters("y")["mean"].tolist() == pytest.approx([5, 1, 0.5], abs=0.08)
    for model in post, post.fit():
        logs = model.log_probability(pd.DataFrame({"x": 0.5, "y": ["<6", ">6", None, "6"]}))
        below, above, _, at = np.exp(logs - logs[2])
        assert below + above == pytest.approx(1, abs=0.01)
        assert [below, at] == pytest.approx([stats.norm.cdf(1), 2 * stats.norm.pdf(1)], abs=0.06)
        means = model.predict(pd.DataFrame({"y": ["<6", "6"]}), "x")["mean"]
        assert means.tolist() == pytest.approx([x[x + noise / 2 < 1].mean(), 0.8], abs=0.08)


def test_a_parent_below_its_limit_keeps_its_slope_and_its_childs_mean(rng):
    x, noise = rng.normal(size=(2, 1000))
    post = run({"x": under_a_limit(x, -0.5), "y": x + noise / 2}, root="x")
    assert slope_of(post, "x", "y").coefficient == pytest.approx(1, abs=0.08)
    assert post.simulate(10_000, seed=1).y.mean() == pytest.approx((x + noise / 2).mean(), abs=0.08)


def trial(rng, rows=800):
    """The therapy helps, but those who had it were followed for less time."""
    treated = rng.random(rows) < 0.5
    event = np.exp(0.5 * treated + rng.normal(size=rows) / 2)
    end = np.where(treated, 1.5, 8) * rng.uniform(0.3, 1, rows)
    columns = {"arm": np.where(treated, "b", "a"), "t": np.minimum(event, end)}
    return pd.DataFrame(columns | {"dead": 1 * (event < end)})


def test_a_survival_time_is_censored_in_the_fit_and_in_new_rows(rng):
    frame = trial(rng)
    assert frame.groupby("arm").t.mean().diff().iloc[1] < 0
    post = run(frame, survival=("t", "dead"), root="arm")
    assert post.fit().parameters("t").lower["arm=b"] > 0.3
    logs = post.log_probability(pd.DataFrame({"arm": "a", "t": [1, None], "dead": [0, None]}))
    assert np.exp(logs[0] - logs[1]) == pytest.approx(0.5, abs=0.06)


def test_a_score_that_ignores_censoring_is_refused(rng):
    frame = trial(rng).assign(arm=rng.normal(size=800))
    with pytest.raises(om.InputError, match=r"censored cells of 't'.*mixed"):
        run(frame, survival=("t", "dead"), score="bge")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_time_censored_at_0_says_nothing(rng):
    frame = trial(rng, 300)
    frame["t"] = np.ceil(30 * frame.t)
    lost = pd.concat([frame, frame[:5].assign(t=0, dead=0)], ignore_index=True)
    fits = [run(own, survival=("t", "dead"), root="arm") for own in (frame, lost)]
    assert "nan" not in repr(fits[1])
    without, found = (post.fit().parameters("t")["mean"]["arm=b"] for post in fits)
    assert found == pytest.approx(without, rel=0.05)


def difference(columns, **options):
    frame = pd.DataFrame(columns)
    return om.difference(frame, by="g", method="exact", root="x", quiet=True, **options).table()


def test_a_rare_second_label_has_its_sign_in_both_groups(rng):
    g, smokes = rng.integers(2, size=900), rng.random(900) < 0.15
    y = smokes * (1 + g) + rng.normal(size=900)
    found = difference({"g": g, "x": np.where(smokes, "yes", "no"), "y": y}).iloc[0]
    expected = np.array([1, 2]) * smokes.std() / y.std()
    assert found[["size in 0", "size in 1"]].tolist() == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("change", [0, 1])
@pytest.mark.parametrize("kind", ["follow-up", "limit", "labels"])
def test_groups_differ_by_their_slopes_and_not_by_what_is_seen_of_them(rng, kind, change):
    g, (x, noise) = rng.integers(2, size=1500), rng.normal(size=(2, 1500))
    signal, options = x * (1 - change * g), {}
    if kind == "follow-up":
        event, end = rng.exponential(np.exp(0.7 * signal)), np.where(g, 0.4, 5)
        columns = {"y": np.minimum(event, end), "dead": 1 * (event < end)}
        options = {"survival": ("y", "dead")}
    elif kind == "limit":
        columns = {"y": under_a_limit(10 + signal - 1.2 * g + 0.7 * noise, 9.5)}
    else:
        odds = np.outer(1.5 * signal - g, [0, 1, -1]) + rng.gumbel(size=(1500, 3))
        columns = {"y": np.array(list("pqr"))[odds.argmax(axis=1)]}
    found = difference({"g": g, "x": x} | columns, **options).probability[0]
    assert found > 0.99 if change else found < 0.5


@pytest.mark.parametrize(("stores", "dates", "shock"), [(150, 4, 0), (150, 4, 3), (300, 2, 0)])
def test_intercepts_that_go_together_make_no_links(rng, stores, dates, shock):
    store, date = np.indices((stores, dates)).reshape(2, -1)
    links = []
    for _ in range(5):
        values = rng.normal(size=(600, 4)) + shock * rng.normal(size=(dates, 4))[date]
        values[:, 1] += 0.4 * values[:, 0]
        values += (2 * rng.normal(size=(stores, 1)) + rng.normal(size=(stores, 4)) / 2)[store]
        frame = pd.DataFrame(values, columns=list("abcd")).assign(store=store, date=date)
        post = run(frame, cluster=["store", "date"])
        links.append(post.links.to_numpy()[np.triu_indices(4, 1)] > 0.9)
    assert np.sum(links, axis=0).tolist() == [5, 0, 0, 0, 0, 0]


def test_a_spread_is_still_found_among_stores_and_dates(rng):
    store, date = np.indices((60, 10)).reshape(2, -1)
    x, noise = rng.normal(size=(2, 600))
    y = np.exp(0.7 * x) * noise + rng.normal(size=60)[store] / 2 + rng.normal(size=10)[date] / 2
    post = run({"x": x, "y": y, "store": store, "date": date}, cluster=["store", "date"])
    assert post.links.loc["x", "y"] > 0.99


@pytest.mark.parametrize("rows", [4, 5])
def test_a_clustered_table_may_have_more_columns_than_rows(rng, rows):
    subject = np.arange(rows) // 2
    values = np.hstack([rng.normal(size=(rows, 2)), rng.normal(size=(3, 6))[subject]])
    post = run(pd.DataFrame(values, columns=list("abcdefgh")).assign(id=subject), cluster="id")
    assert np.isfinite(post.links.to_numpy()).all()

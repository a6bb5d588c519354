import re

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.api import pipeline, posterior
from ordermcmc.checks.curves import curve_of, fitted_curve
from ordermcmc.io import folder
from ordermcmc.queries.sizes.links import sized_links
from ordermcmc.views import effect_table
from ordermcmc.views.names import distinct_labels
from ordermcmc.views.report.methods import paragraph


def words(post):
    return " ".join(str(post).split())


def confounded():
    age, dose, cost = np.random.default_rng(0).normal(size=(3, 2000))
    return pd.DataFrame({"age": age, "dose": dose + age, "cost": cost + 3 * age - dose})


def test_the_summary_opens_with_the_effects_on_the_outcome():
    post = om.exact(confounded(), root="age", outcome="cost", score="bge", seed=1)
    assert words(post).startswith("Acting directly on cost")
    told = r"Moving dose from (\S+) to (\S+) changes cost by (\S+) \(95% [^)]*\)\. Adjust for age\."
    before, after, change = map(float, re.search(told, words(post)).groups())
    assert change == pytest.approx(before - after, rel=0.1)


def test_an_effect_that_hangs_on_a_direction_says_so():
    table = confounded().assign(cost=lambda own: own.cost + 3 * own.dose)
    said = words(om.exact(table, outcome="cost", score="bge", seed=1))
    assert "whether dose comes before or after age" in said and "Moving" not in said
    assert "Adjust for" not in said


def test_without_an_outcome_it_tells_the_largest_links_with_their_signs():
    table = confounded()[["age"]].assign(fit=np.where(confounded().dose < 0, "yes", "no"))
    said = words(om.exact(table, seed=1))
    assert said.startswith("Of 1 possible link: 1 nearly certain")
    assert "Higher age goes with fit = no" in said or "fit = yes goes with lower age" in said


def test_a_curve_is_adjusted_for_the_other_parents():
    sized = sized_links(om.exact(confounded(), root="age", outcome="cost", score="bge", seed=1))
    curve = curve_of(sized.terms, next(link for link in sized.links if link[:2] == (1, 2)))
    slopes = [np.polyfit(curve.places, own, 1)[0] for own in (curve.seen, curve.adjusted)]
    assert slopes == pytest.approx([1, -1], abs=0.2)


def test_the_fitted_curve_is_the_models_own():
    table = confounded().assign(cost=lambda own: own.cost + own.dose**2)
    edges, errors = [("age", "dose"), ("age", "cost"), ("dose", "cost")], {}
    for score in ("mixed", "bge"):
        post = om.exact(table, require=edges, score=score, seed=1)
        sized = sized_links(post)
        curve = fitted_curve(post, sized.terms, next(k for k in sized.links if k[:2] == (1, 2)))
        dose = post.dataset.columns[1].in_original_units(curve.knots)
        errors[score] = np.abs(curve.fitted - (dose**2 - dose)).max()
    assert errors["mixed"] < 0.5 and errors["bge"] > 2


def test_a_stored_run_tells_its_effects_without_simulating_again(tmp_path, monkeypatch):
    post = om.exact(om.examples.cohort(rows=200, seed=1), outcome=["cost", "relapse"], seed=1)
    post.save(tmp_path, report=False)
    monkeypatch.delattr(effect_table, "total_effects")
    loaded = om.load(tmp_path)
    assert "Moving" in str(loaded) and str(loaded) == str(post)
    pd.testing.assert_frame_equal(loaded.annex.effects, post.annex.effects)


def test_a_panel_tells_its_lagged_edges_and_its_model(tmp_path):
    rain, flow = np.random.default_rng(0).normal(size=(2, 12, 20))
    flow[:, 1:] -= rain[:, :-1]
    site, day = np.indices(rain.shape).reshape(2, -1)
    table = pd.DataFrame({"site": site, "day": day, "rain": rain.ravel(), "flow": flow.ravel()})
    table.loc[5, "flow"] = np.nan
    post = om.exact(table, cluster="site", time="day", lags=1, seed=1)
    assert "Higher rain[t-1] goes with lower flow" in words(post)
    post.write_report(tmp_path / "page.html")
    assert "<title>rain[t-1] → flow: 1.000</title>" in (tmp_path / "page.html").read_text("utf-8")
    for part in ("additive", "intercept for site (12 clusters)", "1 step back", "multiply imputed"):
        assert part in paragraph(post)


def test_two_names_never_share_a_label():
    names = [f"{'a' * 30}{middle}{'z' * 30}" for middle in "12"] + ["\n", "\\n", "b" * 50]
    labels = distinct_labels(names)
    assert len(set(labels)) == 5 and labels[:2] == names[:2] and len(labels[-1]) < 50


def test_gaps_in_rows_that_are_not_used_are_not_said_to_be_averaged_over():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]).assign(day=range(200))
    table.loc[5::10, ["a", "b"]] = np.nan  # Skipped days, which have no row in the model.
    table.loc[[12, 22, 32], "a"] = np.nan
    assert "Missing cells (averaged over): a 3\n" in str(om.exact(table, time="day", quiet=True))


def test_a_cause_in_the_past_counts_as_a_cause_of_the_outcome():
    rain, flow = np.random.default_rng(0).normal(size=(2, 200))
    flow[1:] += rain[:-1]
    table = pd.DataFrame({"day": range(200), "rain": rain, "flow": flow})
    said = words(om.exact(table, time="day", lags=1, outcome="flow", seed=1))
    assert said.startswith("Acting directly on flow, with their probabilities: rain[t-1] (1.00)")


def test_a_partial_slope_names_what_is_held_equal():
    table = confounded()
    assert table.dose.corr(table.cost) > 0.2
    post = om.exact(table, tiers=[["age"], ["dose"], ["cost"]], score="bge", seed=1)
    assert "Higher dose goes with lower cost, at equal age (size -0." in words(post)


def test_effects_that_time_leaves_out_are_named_and_can_be_had_later(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "seconds_left", lambda: 0)
    monkeypatch.setattr(posterior, "SECONDS_TO_DISPLAY", 0)
    post = om.exact(confounded(), root="age", outcome="cost", seed=1, out=tmp_path / "run")
    assert not (tmp_path / "run" / "effect.csv").exists()
    assert "no time for the table of effects" in (tmp_path / "run" / "report.html").read_text()
    assert "no time for the table of effects" in words(post) and "Moving" not in words(post)
    om.load(tmp_path / "run").write_report(page := tmp_path / "later.html")
    assert "Moving dose" in page.read_text() and "no time for" not in page.read_text()


def test_a_large_table_has_its_links_saved_before_its_effects(tmp_path, monkeypatch):
    def interrupted(post):
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, "is_small", lambda post: False)
    monkeypatch.setattr(effect_table, "total_effects", interrupted)
    with pytest.raises(KeyboardInterrupt):
        om.exact(confounded(), outcome="cost", seed=1, out=tmp_path)
    assert om.load(tmp_path).edges.loc["dose", "cost"] > 0.99

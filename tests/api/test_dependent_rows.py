"""Clusters, time and groups, from the table to the answer."""

import json
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.signal import lfilter

import ordermcmc as om
from ordermcmc.cli import main
from ordermcmc.core.arrays import pack_parents
from ordermcmc.families.past import unrolled
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.registry import METHODS
from ordermcmc.models.flexible.gaps.imputation import Imputation
from tests import naive

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def run(frame, **options):
    return om.exact(frame, quiet=True, **options)


def claimed(post):
    links = post.links.stack()
    return {"".join(sorted(pair)) for pair in links[links > 0.9].index}


def patients(rng, count=25, visits=16):
    """Only b follows a. The arm e never changes within a patient, and nor does f."""
    patient = np.arange(count * visits) // visits
    values = 2 * rng.normal(size=(count, 6))[patient]
    values[:, :4] += rng.normal(size=(len(patient), 4))
    frame = pd.DataFrame(values, columns=list("abcdef"))
    return frame.assign(
        b=frame.b + frame.a / 2, e=np.where(frame.e > 0, "x", "y"), patient_id=patient
    )


def walks(rng, steps=300):
    """Only b follows a, one step later."""
    values = rng.normal(size=(steps, 4)).cumsum(axis=0)
    values[1:, 1] = values[:-1, 0] + rng.normal(size=steps - 1)
    frame = pd.DataFrame(values, columns=list("abcd"))
    return frame.assign(date=pd.date_range("2020-01-20", periods=steps))


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_a_repeated_id_is_the_cluster(rng, gaps):
    frame = patients(rng)
    frame[list("abcdef")] = frame[list("abcdef")].mask(rng.random((400, 6)) < gaps)
    post = run(frame.sample(frac=1, random_state=1, ignore_index=True))
    assert post.summary()["cluster"] == "patient_id" and "clustered by patient_id" in repr(post)
    assert claimed(post) == {"ab"}
    assert len(claimed(run(frame.sample(frac=1, random_state=1), ignore="patient_id"))) > 3


def test_an_arm_is_judged_by_its_patients_and_comes_first(rng):
    frame = patients(rng, count=60)
    frame["c"] += 4 * (frame.e == "x")
    post = run(frame)
    assert post.edges.loc["e", "c"] > 0.99 and claimed(post) == {"ab", "ce"}
    effect = post.effect("e", "c")
    assert effect.upper - effect.lower == pytest.approx(2 * 1.96 * 2 * 2 / 60**0.5, rel=0.3)
    assert run(frame, outcome="e").edges.loc["c", "e"] > 0.9


def test_slopes_that_vary_by_subject_widen_the_effect(rng):
    subject, dose = np.arange(400) // 20, rng.normal(size=400)
    slopes = 2 + rng.normal(size=20)
    frame = pd.DataFrame({"subject": subject, "dose": dose, "y": slopes[subject] * dose})
    effect = run(frame.assign(y=frame.y + rng.normal(size=400)), root="dose").effect(
        "dose", "y", contrast=(-0.5, 0.5)
    )
    assert effect.upper - effect.lower == pytest.approx(4 * slopes.std() / 20**0.5, rel=0.35)


@pytest.mark.parametrize("spelling", [None, "%d/%m/%Y", "%Y%m%d"])
def test_dates_order_unsorted_rows(rng, spelling):
    frame = walks(rng).drop([50, 51, 200]).sample(frac=1, random_state=1, ignore_index=True)
    post = run(frame.assign(date=frame.date.dt.strftime(spelling)) if spelling else frame)
    assert [post.summary()[key] for key in ("time", "lags", "rows")] == ["date", 1, 294]
    found = post.lagged.query("probability > 0.9 and source != target")
    assert found[["source", "target", "lag"]].values.tolist() == [["a", "b", 1]]


def test_random_walks_are_seldom_linked(rng):
    frames = [walks(rng) for _ in range(8)]
    posts = list(map(run, frames))
    assert sum(len(claimed(post)) for post in posts) <= 1
    false = "probability > 0.9 and source != target and source + target != 'ab'"
    assert sum(len(post.lagged.query(false)) for post in posts) <= 1
    assert sum(len(claimed(run(frame, ignore="date"))) for frame in frames[:2]) > 4


def test_the_evidence_chooses_the_lags_of_several_series(rng):
    values = rng.normal(size=(3, 150, 3))
    values[:, 2:, 1] += np.abs(values[:, :-2, 0]) * 1.5
    values[..., 2] = lfilter([1], [1, -0.5], values[..., 2])
    frame = pd.DataFrame(values.reshape(-1, 3), columns=list("abc"))
    post = run(frame.assign(tank=np.repeat(list("pqr"), 150), t=np.tile(range(150), 3)))
    assert (post.summary()["cluster"], post.summary()["lags"]) == ("tank", 2)
    found = post.lagged.query("probability > 0.9")[["source", "target", "lag"]]
    assert sorted(found.values.tolist()) == [["a", "b", 2], ["c", "c", 1]]


def test_a_shared_trend_and_season_make_no_links(rng):
    year, quarter = np.divmod(np.arange(160), 4)
    shared = year / 8 + 2 * (quarter == 2)
    frame = pd.DataFrame(shared[:, None] + rng.normal(size=(160, 3)), columns=list("abc"))
    post = run(frame.assign(quarter=quarter + 1, year=year + 1980))
    assert post.summary()["time"] == "year, quarter" and not claimed(post)
    assert post.lagged.probability.max() < 0.9


def test_a_steep_trend_is_not_left_to_the_past_of_others(rng):
    day = np.arange(300)[:, None]
    shared = (day / 120) ** 2 + np.sin(day / 25)
    tables = shared * [1, 2, 3, 4] + rng.normal(size=(6, 300, 4))
    posts = [run(pd.DataFrame(own, columns=list("abcd")).assign(day=day)) for own in tables]
    assert sum(len(claimed(post)) + (post.lagged.probability > 0.9).sum() for post in posts) <= 2


def test_sampled_edges_match_the_sum_over_all_lagged_parents(rng):
    values = lfilter([1], [1, -0.3], rng.normal(size=(40, 3)) @ np.triu(np.ones((3, 3))), axis=0)
    frame = pd.DataFrame(values).assign(step=range(40))
    post = om.sample(
        frame,
        time="step",
        lags=1,
        max_parents=5,
        prune=0,
        seed=1,
        quiet=True,
        directions="structure",
    )
    model, weights = unrolled(post.model), [{}, {}, {}]
    for child, own in enumerate(weights):
        for size in range(6):
            for parents in combinations(sorted(set(range(6)) - {child}), size):
                own[parents] = np.exp(
                    model.log_weight(np.array([child]), pack_parents([parents]))[0]
                )

    def total(child, now, holding=()):
        fits = (
            s for s in weights[child] if s[: len(now)] == now and min(s[len(now) :], default=3) > 2
        )
        return sum(weights[child][s] for s in fits if set(holding) <= set(s))

    sets = [{s: np.log(total(c, s)) for s in weights[c] if max(s, default=0) < 3} for c in range(3)]
    dags = naive.dag_posterior(FamilyTable.from_sets(sets), "order")
    for source, child, _, probability, mcse in post.lagged.itertuples(index=False):
        given = (
            p * total(child, g[child], [3 + source]) / total(child, g[child])
            for g, p in dags.items()
        )
        assert probability == pytest.approx(sum(given), abs=4.5 * mcse + 1e-6)
    assert 0.05 < post.lagged.probability.median() < 0.95


@pytest.mark.parametrize("method", ["order", "structure"])
def test_a_dynamic_run_is_stored_resumed_and_predicts_the_next_step(rng, tmp_path, method):
    frame, options = walks(rng), {"method": method, "seed": 1, "out": tmp_path, "quiet": True}
    post = om.sample(frame, **options)
    assert json.loads((tmp_path / "summary.json").read_text())["time"] == "date"
    assert list(pd.read_csv(tmp_path / "lagged.csv")) == list(post.lagged)
    loaded = om.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.lagged, post.lagged)
    pd.testing.assert_frame_equal(om.sample(frame, resume=True, **options).lagged, post.lagged)
    following = frame[-1:].reset_index(drop=True).reindex([0, 1])
    forecast = loaded.predict(following, "b").iloc[1]
    assert forecast["mean"] == pytest.approx(frame.a.iloc[-1], abs=1)
    assert forecast.sd < 1.5


def test_every_export_has_the_lagged_edges(rng, tmp_path):
    post = run(walks(rng))
    om.write_graphml(post, tmp_path / "g.graphml")
    for graph in post.to_networkx(), nx.read_graphml(tmp_path / "g.graphml"):
        assert graph.nodes["a[t-1]"] == {"variable": "a", "lag": 1}
        assert graph.edges["a[t-1]", "b"]["probability"] > 0.99
    assert "a[t-1] → b" in repr(post.consensus(fdr=0.01))
    assert '"a[t-1]" -> "b"' in om.to_dagitty(post) and "a[t-1]" in om.to_dot(post.consensus())
    assert not post.consensus(0.9).to_networkx().has_edge("d[t-1]", "b")
    network = post.fit()
    assert ("a[t-1]", "b") in network.edges and om.to_networkx(network).has_edge("a[t-1]", "b")
    assert network.parameters("b").loc["a[t-1]", "mean"] == pytest.approx(1, abs=0.05)


def test_a_missing_cell_is_drawn_once_and_its_future_informs_it(rng, monkeypatch):
    a, b = rng.normal(size=(2, 300))
    frame = pd.DataFrame({"a": a, "b": np.roll(a, 2) + 0.2 * b, "t": range(300)})
    is_gap, studies, start = rng.random(300) < 0.15, [], Imputation.__init__
    monkeypatch.setattr(Imputation, "__init__", lambda *own: studies.append(start(*own)))
    post = run(frame.assign(a=frame.a.mask(is_gap)).sample(frac=1, random_state=1))
    post.predict(frame[-1:], "b")
    assert len(studies) == 1 and len(post.completions) > 1
    for table in post.completions:
        cells = table.to_frame().sort_values("t")
        assert cells["a[t-1]"][1:].tolist() == cells.a[:-1].tolist()
        assert cells["a[t-2]"][2:].tolist() == cells.a[:-2].tolist()
        assert np.corrcoef(cells.a[is_gap[2:]], a[2:][is_gap[2:]])[0, 1] > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_every_method_serves_a_panel_with_gaps(rng, tmp_path, method):
    values = rng.normal(size=(20, 15, 3)) + 2 * rng.normal(size=(20, 1, 3))
    values[:, 1:, 1] += values[:, :-1, 0]
    values[..., 2] += values[..., 1]
    frame = pd.DataFrame(values.reshape(-1, 3), columns=list("abc")).mask(
        rng.random((300, 3)) < 0.03
    )
    frame["subject"], frame["wave"] = np.indices((20, 15)).reshape(2, -1)
    om.sample(frame, method=method, seed=1, tolerance=0.05, quiet=True, out=tmp_path, report=False)
    post = om.load(tmp_path)
    assert claimed(post) == {"bc"}
    assert post.lagged.query("probability > 0.9").iloc[:, :3].values.tolist() == [["a", "b", 1]]


def test_a_time_that_nothing_follows_changes_nothing(rng):
    frame = pd.DataFrame(rng.normal(size=(200, 3)) @ np.triu(np.ones((3, 3))), columns=list("abc"))
    dated = run(frame.assign(date=pd.date_range("2020-01-01", periods=200)))
    pd.testing.assert_frame_equal(dated.edges, run(frame).edges)
    assert dated.lagged.empty and not run(frame.sort_values("b", ignore_index=True)).warnings
    survival = run(frame.assign(time=np.exp(frame.a + frame.c / 3 + 6).round()))
    assert survival.summary()["time"] is None and "time" in survival.edges


def test_rows_that_follow_their_neighbours_get_a_warning(rng):
    with pytest.warns(om.RunWarning, match="follow their neighbours in 'a', 'b'"):
        run(walks(rng).drop(columns="date"))


def test_a_textbook_score_keeps_its_values(rng):
    frame = walks(rng)
    plain = run(frame.drop(columns="date"), score="bge")
    pd.testing.assert_frame_equal(run(frame, score="bge").edges, plain.edges)


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ({"site_id": np.arange(400) % 9}, {}, "'patient_id', 'site_id' all look like ids.*cluster"),
        ({"day": np.arange(400) % 3}, {"time": "day"}, "same 'day' within one 'patient_id'"),
        ({}, {"lags": 2}, "needs a column that orders"),
        ({}, {"cluster": "patient_id", "score": "bge", "ignore": "e"}, "to be independent"),
        ({}, {"cluster": "patient"}, "Did you mean 'patient_id'"),
    ],
)
def test_what_cannot_be_told_is_asked(rng, more, options, message):
    with pytest.raises(om.InputError, match=message):
        run(patients(rng).assign(**more), **options)


def two_groups(rng, rows=800):
    """Only the effect of a on b differs. The noise and the level of d differ too."""
    is_second, (a, b, c, d) = rng.random(rows) < 0.4, rng.normal(size=(4, rows))
    b += np.where(is_second, -0.6, 0.6) * a
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "d": c + (1 + is_second) * d + is_second})
    return frame.assign(sex=np.where(is_second, "m", "f"))


def test_a_difference_between_groups_is_found_and_a_random_split_has_none(rng):
    frame, options = two_groups(rng), {"method": "exact", "root": ["a", "c"], "quiet": True}
    first, second = om.difference(frame, by="sex", **options).table().iloc[:2].values.tolist()
    assert first[:2] == ["a", "b"] and first[2] > 0.99 and second[2] < 0.5
    assert first[4:] == pytest.approx(np.array([0.6, -0.6]) / frame.b.std(), abs=0.1)
    split = om.difference(frame.assign(half=rng.integers(2, size=800)), by="half", **options)
    assert split.table().probability.max() < 0.5


def test_the_difference_command_writes_its_table(rng, tmp_path):
    two_groups(rng).to_csv(tmp_path / "t.csv", index=False)
    arguments = [tmp_path / "t.csv", "--by", "sex", "--seed", 1, "--out", tmp_path / "d"]
    result = CliRunner().invoke(main, ["difference", *map(str, arguments)])
    assert result.exit_code == 0 and "size in f" in result.stdout
    assert set(pd.read_csv(tmp_path / "d" / "difference.csv").iloc[0, :2]) == {"a", "b"}


def test_random_walks_do_not_fit_one_another_by_their_curves(rng):
    walks = rng.normal(size=(25, 200, 4)).cumsum(axis=1)
    frames = [pd.DataFrame(own, columns=[*"abcd"]).assign(t=range(200)) for own in walks]
    assert sum(len(claimed(run(frame, time="t"))) for frame in frames) <= 1


def trending_quarters(quarters=160):
    """Both rise far more than they wander, and a step of y follows that of x."""
    x, y, z = np.random.default_rng(0).normal(size=(3, quarters))
    steps = {"x": 12 + x, "y": 12 + 0.8 * x + 0.6 * y, "z": 12 + z}
    year, quarter = np.divmod(np.arange(quarters), 4)
    return pd.DataFrame(steps).cumsum().assign(year=1980 + year, quarter=1 + quarter)


def test_steep_trends_do_not_drown_the_links_between_steps():
    links = om.exact(trending_quarters(), quiet=True).links
    assert links.loc["x", "y"] > 0.99 and links["z"].max() < 0.5


def test_the_quarter_after_a_skipped_one_has_no_past():
    whole, skipped = (
        om.exact(own, quiet=True, lags=1).dataset.rows
        for own in (trending_quarters(), trending_quarters().drop(50))
    )
    assert (whole, skipped) == (159, 157)

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import ordermcmc as om
from ordermcmc.data import read_dataset
from ordermcmc.data.resampling import subsample, with_decoys
from ordermcmc.options import ReadOptions
from ordermcmc.queries.sizes.links import sized_links
from tests.small_runs import chain_table, command

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")
CHEAP = {"resamples": 0, "decoys": 0, "method": "exact", "seed": 1}


def noise(columns, rows, seed=0):
    return np.random.default_rng(seed).normal(size=(columns, rows))


def visits():
    patient = np.repeat(range(20), 6)
    x, y = 3 * noise(2, 20)[:, patient] + noise(2, 120, seed=1)
    return pd.DataFrame({"patient_id": patient, "x": x, "y": y})


def river():
    rain, flow = noise(2, 200)
    flow[1:] += rain[:-1]
    return pd.DataFrame({"date": pd.date_range("2024", periods=200), "rain": rain, "flow": flow})


def test_a_link_that_rests_on_one_row_is_unstable():
    a, b, c, d = noise(4, 100)
    c[0] = d[0] = 12
    table = pd.DataFrame({"a": a, "b": a + b, "c": c, "d": d})
    found = om.check(table, score="bge", method="exact", seed=1, decoys=0, resamples=50)
    links = {"".join(sorted(row[1:3])): row for row in found.stability.itertuples()}
    assert links["ab"].stability == 1 and links["ab"].lowest > 0.99
    assert links["cd"].probability > 0.99 and links["cd"].lowest < 0.5
    assert links["cd"].stability == pytest.approx(0.632, abs=3 * (0.632 * 0.368 / 50) ** 0.5)


def test_decoys_expose_a_score_that_makes_false_links():
    options = CHEAP | {"decoys": 4, "prior": "uniform", "max_parents": 2}
    assert om.check(chain_table(rows=300), **options).decoys.probability.max() < 0.5
    overfitted = om.check(chain_table(rows=300), score="loglik", **options)
    assert overfitted.decoys.expected_links.mean() > 0.5
    assert "LOOK  Decoys" in str(overfitted)


def test_clusters_are_resampled_and_shuffled_whole():
    dataset = read_dataset(visits(), ReadOptions(cluster="patient_id"))
    rows = subsample(dataset, np.random.default_rng(0))
    assert sorted(np.bincount(dataset.subjects[rows], minlength=20)) == [0] * 7 + [6] * 13
    x, _, decoy = (c.values for c in with_decoys(dataset, [0], np.random.default_rng(0)).columns)
    assert sorted(map(sorted, decoy.reshape(20, 6))) == sorted(map(sorted, x.reshape(20, 6)))
    assert not (decoy == x).any()


def test_a_decoy_does_not_share_the_course_that_all_clusters_follow():
    table = visits().assign(
        x=lambda own: own.x + own.index % 6, y=lambda own: own.y + own.index % 6
    )
    assert om.check(table, **CHEAP | {"decoys": 2}).decoys.probability.max() < 0.5


def test_a_link_between_clusters_is_sized_by_their_means():
    table = visits().assign(arm=lambda own: own.patient_id % 2)
    table["y"] += 6 * table.arm
    links = sized_links(om.exact(table, require=[("arm", "y")], allow=[("arm", "y")], seed=1)).links
    means = table.assign(y=ndtri((table.y.rank() - 0.5) / len(table))).groupby("patient_id").mean()
    assert links[0].sign * links[0].size == pytest.approx(means.arm.corr(means.y), abs=1e-6)


def test_a_series_is_resampled_in_blocks_and_a_decoy_keeps_its_past():
    found = om.check(river(), **CHEAP | {"resamples": 2, "decoys": 2})
    assert found.stability.iloc[0, :3].tolist() == ["rain", "flow", 1]
    assert found.stability.stability[0] == 1 and found.decoys.probability.max() < 0.5
    dataset, rng = found.posterior.dataset, np.random.default_rng(0)
    assert (np.diff(subsample(dataset, rng)) > 1).sum() < 8
    columns = {c.name: c.values for c in with_decoys(dataset, [0], rng).all_columns}
    assert (columns["rain (shuffled)"][:-1] != columns["rain (shuffled)[t-1]"][1:]).sum() == 1


def test_residuals_find_the_curve_that_a_line_misses():
    x, e = noise(2, 600)
    table = pd.DataFrame({"x": x, "y": x + x**2 + e / 2})
    line, curve = (
        om.check(table, root="x", score=score, **CHEAP).residuals.set_index("variable")
        for score in ("bge", "mixed")
    )
    assert "mean changes with x" in line.fault["y"] and not line.fault["x"]
    assert not curve.fault.any() and curve.explained["y"] > 0.85 > line.explained["y"]
    assert curve.coverage.tolist() == pytest.approx([0.9, 0.9], abs=0.04)


def test_a_certain_but_tiny_link_is_negligible():
    a, b, c = noise(3, 20_000)
    table = pd.DataFrame({"a": a, "b": b + 0.05 * a, "c": c - a})
    found = om.check(table, score="bge", root="a", **CHEAP)
    assert found.negligible[["source", "target"]].values.tolist() == [["a", "b"]]
    sizes = {link.target: link.sign * link.size for link in sized_links(found.posterior).links[:2]}
    assert sizes == pytest.approx({1: 0.05, 2: -(0.5**0.5)}, abs=0.02)


def test_curves_products_and_spreads_have_a_size_but_no_sign():
    a, b, *e = noise(5, 2000)
    table = pd.DataFrame(
        {"a": a, "b": b, "u": a**2 + e[0], "p": a * b + e[1], "s": np.exp(b) * e[2]}
    )
    edges = [("a", "u"), ("a", "p"), ("b", "p"), ("b", "s")]
    links = sized_links(om.exact(table, score="bge", require=edges, allow=edges)).links
    assert len(links) == 4 and all(link.size > 0.3 and not link.sign for link in links)


@pytest.mark.parametrize("is_measured", [False, True])
def test_signs_of_a_hidden_cause(is_measured):
    factor, shared, a, d, *e = noise(10, 3000)
    items = pd.DataFrame({f"q{n}": factor + e[n] for n in range(4)})
    table = items.assign(a=a, b=a + shared + e[4], c=d + shared + e[5], d=d)
    if is_measured:
        table = table.assign(factor=factor, shared=shared)
    found = dict(om.check(table, score="bge", **CHEAP).hidden_causes.values)
    wanted = {("q0", "q1", "q2", "q3"): "one factor", ("b", "c"): "two colliders"}
    assert found == ({} if is_measured else wanted)


def test_gaps_labels_and_a_rare_level():
    table = om.examples.cohort(rows=150, seed=1).assign(site=["far"] + ["near"] * 149)
    table.loc[::9, "dose"] = np.nan
    found = om.check(table, outcome="cost", **CHEAP | {"resamples": 3, "decoys": 2})
    assert found.stability.set_index(["source", "target"]).stability["sex", "cost"] == 1
    assert np.isfinite(found.residuals.coverage).all()


def test_the_command_checks_a_table_or_a_run(tmp_path):
    chain_table(rows=400).to_csv(table := tmp_path / "table.csv", index=False)
    small = ["--resamples", 2, "--decoys", 2]
    result = command("check", table, "--seed", 1, "--out", tmp_path / "out", *small)
    assert result.exit_code == 0 and "3 of 3 probable links stayed probable" in result.stdout
    assert len(pd.read_csv(tmp_path / "out/decoys.csv")) == 2
    assert "3 of 3 probable links" in (tmp_path / "out/check.html").read_text("utf-8")
    command("run", table, "--seed", 1, "--no-report", "--out", tmp_path / "run")
    assert command("check", tmp_path / "run", *small).stdout in result.stdout
    refused = command("check", tmp_path / "run", "--ess", 2)
    assert refused.exit_code == 2 and "Leave out --ess" in refused.stderr


def test_a_finished_run_takes_jobs_and_a_time_limit_for_its_further_runs(monkeypatch):
    module, used = import_module("ordermcmc.api.check"), []
    infer = module.infer

    def spy(model, options, workers, **rest):
        used.append((workers.jobs, options.sampling.max_time))
        return infer(model, options, workers=workers, **rest)

    monkeypatch.setattr(module, "infer", spy)
    post = om.exact(chain_table(), seed=1, jobs=2)
    checked = om.check(post, resamples=1, decoys=1, jobs=1, max_time=77)
    assert used == [(1, 77)] * 2
    assert checked.posterior is post
    with pytest.raises(om.InputError, match="`jobs`"):
        om.check(post, jobs=0)

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.options.spelling import extended
from ordermcmc.views.report import commands, drawings, tables
from ordermcmc.views.report.methods import paragraph
from tests.small_runs import ODD_NAMES, chain_table, enumerated, sampled

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")


def report_of(post, folder):
    post.write_report(folder / "page.html")
    return (folder / "page.html").read_text("utf-8")


def section(page, name):
    inside = re.search(rf'<section id="{name}".*?</section>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inside)).split())


def results(page):
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])


@pytest.mark.parametrize(
    ("options", "verdict", "method"),
    [
        ({}, "The run converged.", "Gibbs relocation of single variables"),
        ({"method": "exact"}, "The answer is exact.", "Koivisto"),
        ({"method": "exact", "weighting": "dag"}, "The answer is exact.", "Tian and He"),
        ({"method": "enumerate"}, "The answer is exact.", "enumerating"),
        ({"method": "hillclimb", "restarts": 3}, "These probabilities are biased.", "biased"),
        ({"method": "structure", "tolerance": 0.05}, "The run converged.", "Madigan"),
        ({"tolerance": 1e-9, "max_time": 1e-6}, "Not converged", "did not converge"),
    ],
)
def test_each_method_has_its_verdict_and_paragraph(options, verdict, method, tmp_path):
    post = om.sample(chain_table(), seed=1, **options)
    page = report_of(post, tmp_path)
    assert section(page, "verdict").startswith(verdict)
    assert method in section(page, "methods")
    assert post.account.command in section(page, "repeat")
    assert not re.search(r"\b(nan|None|1000000)\b", page)
    assert "resume=True" not in section(page, "verdict")  # No chains were saved.


def test_an_unconverged_run_names_its_folder_even_after_a_move(tmp_path):
    options = {"seed": 1, "tolerance": 1e-9, "max_time": 1e-6}
    post = om.sample(chain_table(), out=tmp_path / "run", **options)
    ending = f"out={str(tmp_path / 'run')!r}, resume=True"
    assert ending in str(post)
    assert ending in section((tmp_path / "run/report.html").read_text("utf-8"), "verdict")
    moved = om.load((tmp_path / "run").rename(tmp_path / "moved"))
    assert f"out={str(tmp_path / 'moved')!r}" in section(report_of(moved, tmp_path), "verdict")


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("ordermcmc run a --max-time 2.5 --seed 1", "ordermcmc run a --seed 1 --max-time 25"),
        ("om.sample(data, max_time=1e-06, seed=1)", "om.sample(data, seed=1, max_time=25)"),
    ],
)
def test_a_longer_limit_replaces_the_one_that_was_typed(command, wanted):
    assert extended(command, {"max_time": 25}) == wanted


def test_a_run_folder_holds_the_page_that_the_loaded_run_writes(tmp_path):
    sampled().save(tmp_path / "first")
    om.load(tmp_path / "first").save(tmp_path / "again")
    first, again = (
        (tmp_path / own / "report.html").read_text("utf-8") for own in ("first", "again")
    )
    assert first == again and results(first)["effects"]


def test_scores_from_a_file(tmp_path):
    enumerated().to_jkl(tmp_path / "scores.jkl")
    page = report_of(om.exact(tmp_path / "scores.jkl", seed=1), tmp_path)
    assert "file of local scores for 4 variables" in section(page, "data")
    assert "BDeu" not in page


@pytest.mark.parametrize(
    ("missing", "words"), [("impute", "missing at random"), ("drop", "77 rows (of 80 read)")]
)
def test_missing_cells_are_accounted_for(missing, words, tmp_path):
    table = chain_table()
    table.loc[:2, "b"] = None
    post = om.sample(table, missing=missing, score="bdeu", ess=1, tolerance=0.05, seed=1)
    page = report_of(post, tmp_path)
    assert ("no proven bound" in page) == (missing == "impute")
    if missing == "impute":
        assert "moved at most" not in page + str(post)
        assert post.summary()["pruned_mass"] is None
    assert words in section(page, "methods")
    assert "b categorical no · yes 3" in section(page, "data")


def test_what_was_read_and_known_is_stated(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 4)), columns=["x", "y", "z", "age"])
    table = table.assign(same=1, n=2, set=["x"] * 5 + [""] * 55)
    reading = {"covariate": "age", "weights": "n", "interventions": "set"}
    post = om.exact(
        table, **reading, transform="rank-normal", forbid=[("x", "y")], prior="edge:0.5"
    )
    page = report_of(post, tmp_path)
    for words in ("same set aside", "adjusted for age", "total of 120", "In 5 rows", "their ranks"):
        assert words in section(page, "data")
    assert f"{table.x.min():.6g} to {table.x.max():.6g}" in section(page, "data")
    assert "intervention: x 5" in str(post) and "total of 120" in str(post)
    for words in ("flexible score", "forbidden edges: x → y", "by 0.5 for each edge"):
        assert words in section(page, "assumptions")


def test_the_summary_draws_the_arrows_that_the_network_does():
    post = om.exact(om.examples.asia(rows=2000, seed=1), seed=1)
    arrows = set(re.findall(r"(\w+) +-> +(\w+)", str(post)))
    assert arrows and arrows == set(post.consensus(0.1).directed)


def test_the_table_holds_the_posterior(tmp_path):
    post = sampled()
    found = results(report_of(post, tmp_path))
    for feature in found["features"]:
        assert len(feature["rows"]) == len(post.table(feature["name"]))
        probability, mcse = post.feature(feature["name"])
        for source, target, *numbers in feature["rows"]:
            wanted = [probability[source, target], mcse[source, target]]
            assert numbers[:2] == pytest.approx(wanted, abs=1e-4)


def test_a_long_table_keeps_the_likeliest_and_says_where_it_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 5)
    edges = results(report_of(sampled(), tmp_path))["features"][1]
    wanted = sampled().table()["probability"].head(5).round(6).tolist()
    assert [row[2] for row in edges["rows"]] == wanted
    assert (edges["pairs"], edges["cut"]) == (12, wanted[-1])


def test_the_notebook_summary_keeps_names_as_text():
    summary = om.exact(chain_table(ODD_NAMES), max_parents=1, seed=1)._repr_html_()
    assert "The answer is exact." in summary and summary.count('class="node"') == len(ODD_NAMES)
    assert "&lt;script&gt;" in summary and "<script" not in summary and "\x1b" not in summary


def test_the_verdict_and_the_command_name_one_time_limit(tmp_path):
    options = {"seed": 1, "tolerance": 1e-4, "out": tmp_path}
    om.sample(chain_table(), max_time=1e-6, **options)
    post = om.sample(chain_table(), max_time=2e-6, resume=True, **options)
    page = (tmp_path / "report.html").read_text("utf-8")
    [limit] = re.findall(r"max_time=([\d.e-]+)", section(page, "verdict"))
    assert f"`max_time={limit}`" in post.verdict and float(limit) >= 1


def test_the_methods_name_outliers_knowledge_and_parent_sets_left_out():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 1)) + rng.normal(size=(300, 4)), columns=[*"abcd"])
    table.loc[7, "b"] = 900
    post = om.exact(table, tiers=[["a", "b"], ["c"]], forbid=[("a", "d")], outcome="d", seed=1)
    said = paragraph(post)
    assert "treated as missing: 900 in 'b'" in said and "left out" not in said
    for words in ("(a, b) before (c)", "forbidden edges: a → d", "without children: d"):
        assert words in said
    diagnostics = post.diagnostics | {"mass_beyond_candidates": 0.37}
    screened = replace(
        post,
        estimates=replace(post.estimates, diagnostics=diagnostics),
        account=replace(post.account, families={"most_candidates": 16}),
    )
    assert re.search(r"16 likeliest parents were left out\..* at most 0\.37", paragraph(screened))


def test_the_page_says_why_its_figure_stops(monkeypatch):
    monkeypatch.setattr(drawings, "LINKS_ALWAYS_DRAWN", 0)
    monkeypatch.setattr(drawings, "MOST_LINKS_PER_VARIABLE", 0)
    post = om.exact(chain_table("abcdef", rows=20), seed=1)
    links = (post.table("link")["probability"] >= 0.05).sum()
    note = drawings.floor_note(post, drawings.network_stages(post))
    assert f"stops at 0.25: at 0.05 it would have {links} links" in note


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        (
            'ordermcmc run "a --tiers b" --tiers "x y;z" --seed 1 --tiers \'$q r\' --knowledge k',
            'ordermcmc run "a --tiers b" --seed 1',
        ),
        ("om.sample(data, tiers=[['a'], ['b']], score=...)", "om.sample(data, score=...)"),
    ],
)
def test_a_new_knowledge_file_replaces_the_earlier_tiers(command, wanted):
    assert commands.without_options(command, commands.REPLACED) == wanted


def test_the_new_knowledge_file_keeps_what_the_earlier_one_said():
    known = {"tiers": [["a", "b"], ["c"]], "forbid_within_tier": 1, "require": [["c", "d"]]}
    post = om.exact(chain_table(), knowledge=known | {"edge_odds": [["a", "d", 2]]}, seed=1)
    editor = commands.tier_editor(post)
    assert [(own["members"], own["isClosed"]) for own in editor["tiers"]] == [
        ([0, 1], True),
        ([2], False),
    ]
    assert editor["entries"] == {"require": (("c", "d"),), "edge_odds": (("a", "d", 2.0),)}
    assert editor["command"].count("knowledge=") == 1

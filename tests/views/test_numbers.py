"""Each number that the browser shows, against the run's own files."""

import json
import re
import shlex
from functools import cache

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from tests.small_runs import command
from tests.views.pages import LINKS, cells, opened

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")

THRESHOLDS = (0.9, 0.5, 0.3, 0.06)
THIRD_PLACE, SECOND_PLACE = 5.1e-4, 5.1e-3


def categorical(rng):
    return om.examples.asia(rows=400, seed=1), {}


def cohort(rng):
    age, weight, noise = rng.normal(size=(3, 300))
    arm = rng.random(300) < 0.5
    time, end = rng.exponential(np.exp(arm - 0.7 * age)), rng.exponential(3, 300)
    table = {"age": age, "weight": weight + 0.5 * age, "pulse": noise + 0.2 * weight}
    table |= {"arm": np.where(arm, "drug", "control"), "time": np.minimum(time, end)}
    options = {"survival": ("time", "died"), "treatment": "arm", "root": ("arm", "age")}
    return pd.DataFrame(table).assign(died=1 * (time < end)), options


def panel(rng):
    rain, flow, silt = rng.normal(size=(3, 20, 10))
    for day in range(1, 10):
        flow[:, day] += 0.6 * flow[:, day - 1] - rain[:, day - 1]
        silt[:, day] += 0.5 * silt[:, day - 1] + 0.4 * flow[:, day] + 0.15 * rain[:, day - 1]
    site, day = np.indices(rain.shape).reshape(2, -1)
    table = pd.DataFrame({"rain": rain.ravel(), "flow": flow.ravel(), "silt": silt.ravel()})
    table.loc[[0, 10, 15, 27], "silt"] = np.nan
    return table.assign(site=site, day=day), {"cluster": "site", "time": "day", "lags": 1}


def survey(rng):
    """Three unmeasured traits of four items each."""
    items = rng.normal(size=(400, 3)).repeat(4, axis=1) + rng.normal(size=(400, 12))
    table = pd.DataFrame(items, columns=[f"{trait}{n}" for trait in "abc" for n in range(4)])
    return table.assign(a0=-table.a0), {"max_parents": 3, "score": "bge"}


def traits(rng):
    """The same survey under the default model, which finds its traits."""
    return survey(rng)[0], {}


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    @cache
    def made(kind):
        table, options = kind(np.random.default_rng(0))
        place = tmp_path_factory.mktemp(kind.__name__)
        table.to_csv(place / "my table.csv", index=False)
        om.sample(place / "my table.csv", out=place / "run", seed=1, tolerance=0.03, **options)
        return place / "run"

    return made


@pytest.fixture
def run(request, folder_of):
    return folder_of(request.param)


@pytest.fixture
def page(browser, run):
    with opened(browser, (run / "report.html").as_uri()) as page:
        yield page


def on(*kinds):
    return pytest.mark.parametrize("run", kinds, indirect=True)


on_all = on(categorical, cohort, panel, survey)


def by_pair(run, name, column="probability"):
    """A file's column. The past of a variable is named as on the page."""
    if not (run / name).exists():
        return {}
    table = pd.read_csv(run / name)
    if "lag" in table:
        table["source"] += [f"[t-{lag}]" * bool(lag) for lag in table.lag]
    return table.set_index(["source", "target"])[column].to_dict()


def link_chances(run):
    return by_pair(run, "links.csv", "strength") | by_pair(run, "lagged.csv")


def ends(text):
    return tuple(re.split(" (?:→|—|to|and) ", text))


def numbers(text):
    return [float(own) for own in re.findall(r"[+-]?\d[\d.]*\d|\b\d\b", text)]


def check(shown, chances, threshold, *, is_symmetric):
    """These are all the pairs above the threshold, each with its own probability."""
    key = frozenset if is_symmetric else tuple
    wanted = {key(pair): chance for pair, chance in chances.items() if chance >= threshold}
    found = {key(ends(pair)): float(chance) for pair, chance, *_ in shown}
    assert len(found) == len(shown) and found == pytest.approx(wanted, abs=THIRD_PLACE)


def whole_table(page):
    while page.locator("#more").is_visible():
        page.locator("#more").dispatch_event("click")
    return cells(page, "#pairs")


@on_all
def test_the_figure_and_every_table_follow_the_threshold(page, run):
    chances, counts = link_chances(run), []
    sizes, signs = (by_pair(run, "size.csv", own) for own in ("size", "sign"))
    for threshold in THRESHOLDS:
        page.locator("#threshold").fill(str(threshold))
        page.locator("[data-feature=link]").dispatch_event("click")
        check(rows := whole_table(page), chances, threshold, is_symmetric=True)
        titles = page.locator(f"{LINKS} title").all_text_contents()
        check([own.split(": ") for own in titles], chances, threshold, is_symmetric=True)
        assert {own[0] for own in rows if "→" in own[0]} == {
            own.split(":")[0] for own in titles if "→" in own
        }
        count, *_, false = numbers(page.locator("#tally").text_content())
        assert count == len(rows)
        assert false == pytest.approx(sum(1 - float(own[1]) for own in rows), abs=0.06)
        counts.append(count)
        for pair, _, size, _ in rows:
            known = next((own for own in (ends(pair), ends(pair)[::-1]) if own in sizes), None)
            assert bool(size) == bool(known)
            if known:
                assert float(size) == pytest.approx(sizes[known] * (signs[known] or 1), abs=0.01)
        for name in ("edge", "markov", "path"):
            page.locator(f"[data-feature={name}]").dispatch_event("click")
            rows, errors = whole_table(page), by_pair(run, f"{name}.csv", "mcse")
            check(rows, by_pair(run, f"{name}.csv"), threshold, is_symmetric=name == "markov")
            wanted = [errors[ends(own[0])] for own in rows]
            assert [float(own[3]) for own in rows] == pytest.approx(wanted, abs=5.1e-5)
    assert counts[0] < counts[-1]


@on_all
def test_a_variable_shows_each_link_with_its_two_directions_and_its_paths(page, run):
    edge, path = by_pair(run, "edge.csv") | by_pair(run, "lagged.csv"), by_pair(run, "path.csv")
    variables = list(json.loads((run / "summary.json").read_text())["columns"])
    for threshold, name in zip(THRESHOLDS * 3, variables * 2, strict=False):
        page.locator("#threshold").fill(str(threshold))
        page.locator("#variable").select_option(label=name)
        own = {k: p for k, p in link_chances(run).items() if {name, f"{name}[t-1]"} & set(k)}
        check(rows := cells(page, "#picked .links"), own, threshold, is_symmetric=True)
        for pair, _, forward, backward, _ in rows:
            assert float(forward) == pytest.approx(edge[ends(pair)], abs=THIRD_PLACE)
            if "[t-1]" not in pair:
                assert float(backward) == pytest.approx(edge[ends(pair)[::-1]], abs=THIRD_PLACE)
        both = {v: [path[v, name], path[name, v]] for v in variables if v != name}
        shown = {v: list(map(float, rest)) for v, *rest in cells(page, "#picked .paths")}
        assert shown == {
            v: pytest.approx(own, abs=THIRD_PLACE)
            for v, own in both.items()
            if max(own) >= threshold
        }


@on(categorical, cohort)
def test_every_effect_is_the_files_and_has_advice(page, run):
    table = pd.read_csv(run / "effect.csv")
    table = table[table.identified | (table.target == "time")]
    shown = cells(page, "#effects")
    assert len(shown) == len(table) > 0
    for (said, *figures), row in zip(shown, table.itertuples(), strict=True):
        assert said.startswith(f"{row.source} from") and row.target in said
        mean, lower, upper, chance = numbers(" ".join(figures))
        digit = max(abs(row.lower), abs(row.upper)) / 200
        assert [mean, lower, upper] == pytest.approx([row.mean, row.lower, row.upper], abs=digit)
        assert chance == pytest.approx(row.probability, abs=SECOND_PLACE)
        assert re.search("[Aa]djust" if row.identified else "Not identified: say whether", said)
    row, (_, mean, interval, _) = next(
        own for own in zip(table.itertuples(), shown, strict=True) if own[0].identified
    )
    page.locator("#variable").select_option(label=row.source)
    page.locator("#partner").select_option(label=row.target)
    assert f"by {mean} (95% interval {interval})" in page.locator("#picked").text_content()


@on(cohort)
def test_a_treatment_has_one_effect_on_the_page_and_its_survival_curves(page, run):
    [(_, mean, interval, _)] = [own for own in cells(page, "#effects") if own[0].startswith("arm")]
    told = page.locator("#findings li").first.text_content()
    assert f"by {mean} (95% interval {interval})" in told
    curves = om.load(run).survival_curves("arm", "time")
    bottom, *_, top = (float(own.get_attribute("y")) - 4 for own in page.locator(".tick").all())
    labels = page.locator("#survival .legend text").all_text_contents()
    assert labels == ["arm = control", "arm = drug"]
    for label, line in zip(labels, page.locator("#survival polyline").all(), strict=True):
        heights = np.array(numbers(line.get_attribute("points"))[1::2])
        wanted = curves["mean"][curves.value == label.removeprefix("arm = ")]
        assert (heights - bottom) / (top - bottom) == pytest.approx(wanted.to_numpy())


@on(categorical)
def test_the_command_for_a_pairs_effect_runs(page, run, monkeypatch):
    page.locator("#variable").select_option(label="smoke")
    page.locator("#partner").select_option(label="dysp")
    monkeypatch.chdir(run)
    first, second = page.locator("#picked .shell").text_content().splitlines()
    assert second == "ordermcmc effect . dysp smoke"
    call = page.locator("#picked .python").text_content().splitlines()[0]
    wanted = repr(eval(call, {"post": om.load(run)}))
    assert wanted.startswith("Effect of smoke") and wanted in command(*first.split()[1:]).stdout


@on(panel)
def test_a_panel_has_its_past_beside_its_present_and_its_links_between_subjects(page, run):
    assert page.locator(".heading:visible").all_text_contents() == ["1 step earlier", "Now"]
    nodes = page.locator(".node:visible text").all()
    lefts = {own.text_content(): own.bounding_box()["x"] for own in nodes}
    assert {"flow[t-1]", "rain[t-1]"} <= set(lefts)
    is_past = ["[t-1]" in name for name in sorted(lefts, key=lefts.get)]
    assert is_past == sorted(is_past, reverse=True)
    page.locator("#pairs button", has_text="rain[t-1] → flow").click()
    assert page.locator("#picked h3").text_content() == "rain and flow"
    shown, wanted = cells(page, "#between"), om.load(run).between()
    assert [ends(own[0]) for own in shown] == list(zip(wanted.source, wanted.target, strict=True))
    figures = np.array([own[1:] for own in shown], float)
    assert figures == pytest.approx(wanted.iloc[:, 2:].to_numpy(), abs=SECOND_PLACE)


@on(panel)
def test_the_counts_of_missing_cells_agree(page, run):
    read = json.loads((run / "summary.json").read_text())["missing_cells"]["silt"]
    assert read == 4 and {own[0]: own[3:] for own in cells(page, "#data")}["silt"] == ["4", "2"]
    for section in ("#data", "#methods"):
        assert "Missing cells (2 in use, of 4 read)" in page.locator(section).text_content()


@on(survey)
def test_a_survey_shows_the_groups_and_centrality_that_python_gives(page, run):
    post = om.load(run)
    named = [own.split(": ")[1].split(", ") for own in page.locator("#groups li").all_inner_texts()]
    assert named == post.groups() and [{v[0] for v in own} for own in named] == [*map(set, "abc")]
    shown = {name: numbers(" ".join(rest)) for name, *rest in cells(page, "#centrality")}
    for name, row in post.centrality().iterrows():
        assert shown[name][:3] == pytest.approx(row.iloc[:3].tolist(), abs=0.051)
        assert shown[name][3:] == pytest.approx(row.iloc[3:].tolist(), abs=SECOND_PLACE)


@on(cohort)
def test_tiers_made_on_the_page_give_a_run_with_the_arrows_that_it_promised(page, run, monkeypatch):
    def move(name, group, button):
        page.locator("#tiers").get_by_role("button", name=name, exact=True).click()
        page.get_by_role("group", name=group).get_by_role("button", name=button).click()

    assert page.locator(".tier").first.locator(".chips button").all_inner_texts() == ["age"]
    assert {*ends(page.locator("#directions .open").text_content())} == {"pulse", "weight"}
    move("pulse", "Tier 2", "New tier before")
    page.reload()
    assert page.locator("#directions .settled").text_content() == "pulse → weight"
    assert "settle 1 of 1 open" in page.locator("#settles").text_content()
    monkeypatch.chdir(run.parent)
    with page.expect_download() as saved:
        page.locator("#take").click()
    saved.value.save_as(run.parent / saved.value.suggested_filename)
    words = shlex.split(page.locator("#rerun").text_content())[1:]
    assert command(*words, "--out", "again", "--no-report").exit_code == 0
    again = om.load("again")
    assert ("pulse", "weight") in again.consensus().directed
    assert again.options.model.treatment == ("arm",)
    move("age", "In no tier", "New last tier")
    assert "age → weight" in page.locator("#directions .against").text_content()


@on_all
def test_a_phone_has_legible_labels_and_paper_has_every_link(page, run):
    page.set_viewport_size({"width": 390, "height": 700})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".node:visible").first.evaluate("node => 13 * node.getScreenCTM().a") > 9.5
    page.locator("#threshold").fill("0.06")
    count = (
        "[pairs.tBodies[0].rows.length, document.querySelectorAll('details:not([open])').length]"
    )
    page.evaluate(f"addEventListener('beforeprint', () => (window.printed = {count}))")
    page.pdf()
    links = {frozenset(pair) for pair, chance in link_chances(run).items() if chance >= 0.06}
    assert page.evaluate("window.printed") == [len(links), 0]


@on(traits)
def test_the_links_of_hidden_causes_are_the_files(page, run):
    hidden = pd.read_csv(run / "hidden.csv")
    assert hidden.query("probability > 0.5").groupby("hidden").size().tolist() == [4, 4, 4]
    assert page.locator("#findings").text_content().count("share an unmeasured cause") == 3
    chances = link_chances(run) | hidden.set_index(["hidden", "variable"]).probability.to_dict()
    for threshold in THRESHOLDS:
        page.locator("#threshold").fill(str(threshold))
        page.locator("[data-feature=link]").dispatch_event("click")
        titles = page.locator(f"{LINKS} title").all_text_contents()
        for shown in whole_table(page), [own.split(": ") for own in titles]:
            measured = [own for own in shown if own[0].count("hidden") < 2]
            check(measured, chances, threshold, is_symmetric=True)
        for name in ("path", "cause"):
            page.locator(f"[data-feature={name}]").dispatch_event("click")
            measured = [own for own in whole_table(page) if "hidden" not in own[0]]
            check(measured, by_pair(run, f"{name}.csv"), threshold, is_symmetric=False)

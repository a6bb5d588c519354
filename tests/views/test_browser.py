"""The page at work, in headless Chromium and Firefox."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.text import printable
from tests.small_runs import ODD_NAMES, chain_table
from tests.views.pages import LINKS, cells, opened

NAMES = [*ODD_NAMES, "2, 0, 1", "</script><img src=x>"]


@pytest.fixture(scope="module")
def post():
    return om.sample(chain_table(NAMES, rows=60), seed=1, max_parents=2, tolerance=0.02)


@pytest.fixture(scope="module")
def address(post, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    post.write_report(path)
    return path.as_uri()


@pytest.fixture(scope="module")
def cohort():
    tiers = [["age", "sex"], ["dose"], ["pressure"], ["relapse"]]
    return om.exact(om.examples.cohort(rows=500, seed=1), tiers=tiers, outcome="cost", seed=1)


@pytest.fixture
def cohort_page(browser, cohort, tmp_path):
    cohort.write_report(tmp_path / "cohort.html")
    with opened(browser, (tmp_path / "cohort.html").as_uri()) as page:
        yield page


@pytest.fixture
def page(browser, address):
    with opened(browser, address) as page:
        yield page


def column(page, number):
    return page.locator(f"#pairs td:nth-child({number})").all_text_contents()


def test_the_verdict_comes_first_and_names_stay_text(page):
    assert page.locator("h2").first.text_content() == "The run converged."
    labels = page.locator(".stage:not([hidden]) .node text").all_text_contents()
    assert labels == [printable(name) for name in NAMES]
    assert page.locator("img").count() == 0


def test_clicking_a_variable_picks_out_its_links(page, post):
    page.locator(".stage:not([hidden]) .node", has_text="$x^$").click()
    assert page.locator(f"{LINKS}:not(.faded)").count() == (post.links["$x^$"] >= 0.5).sum()


def test_the_table_can_be_searched_and_sorted(page, post):
    page.get_by_role("button", name="Paths", exact=True).click()
    page.locator("#search").fill("β-zelle")
    paths = post.table("path").query("source == 'β-Zelle' or target == 'β-Zelle'")
    shown = [float(text) for text in column(page, 2)]
    assert shown == pytest.approx(paths["probability"].tolist(), abs=6e-4)
    page.get_by_role("button", name="Probability").click()
    assert [float(text) for text in column(page, 2)] == shown[::-1]
    page.locator("#search").fill("")
    page.locator("#threshold").fill("0")
    page.get_by_role("button", name="Pair").click()
    page.get_by_role("button", name="Show more").click()
    firsts = [pair.split(" to ")[0] for pair in column(page, 1)]
    assert len(firsts) == 56 and all(len(set(firsts[at : at + 7])) == 1 for at in range(0, 56, 7))


@pytest.mark.parametrize("feature", ["link", "edge", "markov"])
def test_a_pair_is_found_as_the_table_prints_it(page, feature):
    page.locator(f"[data-feature={feature}]").click()
    page.locator("#threshold").fill("0.3")
    for printed in column(page, 1):
        page.locator("#search").fill(printed)
        assert printed in column(page, 1) and len(column(page, 1)) <= 2


def test_a_pair_shows_its_effect_with_advice_and_its_curve(cohort_page, cohort):
    page = cohort_page
    page.locator("#variable").select_option(label="pressure")
    page.locator("#partner").select_option(label="cost")
    [row] = cohort.total_effects().query("source == 'pressure'").itertuples()
    [told] = page.locator("#picked .effect").all_text_contents()
    assert f"changes cost by {row.mean:+.3g}" in told and re.search("Adjust for.* dose", told)
    assert page.locator("#picked .shell").count() == 0  # This page lies in no run folder.
    points = page.locator("#curve polyline").get_attribute("points").split()
    heights = [-float(point.split(",")[1]) for point in points]
    assert heights[0] < heights[len(heights) // 2] < heights[-1]
    dots = page.locator("#curve .mean").evaluate_all("all => all.map(dot => -dot.cy.baseVal.value)")
    assert len(dots) == 10 and [dots[0], dots[-1]] == pytest.approx(heights[::19], abs=25)


def test_a_chart_of_shares_stays_between_0_and_1(browser, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": np.arange(200.0) + rng.random(200)}).sample(
        frac=1, random_state=0
    )
    # One row in each tenth goes against the rest, so two standard errors reach beyond 0 and 1.
    table["ill"] = np.where((table.index >= 100) != (table.index % 20 == 7), "yes", "no")
    om.exact(table, require=[("dose", "ill")], seed=1).write_report(tmp_path / "page.html")
    with opened(browser, (tmp_path / "page.html").as_uri()) as page:
        page.locator("#variable").select_option(label="dose")
        page.locator("#partner").select_option(label="ill")
        ticks = page.locator("#curve .tick").all_text_contents()
        assert (ticks[0], ticks[-1]) == ("0", "1")
        bottom, *_, top = (float(own.get_attribute("y")) - 4 for own in page.locator(".tick").all())
        bars = " ".join(own.get_attribute("d") for own in page.locator("#curve .error").all())
        ends = np.array(re.findall(r" ([\d.]+)V([\d.]+)", bars), float)
        assert (ends.min(), ends.max()) == pytest.approx((top, bottom))


def test_reload_and_back_keep_the_threshold_and_the_selection(cohort_page):
    page = cohort_page

    def shown():
        picked = page.locator(".stage:not([hidden]) .picked text").all_text_contents()
        return page.locator("#least").text_content(), picked, page.locator("#variable").is_visible()

    page.locator("#threshold").fill("0.2")
    page.locator("#variable").select_option(label="dose")
    page.locator("#variable").select_option(label="cost")
    page.locator("nav [href='#data']").click()
    page.reload()
    assert shown() == ("0.20", ["cost"], True)
    page.go_back()
    page.go_back()
    page.wait_for_function("document.querySelector('#picked h3').textContent.startsWith('dose')")
    assert shown() == ("0.20", ["dose"], True)


def test_enter_on_a_row_takes_the_focus_to_its_pair(page):
    page.set_viewport_size({"width": 390, "height": 600})
    page.locator("#pairs td button").last.press("Enter")
    top = page.evaluate("document.activeElement.getBoundingClientRect().top")
    assert page.evaluate("document.activeElement.id") == "picked" and 0 <= top < 500


@pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")
def test_a_long_list_unfolds(browser, tmp_path):
    names = [f"{'a rather long name for a column, ' * 2}{n}" for n in range(11)]
    table = chain_table(names).assign(kind=[f"kind {n % 10}" for n in range(80)])
    om.exact(table, tiers=[names[:6], names[6:]], max_parents=1, seed=1).write_report(
        tmp_path / "page.html"
    )
    with opened(browser, (tmp_path / "page.html").as_uri()) as page:
        assert not re.search(r"and \d* ?more\b", page.locator("main").text_content())
        assert "kind 9" in cells(page, "#data")[-1][2]
        [part] = page.locator("#assumptions dd:has(.unfold)").all()
        assert all(name in part.text_content() for name in names)
        folded = part.bounding_box()["height"]
        part.get_by_role("button", name="Show all").click()
        assert part.bounding_box()["height"] > folded


def test_a_figure_of_an_unconverged_run_says_so(browser, tmp_path):
    with pytest.warns(om.RunWarning):
        post = om.sample(chain_table(), seed=1, tolerance=1e-9, max_time=1e-6)
    post.write_report(tmp_path / "page.html")
    with opened(browser, (tmp_path / "page.html").as_uri()) as page:
        for button in page.locator("[data-save]").all():
            with page.expect_download() as saved:
                button.click()
            assert "Not converged" in saved.value.path().read_text("utf-8")
        assert page.locator("[data-save]").count() == 2


def test_every_layout_and_the_table_have_the_same_arrows(cohort_page, cohort):
    wanted = {f"{source} → {target}" for source, target in cohort.consensus().directed}
    assert wanted and wanted == {pair for pair in column(cohort_page, 1) if "→" in pair}
    for layout in ("groups", "tiers", "layers"):
        cohort_page.locator("#layout").select_option(layout)
        assert cohort_page.locator(".stage:not([hidden])").get_attribute("data-layout") == layout
        titles = cohort_page.locator(f"{LINKS}:has(polygon) title").all_text_contents()
        assert {title.split(":")[0] for title in titles} == wanted


def test_a_neighbourhood_stands_alone(cohort_page):
    cohort_page.locator("#variable").select_option(label="relapse")
    cohort_page.locator("#alone").check()
    shown = cohort_page.locator(".node:visible text").all_text_contents()
    assert shown == ["pressure", "relapse"]


def test_the_network_saves_as_it_is_shown(page):
    page.locator("#threshold").fill("0.2")
    assert page.locator(".stage:not([hidden]) .below").count() > 0
    with page.expect_download() as saved:
        page.locator("[data-save=network]").click()
    figure = ElementTree.parse(saved.value.path())
    assert len(figure.findall(".//{*}g[@class='link']")) == page.locator(LINKS).count()
    texts = [text.text for text in figure.findall(".//{*}text")]
    assert {"<script>", "positive"} <= set(texts)
    assert any(text.startswith("Links of probability 0.20 or more") for text in texts)


def test_a_figure_prints_alone_on_a_page_of_its_size(page):
    page.evaluate("window.print = () => {}")
    page.locator("[data-print=chains]").click()
    width = float(page.locator("#sheet > svg").get_attribute("width"))
    sheets = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", page.pdf(prefer_css_page_size=True))
    assert [float(points) / 0.75 for points in sheets] == pytest.approx([width], abs=3)


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 680)])
def test_every_number_shows_on_a_phone_and_on_paper(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    ends = page.locator("td").evaluate_all("all => all.map(td => td.getBoundingClientRect().right)")
    assert len(ends) > 40 and max(ends) <= width


@pytest.fixture(scope="module")
def wide():
    table = chain_table([f"x{n}" for n in range(300)], rows=200, noise=0.1)
    return om.sample(table, method="hillclimb", restarts=1, max_parents=1, ess=1, seed=1)


def test_hundreds_of_variables_fit_the_frame_and_whole_names_match_first(browser, wide, tmp_path):
    wide.write_report(tmp_path / "wide.html")
    with opened(browser, (tmp_path / "wide.html").as_uri()) as page:
        assert page.locator(".node:visible").count() == 300
        assert page.locator(".stage:not([hidden]) .view").evaluate(
            "frame => frame.scrollWidth <= frame.clientWidth && frame.scrollHeight < innerHeight"
        )
        page.locator("#search").fill("x1")
        assert column(page, 1) and all("x1" in pair.split() for pair in column(page, 1))
        page.set_viewport_size({"width": 390, "height": 700})
        page.reload()
        for name in ("x0", "x299", "x150"):
            page.locator("#variable").select_option(label=name)
            node = page.locator(".stage:not([hidden]) .picked")
            assert node.evaluate("node => 13 * node.getScreenCTM().a") > 10
            box = node.bounding_box()
            middle = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
            seen = "([x, y]) => document.elementFromPoint(x, y).closest('.node').lastElementChild"
            assert page.evaluate(f"{seen}.textContent", middle) == name


# Playwright drives only its own build of Firefox, so the page reports on itself.
PROBE = """<script type="module">
const all = (parts) => [...document.querySelectorAll(parts)];
const shown = (parts) => all(parts).filter((part) => part.getBoundingClientRect().width > 0);
// A pick zooms a wide network to a legible size, so its fit is measured first.
const right = Math.max(...shown("td, .node").map((part) => part.getBoundingClientRect().right));
all("#pairs td button")[0].click();
const found = {
  counts: ["#pairs tbody tr", ".node", "#curve polyline", ".node.picked", "nav"].map(
    (parts) => shown(parts).length,
  ),
  right,
  width: document.documentElement.scrollWidth,
};
dump(`FOUND ${JSON.stringify(found)}\\n`);
</script>"""


@pytest.mark.parametrize(
    ("run", "media", "width"),
    [("cohort", "screen", 390), ("cohort", "print", 680), ("wide", "screen", 1280)],
)
def test_firefox_runs_the_page_and_shows_all_of_it(run, media, width, request, tmp_path):
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("no firefox or firefox-esr is on the PATH")
    post = request.getfixturevalue(run)
    post.write_report(path := tmp_path / "report.html")
    # A screenshot has no print mode, so that medium's rules are made to hold for all.
    path.write_text(
        path.read_text("utf-8").replace(f"@media {media}", "@media all") + PROBE, "utf-8"
    )
    (tmp_path / "user.js").write_text('user_pref("browser.dom.window.dump.enabled", true);')
    words = ["--headless", "--profile", tmp_path, f"--window-size={width},800", "--screenshot"]
    said = subprocess.check_output(
        [program, *words, tmp_path / "a.png", path.as_uri()], timeout=120
    )
    found = json.loads(re.search(rb"FOUND (.*)", said)[1])
    rows = min(len(post.consensus().edges), 15)
    assert found["counts"] == [rows, len(post.labels), 1, 2, media == "screen"]
    assert round(found["right"]) <= width and found["width"] <= width, found

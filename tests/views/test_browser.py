"""The page at work, in headless Chromium."""

import re
import shutil
from xml.etree import ElementTree

import pytest

import ordermcmc as om
from ordermcmc.core.text import printable
from tests.small_runs import ODD_NAMES, chain_table

sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")

NAMES = [*ODD_NAMES, "2, 0, 1", "</script><img src=x>"]
LINKS = ".stage:not([hidden]) .link:not(.below)"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("no chromium or chromium-browser is on the PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def post():
    return om.sample(chain_table(NAMES, rows=60), seed=1, max_parents=2, tolerance=0.02)


@pytest.fixture(scope="module")
def address(post, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    post.write_report(path)
    return path.as_uri()


@pytest.fixture
def page(browser, address):
    """Every test also shows that the page makes no error and asks for no other file."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == address or faults.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert faults == []


def column(page, number):
    return page.locator(f"#pairs td:nth-child({number})").all_text_contents()


def test_the_verdict_comes_first_and_names_stay_text(page):
    assert page.locator("h2").first.text_content() == "The run converged."
    labels = page.locator(".stage:not([hidden]) .node text").all_text_contents()
    assert labels == [printable(name) for name in NAMES]
    assert page.locator("img").count() == 0


def test_the_slider_shows_the_links_of_each_threshold(page, post):
    counts = []
    for threshold in (0.5, 0.99, 0.3, 0.1, 0.05):
        page.locator("#threshold").fill(str(threshold))
        counts.append(page.locator(LINKS).count())
        assert counts[-1] == (post.table("link")["probability"] >= threshold).sum()
        assert page.locator("#tally").text_content().startswith(f"{counts[-1]} links")
    assert counts[-1] > counts[0]


def test_clicking_a_variable_picks_out_its_links(page, post):
    page.locator(".stage:not([hidden]) .node", has_text="$x^$").click()
    assert page.locator(f"{LINKS}:not(.faded)").count() == (post.links["$x^$"] >= 0.5).sum()


def test_the_table_can_be_searched_and_sorted(page, post):
    page.get_by_role("button", name="Paths", exact=True).click()
    page.locator("#search").fill("β-zelle")
    paths = post.table("path").query("source == 'β-Zelle' or target == 'β-Zelle'")
    shown = [float(text) for text in column(page, 3)]
    assert shown == pytest.approx(paths["probability"].tolist(), abs=6e-4)
    page.get_by_role("button", name="Probability").click()
    assert [float(text) for text in column(page, 3)] == shown[::-1]
    page.locator("#search").fill("")
    page.get_by_role("button", name="First").click()
    page.get_by_role("button", name="Show more").click()
    firsts = column(page, 1)
    assert len(firsts) == 56 and all(len(set(firsts[at : at + 7])) == 1 for at in range(0, 56, 7))


def test_the_network_saves_as_it_is_shown(page):
    page.locator("#threshold").fill("0.2")
    assert page.locator(".stage:not([hidden]) .below").count() > 0
    with page.expect_download() as saved:
        page.locator("[data-save=network]").click()
    figure = ElementTree.parse(saved.value.path())
    assert len(figure.findall(".//{*}path")) == page.locator(LINKS).count()
    assert "<script>" in [text.text for text in figure.findall(".//{*}text")]


def test_a_figure_prints_alone_on_a_page_of_its_size(page):
    page.evaluate("window.print = () => {}")
    page.locator("[data-print=chains]").click()
    width = float(page.locator("#sheet svg").get_attribute("width"))
    sheets = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", page.pdf(prefer_css_page_size=True))
    assert [float(points) / 0.75 for points in sheets] == pytest.approx([width], abs=3)


def test_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

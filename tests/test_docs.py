"""Every Python example in the manual runs, page by page, in an empty folder."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def pages_with(pattern):
    pages = [page for page in PAGES if pattern.search(page.read_text("utf-8"))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pages_with(EXAMPLE)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        # Blank lines in front make a traceback give the page's own line numbers.
        source = "\n" * text.count("\n", 0, example.start(1)) + example[1]
        exec(compile(source, str(page), "exec"), namespace)


LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]*)#?([^)\s]*)")


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall("^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages_with(LINK)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in LINK.findall(prose):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_reference_has_an_entry_for_every_public_name():
    made = runpy.run_path(ROOT / "docs/make_reference.py")["reference"]()
    assert "| `resamples` | How many subsamples" in made and "| `--by COLUMN` |" in made
    assert "|  |" not in made, "A public member has no docstring."
    pages = made, (ROOT / "docs/reference.md").read_text("utf-8")
    wanted, found = (re.findall("^### [^(\n]*", page, re.MULTILINE) for page in pages)
    assert found == wanted, "Run python docs/make_reference.py"

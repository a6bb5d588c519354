"""The overall probability that two groups' networks differ, and its page."""

import shlex
from itertools import product

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.api.difference import SHARES, _any_differs
from tests.small_runs import command
from tests.views.pages import cells, opened


def groups(seed, gap):
    """A chain whose first slope is larger by `gap` in one group."""
    rng = np.random.default_rng(seed)
    is_second, (a, b, c, d) = rng.random(400) < 0.5, rng.normal(size=(4, 400))
    b += (0.5 + gap * is_second) * a
    c += 0.5 * b
    table = pd.DataFrame({"a": a, "b": b, "c": c, "d": d + 0.5 * c + is_second})
    return table.assign(g=np.where(is_second, "y", "x"))


def test_the_formula_is_a_sum_over_every_set_of_links_that_might_differ():
    dags, none, every = [np.array([0.1, 3.0, 0.6, 12.0]), np.array([0.2, 0.4])], 0, 0
    for factors, share in product(dags, SHARES):
        for differs in product([False, True], repeat=len(factors)):
            weight = np.where(differs, share * factors, 1 - share).prod()
            none, every = none + weight * (not any(differs)), every + weight
    assert _any_differs(list(map(np.log, dags))) == pytest.approx(1 - none / every)
    assert _any_differs([np.zeros(0)]) == 0


def test_equal_groups_are_told_from_unequal_ones():
    options = {"by": "g", "method": "exact", "seed": 1, "quiet": True}
    equal, unequal = (
        [om.difference(groups(n, gap), **options) for n in range(4)] for gap in (0, 1)
    )
    assert max(own.probability for own in equal) < 0.5
    assert min(own.probability for own in unequal) > 0.99
    calmest = min(equal, key=lambda own: own.probability)
    assert "No link differs" in str(calmest) and "size in" not in str(calmest)


def test_the_page_holds_the_files_numbers_and_a_command_that_repeats_them(browser, tmp_path):
    groups(0, 1).rename(columns={"a": "<i>"}).to_csv(tmp_path / "t.csv", index=False)
    options = ["--by", "g", "--root", "<i>", "--out", tmp_path / "d"]
    said = command("difference", tmp_path / "t.csv", *options).stdout
    table = pd.read_csv(tmp_path / "d/difference.csv")
    with opened(browser, (tmp_path / "d/difference.html").as_uri()) as page:
        assert page.locator("#overall").text_content() in said
        shown = cells(page, "#findings")
        assert [own[0] for own in shown] == list(table.source + " — " + table.target)
        figures = np.array([own[1:-1] for own in shown], float)
        assert figures == pytest.approx(table.iloc[:, 2:].to_numpy(), abs=5.1e-3)
        [marked] = page.locator(".link:not(.faded) title").all_text_contents()
        assert "<i>" in marked and "b" in marked
        words = shlex.split(page.locator("#command").text_content())[1:]
    (tmp_path / "d/difference.html").unlink()
    assert command(*words, "--out", tmp_path / "d", "--overwrite").stdout == said

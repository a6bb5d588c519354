import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.data import read_dataset
from ordermcmc.options import ReadOptions
from tests.small_runs import chain_table

NAMES = ["age", "item1", "item2", "item10", "cost"]


def model(names=NAMES, **options):
    return om.exact(chain_table(names), quiet=True, **options).options.model


def test_a_star_means_all_the_rest():
    tiers = model(tiers=["age;item1", "item*", "*"]).tiers
    assert tiers == (("age", "item1"), ("item10", "item2"), ("cost",))
    assert model(root="*", outcome="cost").root == ("age", "item1", "item10", "item2")


def test_edges_and_odds_take_patterns():
    found = model(
        knowledge={"forbid": [["item?", "item?"]]},
        edge_odds=[("age", "item2", 5), ("age", "item*", 2)],
    )
    assert found.forbid == (("item1", "item2"), ("item2", "item1"))
    assert found.edge_odds == (("age", "item1", 2), ("age", "item10", 2), ("age", "item2", 5))


def test_a_name_is_never_a_pattern():
    assert model(["a*", "ab", "a[b]"], root="a*", outcome="a[b]").root == ("a*",)
    assert read_dataset(chain_table(["a*", "ab", "c"]), ReadOptions(ignore="a*")).names == (
        "ab",
        "c",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": ["q*", "cost"]}, r"`tiers` has the pattern 'q\*', which matches no column"),
        ({"ignore": "Item*"}, r"`ignore` has the pattern 'Item\*', which matches no column"),
        ({"weights": "item*"}, "takes one column"),
        ({"tiers": ["item?", "item1*"]}, "'item1' is in both tier 1 and tier 2"),
    ],
)
def test_a_pattern_that_fails_is_refused(options, message):
    with pytest.raises(om.InputError, match=message):
        model(**options)


def test_reading_options_take_patterns():
    frame = pd.DataFrame(np.random.default_rng(0).choice([1, 2, 3, 9], (60, 5)), columns=NAMES)
    options = ReadOptions(
        categorical="*", continuous="c*", levels="item?=3,2,1", missing_code="item*=9"
    )
    dataset = read_dataset(frame, options)
    kinds = ["categorical", "ordinal", "ordinal", "categorical", "continuous"]
    assert [column.kind for column in dataset.columns] == kinds
    assert dataset.columns[2].levels == ("3", "2", "1")
    assert list(dataset.missing_cells) == NAMES[1:4]


def test_a_stored_run_holds_names_and_resumes_by_either(tmp_path):
    shared = {"out": tmp_path / "run", "seed": 1, "report": False, "quiet": True, "jobs": 1}
    om.sample(chain_table(NAMES), tiers=["age", "*"], ignore="item1*", **shared)
    stored = om.load(tmp_path / "run").options
    assert stored.reading.ignore == ("item1", "item10")
    assert stored.model.tiers == (("age",), ("cost", "item2"))
    spelt = {"tiers": stored.model.tiers, "ignore": stored.reading.ignore}
    assert om.sample(chain_table(NAMES), resume=True, **spelt, **shared).converged

"""Tables with plain answers that break a linear Gaussian model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ordermcmc as om
from ordermcmc.data import read_dataset
from ordermcmc.families.model import build_model
from tests.models.tables import every_kind

ROWS = 600
pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def run(columns, **options):
    return om.exact(pd.DataFrame(columns), quiet=True, **options)


def found(post):
    links = post.links.stack()
    return " ".join(sorted({"".join(sorted(pair)) for pair in links[links > 0.5].index}))


CHILDREN = {
    "bowl": lambda rng, x: x**2 + rng.normal(size=ROWS),
    "saturating": lambda rng, x: np.tanh(3 * x) + rng.normal(0, 0.2, ROWS),
    "count": lambda rng, x: rng.poisson(np.exp(1 + 0.8 * x)),
    "floor": lambda rng, x: np.maximum(x + rng.normal(0, 0.5, ROWS), 0),
    "log-normal": lambda rng, x: x + rng.lognormal(size=ROWS),
    "spread": lambda rng, x: np.exp(0.7 * x) * rng.normal(size=ROWS),
    "limit": lambda rng, x: [
        f"{v:.3f}" if v > 0.5 else "<0.5" for v in np.exp(x + rng.normal(0, 0.5, ROWS))
    ],
}


@pytest.mark.parametrize("kind", CHILDREN)
def test_two_children_are_linked_to_their_parent_alone(rng, kind):
    """Chance alone links the children in about one table in twenty."""
    links = [
        found(run({"x": x, "a": CHILDREN[kind](rng, x), "b": CHILDREN[kind](rng, x)}))
        for x in rng.normal(size=(8, ROWS))
    ]
    assert links.count("ax bx") >= 7


def test_a_product_is_found(rng):
    a, b, noise = rng.normal(size=(3, ROWS))
    assert found(run({"a": a, "b": b, "c": a * b + noise})) == "ac bc"


def test_one_mistyped_value_is_named_and_changes_no_link(rng):
    h, noise = rng.normal(size=(2, 200))
    columns = {"h": h, "m": 70 + 8 * h + 8 * noise, "s": rng.choice(list("pqrst"), 200)}
    columns["m"][17] *= 10
    post = run(columns)
    assert found(post) == "hm" and "'m' (data row 18)" in post.warnings[0]


def test_a_measurement_that_is_zero_in_one_group(rng):
    s, age = rng.random(ROWS) < 0.4, rng.normal(size=ROWS)
    packs = s * rng.normal(20, 5, ROWS)
    lung = -0.1 * packs - age + rng.normal(size=ROWS)
    assert found(run({"s": s, "p": packs, "a": age, "l": lung})) == "al lp ps"


def test_a_code_acts_as_its_labels_do(rng):
    brand = rng.integers(15, size=ROWS)
    profit = rng.permutation(15)[brand] / 8 + rng.normal(size=ROWS)
    assert found(run({"b": brand, "p": profit, "z": rng.normal(size=ROWS)})) == "bp"


def test_independent_columns_of_any_kind_have_no_link(rng):
    columns = {f"r{k}": rng.integers(1, 8, 150) for k in range(4)}
    columns |= {f"s{k}": rng.lognormal(0, 1.5, 150) for k in range(3)}
    assert found(run(columns | {"t": rng.standard_t(2, 150), "y": rng.random(150) < 0.05})) == ""


def test_a_pair_has_no_direction_unless_shapes_are_asked_for(rng):
    age = rng.uniform(20, 80, ROWS)
    disease = run({"a": age, "d": rng.random(ROWS) < expit((age - 50) / 8)}).edges
    assert disease.loc["a", "d"] == pytest.approx(disease.loc["d", "a"])
    pair = {"a": age, "y": np.sin(age / 10) + rng.normal(0, 0.3, ROWS)}
    assert run(pair).edges.loc["a", "y"] == pytest.approx(0.5, abs=1e-6)
    for columns in pair, dict(reversed(pair.items())):
        post = run(columns, directions="shape")
        assert post.edges.loc["a", "y"] > 0.95 and "shapes of curves" in repr(post)


def test_a_survival_time_follows_its_cause_and_not_its_censoring(rng):
    x, z = rng.normal(size=(2, ROWS))
    event, end = rng.exponential(np.exp(x)), rng.exponential(3 * np.exp(z / 2))
    columns = {"x": x, "z": z, "t": np.minimum(event, end), "dead": 1 * (event < end)}
    assert found(run(columns, survival=["t", "dead"])) == "tx"


def test_gaps_that_depend_on_other_columns_make_no_link(rng):
    a, b, c, d = rng.normal(size=(4, ROWS))
    frame = pd.DataFrame({"a": a, "b": b, "c": np.where(a + b < 0, c, np.nan), "d": a**2 + d})
    filled, dropped = run(frame).links, run(frame, missing="drop").links
    assert filled.loc["a", "b"] < 0.5 < dropped.loc["a", "b"] and filled.loc["a", "d"] > 0.99
    # Only the whole rows say anything of c, so its filled cells must add no evidence.
    assert (filled["c"] < dropped["c"] + 0.15).all()


def test_a_mostly_missing_outcome_keeps_its_slope(rng):
    x, noise = rng.normal(size=(2, 800))
    frame = pd.DataFrame({"x": x, "y": np.where(rng.random(800) < 0.8, np.nan, x + noise)})
    effect, complete = (
        run(own, root="x").effect("x", "y", contrast=(0, 1)) for own in (frame, frame.dropna())
    )
    assert effect.lower < 1 < effect.upper < effect.lower + 1.25 * (complete.upper - complete.lower)


def test_a_nearly_empty_column_has_no_certain_link(rng):
    a, b, z = rng.normal(size=(3, ROWS))
    post = run({"a": a, "b": a + b, "z": np.where(np.arange(ROWS) < 3, z, np.nan)})
    assert post.links["z"].max() < 0.9 < post.links.loc["a", "b"]


def test_the_order_of_rows_and_columns_does_not_matter_with_gaps(rng):
    frame = every_kind().mask(rng.random((120, 7)) < 0.1)
    other = frame.sample(frac=1, random_state=1, ignore_index=True).iloc[:, ::-1]
    # The automatic bound on parents, and the DAG that τ is read from, hang on ties among columns.
    whole = {"max_parents": 6, "prune": 0, "directions": "structure"}
    for options, error in ({}, 0.01), (whole, 1e-9):
        edges, found = (om.exact(own, quiet=True, **options).edges for own in (frame, other))
        assert abs(found - edges).to_numpy().max() < error


def test_nor_does_it_where_gaps_are_drawn_under_products(rng):
    (a, b, c), group = rng.normal(size=(3, 300)), rng.choice(list("xyz"), 300)
    frame = pd.DataFrame({"a": a, "b": b, "g": group, "c": a * b + a * (group == "y") + c / 2})
    frame = frame.mask(rng.random(frame.shape) < 0.15)
    edges, other = (
        run(own, max_parents=3, prune=0).edges for own in (frame, frame.iloc[::-1, ::-1])
    )
    assert abs(other - edges).to_numpy().max() < 1e-9


def test_more_columns_than_rows_have_no_link_but_the_real_one(rng):
    values = rng.normal(size=(15, 30))
    values[:, 1] += 6 * values[:, 0]
    links = om.sample(pd.DataFrame(values), seed=1, tolerance=0.03, quiet=True).links.stack()
    assert set(links[links > 0.8].index) == {(0, 1), (1, 0)}


def test_labels_that_seldom_repeat_have_no_link(rng):
    for _ in range(4):
        columns = {name: [f"k{code}" for code in rng.integers(200, size=300)] for name in "abcd"}
        assert found(run(columns | {"x": rng.normal(size=300)}, categorical=list("abcd"))) == ""


def test_a_label_is_linked_to_one_of_two_columns_that_fix_each_other(rng):
    """Given d, g all but copies e, so the rows can hardly tell which of them the label moves."""
    for b, d in zip(rng.integers(3, size=(5, ROWS)), rng.normal(size=(5, ROWS)), strict=True):
        e = np.array([2.4, 1.1, 0.7])[b] * d + np.array([0, 1, -2])[b] + rng.normal(0, 0.3, ROWS)
        g = d + e + rng.normal(0, 0.05, ROWS)
        links = run({"b": np.array(list("xyz"))[b], "d": d, "e": e, "g": g}).links
        assert links.loc["b", ["e", "g"]].max() > 0.9 and links.loc["b", "d"] < 0.5
        assert links.loc["g", ["d", "e"]].min() > 0.9


def test_a_basis_multiplies_as_its_features_do_beyond_the_table_too(rng):
    x, y, label = rng.normal(size=ROWS), rng.normal(size=ROWS), rng.integers(3, size=ROWS)
    z = x**2 + x * y + (label - 1) * y + rng.normal(0, 0.3, ROWS)
    frame = pd.DataFrame({"label": np.array(list("abc"))[label], "x": x, "y": y, "z": z})
    terms = build_model(read_dataset(frame)).scorer.fit(3, (0, 1, 2)).terms
    values = [label[:5].astype(np.int16), rng.normal(0, 4, (2, 5)), rng.normal(0, 4, 5)]
    assert [len(term.partners) > 0 for term in terms] == [True, True, False]
    for term in terms:
        slopes = rng.normal(size=(term.width, 2))
        assert np.allclose(term.times(values, slopes), term.features(values) @ slopes)
        assert np.allclose(term.times(values, slopes[:, :1]), term.features(values) @ slopes[:, :1])


def test_a_sibling_does_not_stand_in_for_a_slope_that_two_labels_set_together(rng):
    links = []
    for _ in range(6):
        (g, h), x = rng.choice([-1, 1], (2, ROWS)), rng.normal(size=ROWS)
        a = (2 + g + h / 2 + g * h) * x + g - h + rng.normal(0, 0.2, ROWS)
        b = (2 - g / 2 + h + g * h) * x + g + h + rng.normal(0, 0.2, ROWS)
        links.append(found(run({"g": g > 0, "h": h > 0, "x": x, "a": a, "b": b})))
    assert links.count("ag ah ax bg bh bx") >= 5


@pytest.mark.parametrize(
    ("slopes", "means"), [([1.5, -1, 0.3], [0, 1, -1]), ([1.5, 0.9, 0.3], [0, 0, 0])]
)
def test_a_sum_says_nothing_of_the_label_that_sets_how_its_parts_go_together(rng, slopes, means):
    """The two roots may be linked by chance."""
    links = []
    for b, d in zip(rng.integers(3, size=(4, 2000)), rng.normal(size=(4, 2000)), strict=True):
        e = np.array(slopes)[b] * d + np.array(means)[b] + rng.normal(0, 0.15, 2000)
        g = d + e + rng.normal(0, 0.35, 2000)
        links.append(found(run({"b": np.array(list("xyz"))[b], "d": d, "e": e, "g": g})))
    assert {own.removeprefix("bd ") for own in links} == {"be de dg eg"}


def test_two_products_of_silent_factors_are_both_found(rng):
    a, b, c, d, noise = rng.normal(size=(5, ROWS))
    columns = {"a": a, "b": b, "c": c, "d": d, "y": a * b + 0.6 * c * d + noise}
    # But for a spread, each of c, d and y depends alike on the other two. So c-d is in doubt.
    # So is b-c, which goes together at z = 3 in these rows.
    post = run(columns)
    links = post.links
    assert found(post).replace("cd ", "").replace("bc ", "") == "ay by cy dy"
    assert links["y"].drop("y").min() > 0.7 > links.drop(index="y", columns="y").max(axis=None)


def test_one_row_of_stray_labels_hides_no_link():
    low, high = np.random.default_rng(0).random((2, 600)) < [[0.07], [0.03]]
    frame = pd.DataFrame({"low": low, "high": high, "either": low | high}).astype(str)
    frame.loc[0], frame["age"] = "not asked", np.random.default_rng(1).normal(size=600)
    links = om.exact(frame, quiet=True).links
    assert links.loc["either", ["low", "high"]].min() > 0.99 and links["age"].max() < 0.5


def test_an_outcome_follows_a_label_and_not_the_measurements_that_reveal_it(rng):
    kind, size = rng.integers(3, size=400), rng.normal(size=(400, 1))
    centres = np.array([[0, 3.5, 0], [4, 3.5, 1], [3.5, 0, 4]])[kind] + size
    measurements = dict(zip("abc", rng.normal(centres, 0.6).T, strict=True))
    site = np.where(kind == 0, rng.integers(3, size=400), kind)
    labels = {"kind": np.array([*"pqr"])[kind], "site": np.array([*"xyz"])[site]}
    links = run(measurements | labels, outcome="site", hidden=0).links["site"]
    assert links["kind"] > 0.9 and links.drop("kind").max() < 0.2


def test_an_outcome_keeps_its_cause_beside_a_straighter_proxy(rng):
    weight = np.exp(rng.choice([-1.2, -0.7, 0, 0.4], 5000) + rng.exponential(0.1, 5000))
    length = np.cbrt(weight) * rng.lognormal(0, 0.005, 5000)
    grade = rng.normal(size=5000) - np.log(weight)
    price = weight**1.8 * rng.lognormal(0.3 * grade, 0.1)
    columns = {"weight": weight, "length": length, "grade": grade, "price": price}
    assert run(columns, outcome="price").links.loc["weight", "price"] > 0.9


def test_a_modest_link_shows_between_columns_that_have_curves_elsewhere(rng):
    a, noise = rng.normal(size=(2, 10_000))
    b = 0.1 * a + noise
    curved = {"c": a**2 + rng.normal(0, 0.3, 10_000), "d": b**2 + rng.normal(0, 0.3, 10_000)}
    assert found(run({"a": a, "b": b} | curved, tiers=[["a", "b"], ["c", "d"]])) == "ab ac bd"

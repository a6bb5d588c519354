import math
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ordermcmc.api.scoring import _entropy
from ordermcmc.core.arrays import pack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.families.model import build_model
from ordermcmc.families.search.colex import all_sets
from ordermcmc.models.dirichlet.counting.terms import TABLES
from ordermcmc.models.dirichlet.prior_network import PriorJoint
from ordermcmc.models.dirichlet.scorer import CategoricalScorer
from ordermcmc.networks.network import Network
from ordermcmc.options.model import ModelOptions
from tests.tables import categories, linked_categories

SCORES = ("bdeu", "bde", "bds", "k2", "bic", "aic", "loglik")
ESS = 2.5


def random_network(dataset, seed, uniform=False):
    """A network on the table's columns and one hidden root, unrelated to the table's rows."""
    rng = np.random.default_rng(seed)
    columns = (*dataset.columns, *dataset.covariates)
    levels = {"hidden": ("no", "yes")} | {c.name: c.levels[::-1] for c in columns[::-1]}
    small = [name for name in levels if len(levels[name]) < 10]
    parents, tables = {}, {}
    for place, name in enumerate(levels):
        earlier = [other for other in list(levels)[:place] if other in small]
        parents[name] = rng.permutation(earlier)[:2].tolist()
        cells, width = math.prod(len(levels[p]) for p in parents[name]), len(levels[name])
        tables[name] = np.full((cells, width), 1 / width)
        if not uniform:
            tables[name] = rng.dirichlet([2] * width, cells)
    return Network.from_tables(levels, parents, tables)


def scorer_of(dataset, score, ess=ESS):
    network = random_network(dataset, seed=0) if score == "bde" else None
    return CategoricalScorer(
        Design.of(dataset), ModelOptions(ess=ess, prior_network=network), score
    )


def score_of(scorer, child, parents):
    return scorer.score(np.array([child]), pack_parents([parents]))[0]


def by_the_book(dataset, score, child, parents):
    """Dirichlet scores as a product of one-step predictions, and the others from frequencies."""
    given = [dataset.columns[parent] for parent in parents] + list(dataset.covariates)
    own = dataset.columns[child]
    used = [
        (tuple(column.values[row] for column in given), own.values[row])
        for row in range(dataset.rows)
        if dataset.intervened is None or not dataset.intervened[child, row]
        for _ in range(1 if dataset.weights is None else int(dataset.weights[row]))
    ]
    levels, cells = len(own.levels), math.prod(len(column.levels) for column in given)
    if score in ("bic", "aic", "loglik"):
        totals = Counter(cell for cell, _ in used)
        fit = sum(n * math.log(n / totals[cell]) for (cell, _), n in Counter(used).items())
        charge = {"bic": math.log(max(len(used), 1)) / 2, "aic": 1, "loglik": 0}[score]
        return fit - charge * (levels - 1) * cells
    if score == "bde":
        names = [column.name for column in (*given, own)]
        joint = ESS * np.flip(random_network(dataset, seed=0).joint(names))
    seen_cells = max(len({cell for cell, _ in used}), 1)
    alpha = {"bdeu": ESS / cells / levels, "bds": ESS / seen_cells / levels}.get(score, 1)
    counts, total = Counter(), 0.0
    for cell, level in used:
        one, every = (
            (joint[cell][level], joint[cell].sum()) if score == "bde" else (alpha, alpha * levels)
        )
        total += math.log((one + counts[cell, level]) / (every + counts[cell]))
        counts.update([(cell, level), cell])
    return total


def awkward_table(kind):
    rng = np.random.default_rng(1)
    rows = 2500 if kind == "long" else 130
    dataset = linked_categories(5, rows, seed=1)
    intervened = rng.random((5, rows)) < np.array([[0.3], [0], [1], [0], [0.5]])
    covariates = (categories("batch", rng.integers(3, size=rows), levels=4),)
    weights = rng.integers(4, size=rows).astype(float)
    wide = [categories(f"w{n}", rng.integers(min(n, 60), size=rows), n) for n in (40, 70)]
    changes = {
        "weights": {"weights": weights},
        "covariates": {"covariates": covariates},
        "wide": {"columns": (dataset.columns[0], *wide, *dataset.columns[3:])},
        "everything": {"weights": weights, "covariates": covariates, "intervened": intervened},
        "interventions": {"intervened": intervened},
    }
    return replace(dataset, **changes.get(kind, {}))


KINDS = ("plain", "long", "wide", "weights", "covariates", "interventions", "everything")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("score", SCORES)
def test_scores_follow_their_definitions(score, kind):
    dataset = awkward_table(kind)
    families = [(0, ()), (0, (1, 2)), (4, (1, 2)), (4, (0, 1, 2, 3)), (2, (4,)), (1, (2, 3))]
    children, parents = zip(*families, strict=True)
    scores = scorer_of(dataset, score).score(np.array(children), pack_parents(parents))
    expected = [by_the_book(dataset, score, *family) for family in families]
    np.testing.assert_allclose(scores, expected, rtol=1e-12, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("score", SCORES)
def test_bulk_scoring_agrees_with_single_families(score, kind):
    scorer = scorer_of(awkward_table(kind), score)
    bases, extras = [(), (1,), (1, 2), (3, 4)], [4, 1, 2, 0]
    expected = [
        [
            -np.inf if extra in (0, *base) else score_of(scorer, 0, (*base, extra))
            for extra in extras
        ]
        for base in bases
    ]
    np.testing.assert_allclose(scorer.extend(0, pack_parents(bases), np.array(extras)), expected)
    if scorer.has_joint:
        pairs, triples = scorer.joint(all_sets(5, 1)), scorer.joint(all_sets(5, 2))
        assert triples[-1] - pairs[-1] == pytest.approx(score_of(scorer, 2, (3, 4)), abs=1e-8)
        assert triples[0] - pairs[0] == pytest.approx(score_of(scorer, 2, (0, 1)), abs=1e-8)


@pytest.mark.parametrize("score", SCORES)
def test_reversing_a_covered_edge(score):
    scorer = scorer_of(linked_categories(4, 25, seed=2), score)
    changes = []
    for first, second in combinations(range(4), 2):
        shared = tuple({0, 1, 2, 3} - {first, second})
        forward = score_of(scorer, first, shared) + score_of(scorer, second, (*shared, first))
        backward = score_of(scorer, second, shared) + score_of(scorer, first, (*shared, second))
        changes.append(abs(forward - backward))
    assert (max(changes) < 1e-9) == (score not in ("k2", "bds"))


@pytest.mark.parametrize("kind", ["plain", "weights"])
def test_likelihood_is_information_less_entropy(kind):
    dataset = awkward_table(kind)
    rows = dataset.rows if dataset.weights is None else dataset.weights.sum()
    scorer, before = scorer_of(dataset, "loglik"), -np.inf
    for parents in (range(size) for size in range(5)):
        fit = score_of(scorer, 4, parents)
        given = list(dataset.columns[: len(parents)])
        left = _entropy(dataset, [*given, dataset.columns[4]]) - _entropy(dataset, given)
        assert fit == pytest.approx(-rows * left)
        assert fit >= before
        before = fit


def test_half_weights_undo_doubled_rows():
    dataset = awkward_table("plain")
    doubled = tuple(replace(c, values=c.values.repeat(2)) for c in dataset.columns)
    halved = Dataset(doubled, weights=np.full(2 * dataset.rows, 0.5))
    for score in SCORES:
        expected = score_of(scorer_of(dataset, score), 3, (0, 2))
        assert score_of(scorer_of(halved, score), 3, (0, 2)) == pytest.approx(expected)


@pytest.mark.parametrize(("columns", "levels", "rows"), [(4, 200, 300), (6, 10_000, 2000)])
@pytest.mark.parametrize("score", ["bdeu", "bds", "k2", "bic"])
def test_far_more_cells_than_rows(score, columns, levels, rows):
    codes = np.random.default_rng(3).integers(levels, size=(columns, rows // 2)).repeat(2, axis=1)
    dataset = Dataset(tuple(categories(f"v{i}", codes[i], levels) for i in range(columns)))
    found = score_of(scorer_of(dataset, score), 0, range(1, columns))
    assert found == pytest.approx(by_the_book(dataset, score, 0, range(1, columns)), rel=1e-10)


def test_a_million_rows_and_a_copied_column():
    half = 500_000
    codes = np.arange(2 * half) % 2
    scorer = scorer_of(Dataset((categories("a", codes), categories("b", codes))), "bdeu", ess=4)
    # In each cell the child's k-th row is predicted with probability k / (k + 1).
    assert score_of(scorer, 0, (1,)) == pytest.approx(-2 * math.log(half + 1), abs=1e-7)
    assert scorer.extend(0, pack_parents([()]), np.array([1])) == pytest.approx(
        -2 * math.log(half + 1)
    )


def test_term_tables_survive_running_out():
    dataset = awkward_table("plain")
    for ess in np.linspace(3, 4, TABLES // 2 + 10):
        score_of(scorer_of(dataset, "bdeu", ess), 0, ())
    found = score_of(scorer_of(dataset, "bdeu"), 0, (1,))
    assert found == pytest.approx(by_the_book(dataset, "bdeu", 0, (1,)))


def test_bde_with_a_uniform_network_is_bdeu():
    dataset = awkward_table("plain")
    options = ModelOptions(ess=ESS, prior_network=random_network(dataset, 1, uniform=True))
    found = score_of(CategoricalScorer(Design.of(dataset), options, "bde"), 1, (0, 3, 4))
    assert found == pytest.approx(score_of(scorer_of(dataset, "bdeu"), 1, (0, 3, 4)))


def copying_network(labels=("l0", "l1")):
    levels = {"a": labels, "b": ("L1", "L0", "unseen")}
    return Network.from_tables(
        levels, {"b": ["a"]}, {"a": [[0.3, 0.7]], "b": [[0, 1, 0], [0.8, 0.1, 0.1]]}
    )


def test_prior_joint_follows_the_tables_labels():
    dataset = Dataset((categories("b", [0, 1], levels=3), categories("a", [0, 1])))
    joint = PriorJoint(dataset, copying_network())(0, (1,))
    np.testing.assert_allclose(joint, [[0.3, 0, 0], [0.07, 0.56, 0]], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "network", "message"),
    [
        ("c", copying_network(), "no variable named 'c'"),
        ("b", copying_network(("l0", "other")), "'a' has the label 'l1'"),
        ("b", copying_network(), "values of a, b .* probability 0"),
        ("b", 7, "BIF file"),
    ],
)
def test_a_prior_network_that_does_not_fit_is_refused(name, network, message):
    dataset = Dataset((categories("a", [0, 0, 1]), categories(name, [0, 1, 1])))
    with pytest.raises(InputError, match=message):
        score_of(build_model(dataset, ModelOptions(prior_network=network)).scorer, 1, (0,))


def test_scores_of_other_programs(shared):
    names = {"bde": "bdeu", "bdecat": "bdeu"}
    rows = pd.read_csv(shared / "reference" / "family-scores.csv", keep_default_na=False)
    rows = rows[rows.score != "bge"]
    assert len(rows) > 100
    for table, families in rows.groupby("dataset"):
        frame = pd.read_csv(shared / "data" / f"{table}.csv", dtype=str, keep_default_na=False)
        dataset = Dataset(tuple(categories(name, pd.factorize(frame[name])[0]) for name in frame))
        for row in families.itertuples():
            ess = 10 if row.hyper == "iss=10" else 1
            scorer = scorer_of(dataset, names.get(row.score, row.score), ess)
            parents = [dataset.index(name) for name in row.parents.split(";") if name]
            found = score_of(scorer, dataset.index(row.child), parents)
            assert found == pytest.approx(row.log_score, abs=1e-8, rel=0), row


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("score", ["bdeu", "bds", "k2", "bic"])
def test_scores_among_some_rows_are_those_with_no_weight_on_the_rest(kind, score):
    dataset = awkward_table(kind)
    scorer, rows = scorer_of(dataset, score), np.arange(dataset.rows) % 3 > 0
    lighter = scorer.with_data(replace(dataset, weights=dataset.row_weights() * rows))
    parents = pack_parents([(), (0,), (0, 3)])
    for child in (1, 2, 4):
        expected = lighter.score(np.full(3, child), parents)
        np.testing.assert_allclose(scorer.score_among(rows, child, parents), expected)

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.data import read_like
from ordermcmc.data.stacking import stacked
from ordermcmc.families import build_table
from ordermcmc.networks.inference.summing import Rows
from ordermcmc.queries.prediction import orders
from ordermcmc.queries.prediction.averaged import thinned
from tests import naive

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def simulated(kind, variables, rows, seed=1):
    return om.examples.random_network(variables, kind=kind, seed=seed).simulate(rows, seed=seed)


def scored_with(post, row):
    """The run's model, with all its settings fixed, on its rows and one more."""
    return post.model.with_data(stacked([post.dataset, read_like(row, post.dataset)]))


def log_evidence_ratio(post, row):
    """The posterior mean of each DAG's own ratio is the ratio of the sums over DAGs."""
    posterior = naive.dag_posterior(
        build_table(post.model, prune=0), post.options.sampling.weighting
    )
    more = scored_with(post, row)
    ratios = [
        more.dag_score(dag) - post.model.dag_score(dag) for dag in map(pack_parents, posterior)
    ]
    return np.logaddexp.reduce(np.log(list(posterior.values())) + ratios)


@pytest.mark.parametrize(
    ("method", "weighting", "over"),
    [("enumerate", "dag", "dags"), ("enumerate", "order", "dags"), ("exact", "order", "orders")],
)
@pytest.mark.parametrize("score", ["bdeu", "k2", "bge"])
def test_a_rows_probability_is_the_ratio_of_evidences(score, method, weighting, over):
    table = simulated("gaussian" if score == "bge" else "categorical", 3, 14)
    settings = {"score": score, "ess": 2, "method": method, "weighting": weighting, "prune": 0}
    post = om.exact(table[:12], quiet=True, **settings)
    found = post.predictor(over=over).log_probability(table[12:])
    expected = [log_evidence_ratio(post, table[row : row + 1]) for row in (12, 13)]
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {"covariate": "x3"},
        {"weights": "n", "ignore": ["x3"]},
        {"forbid": [("x0", "x1")], "require": [("x2", "x1")], "ignore": ["x3"]},
        {"score": "bde", "prior_network": om.examples.random_network(4, seed=9), "covariate": "x3"},
    ],
    ids=["covariate", "weights", "knowledge", "bde"],
)
def test_the_ratio_holds_for_the_whole_model(settings):
    table = simulated("categorical", 4, 21)
    if "weights" in settings:
        table["n"] = [*[1, 3] * 10, 1]
    settings = {"ess": 1, "prune": 0, "directions": "structure"} | settings
    post = om.exact(table[:20], method="enumerate", quiet=True, **settings)
    for over in ("orders", "dags"):
        found = post.predictor(over=over).log_probability(table[20:]).item()
        assert found == pytest.approx(log_evidence_ratio(post, table[20:]), abs=1e-9)


def test_a_prediction_with_gaps_is_a_ratio_of_sums_over_complete_rows():
    post = om.exact(simulated("categorical", 4, 20), method="enumerate", prune=0, quiet=True)
    every = pd.DataFrame(product(["s0", "s1", "s2"], repeat=4), columns=post.labels)
    probability = np.exp(post.log_probability(every))
    assert probability.sum() == pytest.approx(1)
    rows = pd.DataFrame({"x1": ["s2", "s0"], "x2": [None, "s1"], "x3": ["s0", "s0"]}, index=[7, 3])
    found = post.predict(rows, "x0")
    for number, row in rows.iterrows():
        fits = (every[row.dropna().index] == row.dropna()).all(axis=1)
        shares = probability[fits].groupby(every.x0).sum()
        np.testing.assert_allclose(found.loc[number], shares / shares.sum())


def test_a_continuous_prediction_matches_the_density_on_a_grid():
    table = simulated("gaussian", 3, 31)
    post = om.exact(table[:30], quiet=True, seed=1)
    grid = np.linspace(-12, 12, 2001)
    density = np.exp(post.log_probability(table.loc[[30] * 2001].assign(x1=grid))).to_numpy()
    density = density / density.sum()
    mean = density @ grid
    sd = np.sqrt(density @ (grid - mean) ** 2)
    expected = [mean, sd, *np.interp([0.1, 0.5, 0.9], np.cumsum(density) - density / 2, grid)]
    np.testing.assert_allclose(
        post.predict(table[30:], "x1", interval=0.8).loc[30], expected, atol=0.04 * sd
    )


def closed_form(post, row, order):
    """log P(row | order), from every parent set's score with and without the row."""
    tables = (build_table(model, prune=0) for model in (scored_with(post, row), post.model))
    return np.subtract(*(naive.log_order_weight(table, order) for table in tables))


def with_one_order(post):
    draws = post.estimates.draws
    first = replace(draws, dags=draws.dags[:1, :1], orders=draws.orders[:1, :1])
    return replace(post, estimates=replace(post.estimates, draws=first)), first.orders[0, 0]


def test_the_closed_form_of_a_rare_row_does_not_suffer_from_pruning():
    table = om.examples.asia(5000, seed=1)
    post = om.sample(table, prune=0.3, ess=0.1, max_parents=3, seed=1, tolerance=0.05, quiet=True)
    post, order = with_one_order(post)
    every = pd.DataFrame(product(["no", "yes"], repeat=8), columns=post.labels)
    fit = post.model.scorer.fit
    pruned = orders.OrderMixture(post.family_table, order[None], None, fit, 0)
    from_pruned = pruned.log_joint(Rows.of(read_like(every, post.dataset).columns), None)[0]
    found = post.log_probability(every)
    worst = np.abs(found - from_pruned).argmax()
    expected = closed_form(post, every[worst : worst + 1], order)
    assert abs(found[worst] - expected) < 1e-5 and abs(from_pruned[worst] - expected) > 0.02


def test_a_row_far_in_the_tails_does_not_underflow():
    rng = np.random.default_rng(0)
    a = rng.normal(size=3000)
    table = pd.DataFrame({"a": a, "b": a + 0.01 * rng.normal(size=3000)})
    post = om.exact(table, method="enumerate", quiet=True)
    row = pd.DataFrame({"a": [3.0], "b": [-3.0]})
    by_orders, by_dags = (post.predictor(over=o).log_probability(row) for o in ("orders", "dags"))
    assert by_orders.item() == pytest.approx(by_dags.item()) and by_dags.item() < -800


def test_a_sample_of_the_light_sets_leaves_sums_unbiased():
    table = naive.random_table(10, 4, seed=1)
    sets, log_weight = table.parents[table.rows_of(0)], table.log_weight[table.rows_of(0)]
    light = log_weight < np.median(log_weight)
    rng, before, sums = np.random.default_rng(0), np.ones((1, 11), bool), []
    for _ in range(400):
        used, logs = orders._priority_sample(sets, log_weight, before, rng)
        sums.append(np.exp(logs[0]) @ light[used])
    assert len(used) == orders.SETS_PER_ORDER < len(sets)
    assert abs(np.mean(sums) - np.exp(log_weight) @ light) < 4 * np.std(sums) / 20


def test_thinning_keeps_heavy_draws_and_spreads_the_rest():
    weights = np.array([0.005] * 100 + [0.3, 0.1, 0.1])
    chosen, kept = thinned(np.array([*range(102), 101])[:, None], weights, 12)
    assert chosen[:2].tolist() == [100, 101] and set(np.diff(chosen[2:])) <= {9, 10, 11}
    np.testing.assert_allclose(kept, [0.3, 0.2, *[0.05] * 10])


def test_refusals_name_their_cause():
    post = om.exact(simulated("categorical", 3, 30), weighting="dag", quiet=True)
    with pytest.raises(om.InputError, match="'purple'"):
        post.predict(pd.DataFrame({"x1": ["purple"]}), "x0")
    with pytest.raises(om.InputError, match="DAG weighting"):
        post.predictor(over="orders")
    with pytest.raises(om.InputError, match="interval is 95"):
        post.predict(pd.DataFrame({"x1": ["s0"]}), "x0", interval=95)

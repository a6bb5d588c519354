from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordermcmc as om
from ordermcmc.networks.inference import summing
from ordermcmc.networks.inference.mixture import Mixture
from ordermcmc.networks.inference.summing import Rows

pytestmark = pytest.mark.filterwarnings("ignore:The new rows lack")

NETWORK = om.examples.random_network(6, edges=9, seed=4)


def full_joint(network):
    """Every row, with the product of its tables' entries."""
    rows = pd.DataFrame(product(*(c.levels for c in network.columns)), columns=network.names)
    probability = np.ones(len(rows))
    for child, parents in network.dag.items():
        entries = network.parameters(child)["mean"]
        probability *= entries.loc[rows.set_index([*parents, child]).index].to_numpy()
    return rows, probability


def with_gaps(table, share, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


@pytest.mark.parametrize("cells_to_share", [2**11, 1])
def test_gaps_are_summed_out_exactly(monkeypatch, cells_to_share):
    monkeypatch.setattr(summing, "_CELLS_TO_SHARE", cells_to_share)
    every, probability = full_joint(NETWORK)
    rows = with_gaps(NETWORK.simulate(25, seed=1), 0.4)
    logs, answers = NETWORK.log_probability(rows), NETWORK.predict(rows, "x2")
    for number, row in rows.iterrows():
        agrees = (every == row) | row.isna()
        assert logs[number] == pytest.approx(np.log(probability[agrees.all(axis=1)].sum()))
        fits = agrees.drop(columns="x2").all(axis=1)
        shares = pd.Series(probability * fits).groupby(every.x2).sum()
        np.testing.assert_allclose(answers.loc[number], shares / shares.sum())


def test_a_joint_table_has_its_axes_in_the_order_asked():
    expected = full_joint(NETWORK)[1].reshape([3] * 6).sum(axis=(0, 2, 3)).transpose(2, 0, 1)
    np.testing.assert_allclose(NETWORK.joint(["x5", "x1", "x4"]), expected)


def test_asia_is_the_published_network_and_simulates_it():
    network, table = om.examples.asia_network(), om.examples.asia(40000, seed=1)
    assert network.joint("dysp")[1] == pytest.approx(0.436, abs=5e-4)
    assert network.joint("xray")[1] == pytest.approx(0.110, abs=5e-4)
    counts = pd.crosstab(table.xray, table.dysp).to_numpy().ravel()
    assert stats.chisquare(counts, 40000 * network.joint(["xray", "dysp"]).ravel()).pvalue > 0.001
    assert om.examples.asia(50, seed=2).equals(om.examples.asia(50, seed=2))


def test_an_impossible_row_is_named():
    rows = pd.DataFrame({"tub": ["no", "yes"], "either": ["no", "no"]})
    assert om.examples.asia_network().log_probability(rows)[1] == -np.inf
    with pytest.raises(om.InputError, match="Row 2"):
        om.examples.asia_network().predict(rows, "dysp")


@pytest.mark.parametrize("kind", ["categorical", "gaussian"])
def test_random_networks_have_the_size_asked(kind):
    network = om.examples.random_network(300, kind=kind, edges=500, max_parents=2, seed=1)
    assert len(network.edges) == 500 and max(map(len, network.dag.values())) == 2
    assert nx.is_directed_acyclic_graph(om.to_networkx(network))
    assert network.simulate(3).shape == (3, 300)


def test_gaussian_gaps_match_normal_conditioning():
    network = om.examples.random_network(8, kind="gaussian", edges=12, seed=1)
    slopes = pd.DataFrame({c: network.parameters(c)["mean"] for c in network.names})
    spread = np.linalg.inv(np.eye(8) - slopes.reindex(network.names).fillna(0).to_numpy())
    covariance = spread.T @ spread
    rows = with_gaps(network.simulate(20, seed=1), 0.4).assign(x0=np.nan)
    answers, logs = network.predict(rows, "x0"), network.log_probability(rows)
    for number, row in enumerate(rows.to_numpy()):
        seen = ~np.isnan(row)
        given = covariance[np.ix_(seen, seen)]
        gain = np.linalg.solve(given, covariance[seen, 0])
        truth = stats.norm(gain @ row[seen], np.sqrt(covariance[0, 0] - gain @ covariance[seen, 0]))
        expected = [truth.mean(), truth.std(), *truth.ppf([0.025, 0.5, 0.975])]
        np.testing.assert_allclose(answers.loc[number], expected, atol=0.08 * truth.std())
        density = stats.multivariate_normal(cov=given).logpdf(row[seen])
        assert logs[number] == pytest.approx(density, abs=0.03)


def test_mixed_gaps_match_a_sum_over_a_grid():
    rng = np.random.default_rng(0)
    group = rng.choice(["a", "b"], 300)
    x = 3 * (group == "a") + rng.normal(size=300)
    y = np.where(x + rng.logistic(size=300) > 1, "yes", "no")
    table = pd.DataFrame({"group": group, "x": x, "y": y, "z": x + rng.normal(size=300)})
    network = om.fit(table, {"x": "group", "y": "x", "z": "x"})
    grid = pd.DataFrame(
        product("ab", np.linspace(-8, 11, 400), ["no", "yes"]), columns=table.columns[:3]
    )
    density = np.exp(network.log_probability(grid.assign(z=1.0)))
    density /= density.sum()
    row = pd.DataFrame({"z": [1.0]})
    assert network.predict(row, "y").yes[0] == pytest.approx(
        density[grid.y == "yes"].sum(), abs=0.005
    )
    assert network.predict(row, "x")["mean"][0] == pytest.approx(density @ grid.x, abs=0.02)


@pytest.mark.parametrize("targets", [(), (3,)])
@pytest.mark.parametrize("share", [0, 0.2, 0.95])
def test_many_rows_under_many_tables_are_summed_as_elimination_sums_them(targets, share):
    """With nearly all cells missing, some rows are left to elimination."""
    rng, first = np.random.default_rng(0), om.examples.random_network(16, edges=24, seed=1)
    frame = first.simulate(300, seed=1)
    edges = np.array(first.edges, object)
    networks = [om.fit(frame, edges[rng.random(len(edges)) < 0.8].tolist()) for _ in range(3)]
    mixed = [[networks[rng.integers(3)].families[v] for v in range(16)] for _ in range(70)]
    mixture = Mixture.of(networks[0].dataset, mixed, rng.dirichlet(np.ones(70)))
    gaps = rng.random((16, 300)) < share
    gaps[list(targets)] = True
    columns = zip(networks[0].columns, gaps, strict=True)
    rows = Rows.of([own.with_values(np.where(gap, -1, own.values)) for own, gap in columns])
    found = mixture.log_joint(rows, targets)
    assert vars(mixture)["_tables"]
    np.testing.assert_allclose(found, mixture._eliminated(rows, targets), atol=1e-10)

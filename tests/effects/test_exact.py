"""Averaged effects against sums over every DAG, and against other programs."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordermcmc as om
from ordermcmc.effects import sampling


def descendants(dag, source):
    return nx.descendants(om.to_networkx(dag), source)


def truncated_product(table, dag, changes, target, level):
    """BDeu's posterior means, in the table's rows. Families are independent, so means multiply."""
    moved = sorted(set().union(*(descendants(dag, source) for source in changes)) - set(changes))
    rows, total = table.assign(**changes), 0.0
    for levels in product("01", repeat=len(moved)):
        world = rows.assign(**dict(zip(moved, levels, strict=True)))
        chance = 1.0 * (world[target] == level).to_numpy()
        for child in moved:
            parents = list(dag[child])
            alike = (world[parents].to_numpy()[:, None] == table[parents].to_numpy()).all(axis=2)
            hits = alike @ (table[child] == world[child].iloc[0]).to_numpy(float)
            prior = 1 / 2 ** len(parents)
            chance *= (hits + prior / 2) / (alike.sum(axis=1) + prior)
        total += chance.mean()
    return total


@pytest.fixture(scope="module")
def binary():
    rng = np.random.default_rng(0)
    a = rng.random(80) < 0.5
    b = rng.random(80) < 0.25 + 0.5 * a
    c = rng.random(80) < 0.15 + 0.3 * a + 0.45 * b
    table = pd.DataFrame({"a": a, "b": b, "c": c}).astype(int).astype(str).astype(object)
    return table, om.exact(table, method="enumerate", score="bdeu", ess=1, seed=1, quiet=True)


def enumerated(binary, sources, target):
    table, post = binary
    arms = [
        [truncated_product(table, dag, dict.fromkeys(sources, arm), target, "1") for arm in "01"]
        for dag in post.dags()
    ]
    return post.dag_weights @ np.diff(arms)[:, 0]


@pytest.mark.parametrize(("sources", "target"), [("a", "c"), ("b", "c"), ("c", "a"), ("ab", "c")])
def test_a_risk_difference_equals_the_sum_over_all_dags(binary, sources, target):
    effect = binary[1].effect(list(sources), target, draws=3000)
    assert abs(effect.mean - enumerated(binary, sources, target)) < 4 * effect.mcse < 0.015
    if len(sources) == 1:
        assert effect.probability == pytest.approx(binary[1].paths.loc[sources, target])


def test_the_errors_of_a_chain_are_honest(binary):
    table, exact = binary[0], enumerated(binary, "a", "c")
    runs = (om.sample(table, ess=1, seed=seed, tolerance=0.02, quiet=True) for seed in range(12))
    effects = [post.effect("a", "c", seed=seed, draws=200) for seed, post in enumerate(runs)]
    squares = sum(((effect.mean - exact) / effect.mcse) ** 2 for effect in effects)
    assert stats.chi2.ppf(0.001, 12) < squares < stats.chi2.ppf(0.999, 12)


def test_gaussian_effects_equal_the_sum_over_all_dags():
    table = om.examples.random_network(3, kind="gaussian", edges=3, seed=2).simulate(40, seed=1)
    table["x0"] *= 1000
    post = om.exact(table, method="enumerate", score="bge", seed=1, quiet=True)
    exact = pd.DataFrame(0.0, table.columns, table.columns)
    for dag, weight in zip(post.dags(), post.dag_weights, strict=True):
        network, slopes = post.fit(dag), exact * 0
        for parent, child in network.edges:
            slopes.loc[parent, child] = network.parameters(child)["mean"][parent]
        exact += weight * np.linalg.inv(np.eye(3) - slopes)
    effects = post.total_effects(min_probability=0, draws=2000)
    assert len(effects) == 6
    for _, row in effects.iterrows():
        expected = exact.loc[row.source, row.target] * (row.to - row["from"])
        assert abs(row["mean"] - expected) < 4 * row.mcse < 0.1 * (row.upper - row.lower)


@pytest.mark.parametrize("rows", [64, 4096])
def test_the_interval_is_the_parameters_own_however_few_rows_are_simulated(rows, monkeypatch):
    """In a chain the effect is a product of two differences of betas."""
    monkeypatch.setattr("ordermcmc.effects.total.ONE_EFFECT", sampling.Effort(1, 1, rows, 1e9))
    rng = np.random.default_rng(1)
    a = rng.random(200) < 0.5
    b = rng.random(200) < 0.3 + 0.5 * a
    c = rng.random(200) < 0.2 + 0.6 * b
    table, edges = pd.DataFrame({"a": a, "b": b, "c": c}), [("a", "b"), ("b", "c")]
    post = om.exact(table, score="k2", require=edges, allow=edges, seed=1, quiet=True)

    def difference(parent, child):
        counts = [(child[parent == on].sum(), (~child[parent == on]).sum()) for on in (0, 1)]
        low, high = (rng.beta(hits + 1, misses + 1, 100_000) for hits, misses in counts)
        return high - low

    exact = difference(a, b) * difference(b, c)
    effect = post.effect("a", "c", draws=3000)
    error = 2.7 * exact.std() / np.sqrt(3000)  # Of a normal distribution's 2.5% point.
    ends = np.quantile(exact, [0.025, 0.975])
    assert (effect.lower, effect.upper) == pytest.approx(ends, abs=5 * error)


def test_a_fixed_network_agrees_with_pgmpy():
    inference = pytest.importorskip("pgmpy.inference")
    truth = om.examples.asia_network()
    table = truth.simulate(20_000, seed=1)
    post = om.exact(table, ess=1, require=truth.edges, allow=truth.edges, seed=1, quiet=True)
    causal = inference.CausalInference(post.fit().to_pgmpy())
    for source, target in ("smoke", "dysp"), ("bronc", "dysp"), ("lung", "xray"):
        low, high = (
            causal.query([target], do={source: arm}, show_progress=False).get_value(
                **{target: "yes"}
            )
            for arm in ("no", "yes")
        )
        expected = {"difference": high - low, "ratio": high / low}
        expected["odds"] = high / low * (1 - low) / (1 - high)
        for scale, value in expected.items():
            effect = post.effect(source, target, scale=scale, draws=200)
            # pgmpy averages over the network's own population, and we over the table's rows.
            assert abs(effect.mean - value) < 4 * effect.mcse + (effect.upper - effect.lower) / 8

"""A new method or sampler needs only its own code and a registration."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.inference.estimates import Draws, Estimates, Feature
from ordermcmc.inference.mcmc.chain import Chain, Sampler
from ordermcmc.inference.mcmc.methods import mcmc_method
from ordermcmc.inference.method import Method
from ordermcmc.inference.registry import METHODS
from tests import naive
from tests.small_runs import chain_table


def every_dag(table, options):
    posterior = naive.dag_posterior(table, options.weighting)
    dags = np.array([pack_parents(dag, table.variables) for dag in posterior])
    return dags, np.array(list(posterior.values()))


def brute_force(table, options, context):
    dags, weights = every_dag(table, options)
    found = {name: count_feature(dags, name, weights=weights) for name in ("edge", "link")}
    features = {name: Feature(own, 0 * own) for name, own in found.items()}
    return Estimates(features, Draws(dags[None], weights=weights[None]), converged=True)


class State(NamedTuple):
    stream: np.ndarray


class IndependentDraws(Sampler):
    def __init__(self, table, options):
        self.target = every_dag(table, options)
        self.variables = self.width = table.variables

    def start(self, stream):
        return Chain(State(stream), 0, 0)

    def step(self, target, chain, block):
        rng = np.random.default_rng(chain.state.stream)
        dags = rng.choice(target[0], block.steps, p=target[1])
        chain.state.stream[:] = rng.bit_generator.random_raw(4)
        block.edge[:] = count_feature(dags, "edge")
        block.markov[:] = np.triu(count_feature(dags, "markov"))
        block.dags[:] = dags[block.keep]

    def step_cost(self, chain):
        return 10.0


@pytest.mark.parametrize(
    "method",
    [
        Method("toy", "a toy", "exact", brute_force, lambda *_: "We tried every DAG."),
        mcmc_method("toy", "a toy", IndependentDraws),
    ],
    ids=["exact", "mcmc"],
)
def test_a_toy_method_runs_reports_and_is_stored(method, monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "toy", method)
    table = chain_table(rows=30).iloc[:, :3]  # So few rows keep their literal posterior.
    options = {"method": "toy", "seed": 1, "out": tmp_path, "quiet": True}
    post = om.sample(table, **options)
    assert post.converged and "Method: a toy" in repr(post)
    assert ((post.edges - om.exact(table).edges).abs() <= 4.5 * post.mcse() + 2e-3).all(axis=None)
    assert "a toy" in (tmp_path / "report.html").read_text("utf-8")
    pd.testing.assert_frame_equal(om.load(tmp_path).edges, post.edges)
    if method.kind == "mcmc":
        resumed = om.sample(table, resume=True, report=False, **options)
        pd.testing.assert_frame_equal(resumed.edges, post.edges)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gibbs"}, "Use one of: order, exact"),
        ({"method": "structure", "weighting": "order"}, "only DAG weighting"),
    ],
)
def test_what_no_method_offers_is_refused(options, message):
    with pytest.raises(om.InputError, match=message):
        om.sample(chain_table(), **options)

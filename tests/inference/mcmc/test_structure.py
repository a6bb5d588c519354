from itertools import combinations

import numpy as np
import pytest

from ordermcmc.core.arrays import unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import SERIAL
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.run import Run
from ordermcmc.inference.mcmc.structure.sampler import StructureSampler
from ordermcmc.inference.registry import estimate
from ordermcmc.options import SamplingOptions
from tests import naive


def table_of(variables, bound, log_weight):
    """`log_weight(child, parents)` is None for a set that is left out."""
    return FamilyTable.from_sets(
        [
            {
                parents: weight
                for size in range(bound + 1)
                for parents in combinations(sorted(set(range(variables)) - {child}), size)
                if (weight := log_weight(child, parents)) is not None
            }
            for child in range(variables)
        ]
    )


def uneven_weight(child, parents):
    """1 requires 0, and 3 may not join 2, so that rows differ in their numbers of moves."""
    if (child == 1 and 0 not in parents) or {2, 3} <= set(parents):
        return None
    return np.sin(7 * child + 3 * sum(parents) + len(parents))


UNEVEN = table_of(4, 3, uneven_weight)
FAIR_PRIOR = table_of(4, 3, lambda _, parents: -np.log([1, 3, 3, 1][len(parents)]))
# Any two variables explain the third and one alone explains nothing, so three peaks are cut off
# from each other by 200 nats.
PARITY = table_of(3, 2, lambda child, parents: [0, -5, 200 + 0.5 * child][len(parents)])


def run(table, **options):
    return estimate(table, SamplingOptions(method="structure", seed=1, **options))


def largest_z(found, table, weighting="dag"):
    truth = naive.feature_posteriors(table, weighting)
    return max(
        (np.abs(feature.probability - truth[name]) / (feature.mcse + 1e-4)).max()
        for name, feature in found.features.items()
    )


@pytest.mark.parametrize("start", ["empty", "random", "greedy"])
def test_every_start_leads_to_the_posterior_and_keeps_required_edges(start):
    found = run(UNEVEN, start=start, tolerance=0.002)
    assert found.converged
    assert largest_z(found, UNEVEN) < 4
    assert found.features["edge"].probability[0, 1] == 1


def test_without_a_likelihood_it_gives_its_own_prior_and_not_that_of_orders():
    found = run(FAIR_PRIOR, tolerance=0.002)
    assert largest_z(found, FAIR_PRIOR) < 4
    assert largest_z(found, FAIR_PRIOR, "order") > 10


@pytest.mark.parametrize("move", ["toggles", "reversals", "redrawing_reversals"])
def test_each_move_alone_keeps_the_posterior(move):
    """Exact draws are still exact draws after it, though most of them have moved."""
    posterior = naive.dag_posterior(UNEVEN, "dag")
    sets, start = unpack_parents(UNEVEN.parents), UNEVEN.start
    rows = np.array([[sets.index(own, start[j]) for j, own in enumerate(dag)] for dag in posterior])
    before = np.random.default_rng(1).choice(rows, 8000, p=list(posterior.values()))
    sampler = StructureSampler(UNEVEN, SamplingOptions(method="structure", tempering=False))
    sampler.mix = sampler.mix._replace(
        **{"toggles": 0, "reversals": 0, "redrawing_reversals": 0, move: 8}
    )
    chain, after = sampler.start(new_stream(1)), []
    block = sampler.new_block(1, np.zeros(0, np.int64))
    for dag in before:
        chain.state.rows[0] = dag
        sampler.step(sampler.target, chain, block)
        after.append(chain.state.rows[0].copy())
    truth = naive.feature_posteriors(UNEVEN, "dag")["edge"]
    share = count_feature(UNEVEN.parents[after], "edge") / len(after)
    assert (after != before).any(axis=1).mean() > 0.4
    assert np.all(np.abs(share - truth) <= 4 * np.sqrt(np.abs(truth * (1 - truth)) / 8000) + 1e-9)


def test_tempering_crosses_between_peaks():
    found = run(PARITY, start="empty")
    assert found.converged
    assert found.diagnostics["round_trips"] > 100
    assert largest_z(found, PARITY) < 4


def test_without_tempering_stuck_chains_are_not_called_converged():
    """Redrawing both ends' parents crosses between these peaks by itself, so it is turned off."""
    options = SamplingOptions(method="structure", seed=1, tempering=False, chains=8)
    peaks = table_of(3, 2, lambda child, parents: [0, -100, 200][len(parents)])
    sampler = StructureSampler(peaks, options)
    sampler.mix = sampler.mix._replace(redrawing_reversals=0)
    stuck = Run(sampler, options)
    while stuck.largest_error is None:
        stuck.absorb(stuck.compute(SERIAL))
    found = stuck.estimates()
    assert found.diagnostics["levels"] == 1
    assert not found.converged and found.diagnostics["chain_gap"] > 0.2


def test_counts_agree_with_the_dags_on_more_than_64_columns():
    table = table_of(70, 1, lambda child, parents: sum(3 - abs(child - p) for p in parents))
    sampler = StructureSampler(table, SamplingOptions(method="structure"))
    _, block = sampler.advanced(sampler.start(new_stream(1)), 30, np.arange(30))
    assert block.edge[64:, 64:].sum() > 30
    assert np.array_equal(block.edge, count_feature(block.dags, "edge"))
    assert np.array_equal(block.markov, np.triu(count_feature(block.dags, "markov")))
    for dag in block.dags[::10]:
        assert not naive.dag_features(tuple(unpack_parents(dag)))["path"].diagonal().any()


def test_sets_that_single_edges_cannot_reach_are_refused():
    pruned = table_of(3, 2, lambda _, parents: None if len(parents) == 1 else 0.0)
    with pytest.raises(InputError, match="`weighting='dag'`"):
        run(pruned)

"""The mixed score is one smooth function of the table, whichever way it is computed."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from benchmarks.simulated_tables import simulate
from ordermcmc.core.arrays import pack_parents
from ordermcmc.models.flexible.scoring import level
from tests.models.tables import model_of

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")


def scorer_of(kind, rows=400, columns=8, **options):
    return model_of(simulate(kind, rows, columns, 3)[0], **options).scorer


def scores(scorer, child, sets):
    return scorer.score(np.full(len(sets), child), pack_parents(sets))


def links(frame):
    return om.exact(frame, hidden=0, quiet=True).links.loc[[*frame], [*frame]]


@pytest.mark.parametrize("kind", ["curved", "all together", "by group"])
def test_every_order_of_five_linked_columns_has_one_score(kind):
    scorer = scorer_of(kind)
    complete = [
        scorer.score(np.array(order), pack_parents([order[:place] for place in range(5)])).sum()
        for order in permutations(range(5))
    ]
    assert np.ptp(complete) < 1e-7 and abs(complete[0]) > 1


@pytest.mark.parametrize("kind", ["linear", "all together"])
def test_a_score_does_not_depend_on_what_was_scored_before(kind):
    sets = [own for size in range(8) for own in combinations(range(1, 8), size)]
    in_turn = scores(scorer_of(kind), 0, sets)
    order = np.random.default_rng(0).permutation(len(sets))
    shuffled = scores(scorer_of(kind), 0, [sets[own][::-1] for own in order])
    np.testing.assert_allclose(shuffled, in_turn[order], atol=1e-7)


def test_a_lattice_holds_the_scores_of_its_families():
    scorer, candidates, others = scorer_of("all together"), np.array([6, 1, 3, 2, 7]), [4, 5]
    lattice = scorer.of_subsets(0, candidates, np.array(others), np.full(8, np.inf))
    subsets = [candidates[mask >> np.arange(5) & 1 > 0].tolist() for mask in range(32)]
    for place, extra in enumerate([[], [4], [5]]):
        expected = scores(scorer, 0, [own + extra for own in subsets])
        np.testing.assert_allclose(lattice[:, place], expected, atol=1e-7)


def test_a_lattice_leaves_out_only_sets_that_a_subset_far_outweighs():
    frame, candidates = simulate("linear", 2000, 12, 1)[0], np.arange(1, 12)
    scorer = model_of(frame).scorer
    every, some = (
        scorer.of_subsets(0, candidates, candidates[:0], np.full(12, promise))[:, 0]
        for promise in (np.inf, 0.0)
    )
    assert np.isneginf(some).mean() > 0.05 and np.isfinite(every).all()
    for before in range(0, 2**11, 37):
        fits = np.arange(2**11) & ~before == 0
        assert np.ptp([np.logaddexp.reduce(own[fits]) for own in (every, some)]) < 1e-3


def test_in_a_linear_table_a_parent_gains_its_log_likelihood_ratio():
    frame = simulate("linear", 2000, 6, 3)[0]
    scorer, values = model_of(frame).scorer, (frame - frame.mean()).to_numpy()
    sets = [[], [1], [1, 2], [1, 2, 3], [1, 2, 3, 4], [1, 2, 3, 4, 5]]
    left = [
        values[:, 0] - values[:, own] @ np.linalg.pinv(values[:, own]) @ values[:, 0]
        for own in sets
    ]
    ratios = -1000 * np.diff(np.log(np.var(left, axis=1)))
    penalties = ratios - np.diff(scores(scorer, 0, sets))
    assert ratios.max() > 100 and (penalties > 2).all() and (penalties < 6 + 0.01 * ratios).all()


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}])
def test_rows_may_be_summed_in_blocks(monkeypatch, options):
    frame = simulate("all together", 400, 5, 3)[0]
    frame = frame.assign(site=np.arange(400) % 30, size=np.sin(np.arange(400) % 30))
    sets = [[1], [1, 2], [2, 3, 5]]
    whole = scores(model_of(frame, **options).scorer, 0, sets)
    monkeypatch.setattr(level, "MOST_CELLS", 2000)
    np.testing.assert_allclose(scores(model_of(frame, **options).scorer, 0, sets), whole, atol=1e-6)


@pytest.mark.parametrize(("share", "most"), [(0, 0.2), (0.05, 0.25)])
def test_one_row_moves_no_link_far(share, most):
    """Faint curves everywhere leave many links in doubt, as real tables do."""
    rng, columns = np.random.default_rng(5), []
    for _ in range(7):
        curves = [rng.normal(0, 0.25) * own + rng.normal(0, 0.2) * abs(own) for own in columns]
        columns.append(sum(curves, rng.normal(size=400)))
    frame = pd.DataFrame(np.transpose(columns)).add_prefix("v").mask(rng.random((400, 7)) < share)
    whole = links(frame)
    assert whole.stack().between(0.1, 0.9).sum() >= 6
    assert max((links(frame.drop(row)) - whole).abs().max(axis=None) for row in range(5)) < most

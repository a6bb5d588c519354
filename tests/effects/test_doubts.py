"""What the data cannot tell is said."""

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.core.graphs.equivalence import compelled_parents
from ordermcmc.effects.identification import EquivalenceClass

RNG = np.random.default_rng(0)
A, B, C = RNG.normal(size=(3, 1000))


def test_a_pair_has_a_value_under_each_direction():
    table = pd.DataFrame({"x": A, "y": 2 * A + B})
    effect = om.exact(table, seed=1, quiet=True).effect("x", "y", (0, 1))
    assert not effect.identified and effect.unsettled == [("x", "y")]
    assert effect.readings["mean"].tolist() == pytest.approx([2, 0], abs=0.1)
    assert effect.given_path.mean == pytest.approx(2, abs=0.1)
    assert (effect.mean, effect.lower) == pytest.approx((1, 0), abs=0.1)
    assert "'x' and 'y'" in effect.warnings[0]
    assert om.exact(table, forbid=("y", "x"), seed=1, quiet=True).effect("x", "y").identified


def test_a_collider_or_an_experiment_settles_it():
    collider = om.exact(pd.DataFrame({"x": A, "z": C, "y": A + C + B}), seed=1, quiet=True)
    assert collider.effect("x", "y").identified and collider.effect("y", "x").identified
    table = pd.DataFrame({"x": A, "y": A + B, "set": np.resize(["x", ""], 1000)})
    assert om.exact(table, interventions="set", seed=1, quiet=True).effect("x", "y").identified


def test_a_direction_that_wins_by_counting_is_not_settled():
    """The hub of a star stands first in most orders that fit it."""
    leaves = pd.DataFrame(A[:, None] + RNG.normal(size=(1000, 9))).add_prefix("leaf")
    post = om.exact(leaves.assign(hub=A), max_parents=2, seed=1, quiet=True)
    effect = post.effect("hub", "leaf0", (0, 1))
    assert effect.probability > 0.9 and not effect.identified
    assert effect.readings["mean"].tolist()[:2] == pytest.approx([1, 0], abs=0.15)
    assert not post.total_effects().identified.any()


def test_a_confounder_that_may_be_a_mediator_is_named():
    table = pd.DataFrame({"x": A + B, "z": A, "y": (A + B) + 2 * A + C})
    effect = om.exact(table, outcome="y", seed=1, quiet=True).effect("x", "y", (0, 1))
    assert effect.unsettled == [("x", "z")]
    assert effect.readings["mean"].tolist() == pytest.approx([2, 1], abs=0.15)


@pytest.mark.parametrize("seed", range(10))
def test_a_turned_edge_stays_in_its_equivalence_class(seed):
    network = om.examples.random_network(7, edges=6 + seed, max_parents=6, seed=seed)
    dag = pack_parents([family.parents for family in network.families])
    own = EquivalenceClass(dag, compelled_parents(dag[None])[0])
    for child, parents in enumerate(own.dag):
        for parent in parents:
            turned = own.member_with(child, parent)
            assert (turned is None) == (parent in own.parents[child])
            if turned:
                assert child in turned[parent]
                assert om.shd(dict(enumerate(turned)), dict(enumerate(own.dag))) == 0


def test_a_contrast_beyond_the_table_is_named():
    post = om.exact(pd.DataFrame({"x": A, "y": A + B}), root="x", seed=1, quiet=True)
    assert post.effect("x", "y", (0, 9)).outside == [("x", 9)]
    assert "extrapolation" in repr(post.effect("x", "y", (0, 9)))
    assert not post.effect("x", "y", (0, 2)).warnings


@pytest.mark.parametrize(("steepness", "is_poor"), [(0.5, False), (8, True)])
def test_groups_that_do_not_overlap_are_named(steepness, is_poor):
    treated = steepness * A + B > 0
    table = pd.DataFrame({"age": A, "treated": treated, "y": A + treated + C})
    effect = om.exact(table, tiers=[["age"], ["treated"], ["y"]], seed=1, quiet=True).effect(
        "treated", "y"
    )
    assert ("overlap poorly" in repr(effect)) == is_poor


def test_the_e_value_follows_from_the_risk_ratio():
    table = pd.DataFrame({"x": A > 0, "y": np.where(A > 0, 0, 1) < B})
    post = om.exact(table, root="x", seed=1, quiet=True)
    effect = post.effect("x", "y", scale="ratio")
    for ratio, value in (effect.mean, effect.e_value), (effect.lower, effect.e_value_of_interval):
        assert value**2 / (2 * value - 1) == pytest.approx(ratio)  # The bounding factor.
    assert post.effect("x", "y", (True, False)).e_value == pytest.approx(effect.e_value, rel=0.02)

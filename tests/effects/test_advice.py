"""What to adjust for, and what to set next."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.effects.adjustment import Criterion
from ordermcmc.effects.networks import DrawnDags


def linear_table(edges, rows=3000):
    rng, dag = np.random.default_rng(0), {}
    for parent, child in edges:
        dag.setdefault(parent, [])
        dag[child] = [*dag.pop(child, []), parent]
    table = {}
    while len(table) < len(dag):
        for child in [c for c in dag if c not in table and set(dag[c]) <= set(table)]:
            table[child] = sum(table[parent] for parent in dag[child]) + rng.normal(size=rows)
    return pd.DataFrame(table)


@pytest.mark.parametrize("seed", range(4))
def test_a_set_is_valid_just_where_a_regression_on_it_gives_the_effect(seed):
    network = om.examples.random_network(6, kind="gaussian", edges=8, seed=seed)
    slopes = np.zeros((6, 6))
    for family in network.families:
        slopes[list(family.parents), family.child] = family.mean[1:]
    total = np.linalg.inv(np.eye(6) - slopes)
    covariance = total.T @ total
    drawn = DrawnDags(pack_parents([own.parents for own in network.families])[None], np.ones(1))
    for source, target in permutations(range(6), 2):
        criterion, others = Criterion(drawn, (source,), target), {*range(6)} - {source, target}
        for members in (own for size in range(5) for own in combinations(others, size)):
            given = [source, *members]
            slope = np.linalg.solve(covariance[np.ix_(given, given)], covariance[given, target])[0]
            assert criterion.holds(members)[0] == (abs(slope - total[source, target]) < 1e-9)


def test_confounders_are_in_the_best_set_and_each_bad_control_is_named():
    edges = [("z", "x"), ("z", "y"), ("x", "m"), ("m", "y"), ("y", "late")]
    edges += [("u", "x"), ("u", "both"), ("v", "both"), ("v", "y")]
    post = om.exact(linear_table(edges), require=edges, allow=edges, seed=1, quiet=True)
    sets = post.adjustment_sets("x", "y")
    assert (sets.adjust[0], sets.probability[0]) == (("z",), pytest.approx(1))
    assert sets.probability[sets.adjust == ()].tolist() == [0]
    roles = dict(post.bad_controls("x", "y")[["variable", "role"]].to_numpy())
    assert roles == {"m": "mediator", "late": "descendant", "both": "collider"}


def test_a_set_is_as_probable_as_the_networks_in_which_it_is_valid():
    table = linear_table([("z", "x"), ("z", "y"), ("x", "y")])
    post = om.exact(
        table.assign(batch=np.resize(["a", "b"], 3000)),
        method="enumerate",
        outcome="y",
        covariate="batch",
        quiet=True,
    )
    sets = post.adjustment_sets("x", "y").set_index("adjust").probability.to_dict()
    assert sets == pytest.approx({("z", "batch"): 0.5, ("batch",): 0.5}, abs=1e-6)


def test_the_middle_of_a_chain_teaches_most_and_a_settled_variable_nothing():
    table = linear_table([("a", "b"), ("b", "c")]).assign(
        lone=np.random.default_rng(1).normal(size=3000)
    )
    post = om.exact(table, weighting="dag", seed=1, quiet=True)
    bits = post.next_experiment().set_index("variable").expected_information
    assert bits.index[0] == "b" and bits["lone"] == 0
    assert bits["b"] == pytest.approx(np.log2(3), abs=0.15)  # It tells three DAGs apart.
    assert (
        om.exact(table, root="a", seed=1, quiet=True).next_experiment().expected_information.max()
        < 0.2
    )


def test_an_experiment_for_one_effect_keeps_to_its_part_of_the_graph():
    post = om.exact(linear_table([("x", "y"), ("a", "b"), ("b", "c")]), seed=1, quiet=True)
    assert post.next_experiment().variable[0] == "b"
    bits = post.next_experiment("x", "y").set_index("variable").expected_information
    assert bits["x"] > bits["y"] > 2 and bits["b"] < 0.1


def test_dagitty_gets_the_roles_the_open_directions_and_plain_names():
    table = linear_table([("x", "y"), ('a "b"', "y"), ("p", "q")])
    text = om.to_dagitty(om.exact(table, seed=1, quiet=True), "x", "y")
    lines = {line.strip() for line in text.splitlines()}
    assert {"pdag {", '"x" [exposure]', '"y" [outcome]', '"p" -- "q"', r'"a \"b\"" -> "y"'} <= lines
    assert om.to_dagitty([("x", "y")]).split() == [
        "dag",
        "{",
        '"x"',
        '"y"',
        '"x"',
        "->",
        '"y"',
        "}",
    ]

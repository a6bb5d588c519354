"""What must hold for BGe, the Gaussian likelihoods and the mixed score on any table."""

import pickle
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents
from tests.models.tables import every_kind, measurements, model_of, score_of

LINEAR = ["bge", "bic", "aic", "loglik"]
each_linear_score = pytest.mark.parametrize("score", LINEAR)
each_score = pytest.mark.parametrize("score", [*LINEAR, "mixed"])


def table_for(score, seed=0):
    return every_kind(seed=seed) if score == "mixed" else measurements(seed=seed)


def all_scores(model, largest=3):
    variables = range(len(model.dataset.columns))
    families = [
        (child, parents)
        for child in variables
        for size in range(largest + 1)
        for parents in combinations([other for other in variables if other != child], size)
    ]
    children, parents = zip(*families, strict=True)
    return np.array(children), model.scorer.score(np.array(children), pack_parents(parents))


def with_rows(model, rows):
    """The model on other rows of its table, with its coding kept."""
    dataset = model.dataset
    columns, covariates = (
        tuple(replace(column, values=column.values[rows]) for column in group)
        for group in (dataset.columns, dataset.covariates)
    )
    return model.with_data(
        replace(dataset, columns=columns, covariates=covariates, weights=None, intervened=None)
    )


def values_of(model):
    columns = (*model.dataset.columns, *model.dataset.covariates)
    return np.array([column.values for column in columns], float)


@each_score
@pytest.mark.parametrize("seed", range(3))
def test_equivalent_dags_get_equal_scores(score, seed):
    model = model_of(table_for(score, seed), score=score)
    chosen = np.random.default_rng(seed).choice(model.dataset.names, 4, replace=False)
    complete_dags = [
        sum(score_of(model, child, order[:place]) for place, child in enumerate(order))
        for order in permutations(chosen)
    ]
    assert np.ptp(complete_dags) < 1e-8
    a, b, c, _ = chosen
    chain = score_of(model, a) + score_of(model, b, [a]) + score_of(model, c, [b])
    collider = score_of(model, a) + score_of(model, b, [a, c]) + score_of(model, c)
    assert abs(chain - collider) > 1e-3


@each_score
@pytest.mark.parametrize("covariate", [False, True])
def test_the_fast_paths_agree_with_single_families(score, covariate):
    frame = table_for(score)
    model = model_of(frame, score=score, covariate=list(frame.columns[:1]) if covariate else [])
    scorer = pickle.loads(pickle.dumps(model.scorer))
    extras = np.arange(scorer.variables)
    bases = [(), (0,), (0, 3), (2, 3), (0, 2, 3), (3,)]
    for child in extras:
        own = [base for base in bases if child not in base]
        for base, row in zip(own, scorer.extend(child, pack_parents(own), extras), strict=True):
            sets = pack_parents([{*base, extra} - {child} for extra in extras])
            singles = scorer.score(np.full(len(sets), child), sets)
            singles[[child, *base]] = -np.inf
            assert row == pytest.approx(singles, abs=1e-8)
    triples, pairs = scorer.joint(pack_parents([(2, 3)])), scorer.joint(pack_parents([(3,)]))
    assert triples - pairs[2] == pytest.approx(scorer.score(extras[:2], pack_parents([(2, 3)] * 2)))


@pytest.mark.parametrize("convention", ["standard", "bnlearn", "bidag"])
@pytest.mark.parametrize("parents", [(), (0,), (0, 3, 4)])
def test_bge_is_the_product_of_one_step_predictions(convention, parents):
    model = model_of(measurements(rows=25), score="bge", bge_convention=convention, bge_am=2.5)
    values = values_of(model)
    steps = [
        with_rows(model, slice(row)).scorer.fit(1, parents).log_density(values[:, [row]])[0]
        for row in range(25)
    ]
    assert sum(steps) == pytest.approx(
        model.scorer.score(np.array([1]), pack_parents([parents]))[0]
    )


def test_the_likelihood_is_that_of_least_squares_and_never_falls():
    frame = measurements()
    model, rows = model_of(frame, score="loglik"), len(frame)
    nested = [score_of(model, "e", "abcd"[:size]) for size in range(5)]
    assert (np.diff(nested) >= 0).all()
    residual = np.linalg.lstsq(frame[["a", "b"]].assign(one=1), frame["e"])[1][0]
    assert nested[2] == pytest.approx(-rows / 2 * (np.log(2 * np.pi * residual / rows) + 1))
    for score, penalty in [("aic", 4), ("bic", 4 * np.log(rows) / 2)]:
        assert score_of(model_of(frame, score=score), "e", "ab") == pytest.approx(
            nested[2] - penalty
        )


@each_score
@pytest.mark.parametrize(("factor", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e9), (-1e150, 0)])
def test_units_change_only_a_constant_of_that_child(score, factor, shift):
    frame = table_for(score)
    children, before = all_scores(model_of(frame, score=score))
    frame[frame.columns[1]] = frame[frame.columns[1]] * factor + shift
    _, after = all_scores(model_of(frame, score=score))
    jacobian = -len(frame) * np.log(abs(factor)) * (children == 1) * (score != "mixed")
    assert after - jacobian == pytest.approx(before, abs=1e-5)


@each_score
def test_a_weight_is_a_repeated_row(score):
    frame = table_for(score)
    weights = np.random.default_rng(1).integers(0, 4, len(frame))
    _, weighted = all_scores(model_of(frame.assign(w=weights), score=score, weights="w"))
    repeated = frame.loc[frame.index.repeat(weights)].reset_index(drop=True)
    assert weighted == pytest.approx(all_scores(model_of(repeated, score=score))[1], abs=1e-7)


@each_linear_score
def test_an_intervened_row_leaves_only_that_variables_score(score):
    frame = table_for(score)
    first, second, third = frame.columns[:3]
    targets = [f"{first};{third}"] * 10 + [f"{second};{third}"] * 15 + [third] * (len(frame) - 25)
    model = model_of(frame.assign(set=targets), score=score, interventions="set")
    children, scores = all_scores(model)
    for child, kept in enumerate(~model.dataset.intervened):
        expected = all_scores(with_rows(model, kept))[1] if kept.any() else np.zeros(len(scores))
        if child == 2 and score == "aic":
            continue  # With no rows, only AIC's penalty is left.
        assert scores[children == child] == pytest.approx(expected[children == child], abs=1e-7)
    assert not model.scorer.has_joint


@each_linear_score
def test_a_covariate_is_a_parent_of_every_family(score):
    frame = table_for(score)
    covariates, (child, parent) = list(frame.columns[:2]), frame.columns[3:5]
    adjusted = model_of(frame, score=score, covariate=covariates)
    as_parents = score_of(model_of(frame, score=score), child, [*covariates, parent])
    assert score_of(adjusted, child, [parent]) == pytest.approx(as_parents)


def test_gaussian_scores_adjust_for_categories():
    frame = every_kind()[["p", "q", "x", "y"]]
    dummies = [frame["p"] == "no", frame["q"] == "red", frame["q"] == "blue"]
    design = np.column_stack([np.ones(len(frame)), frame["x"], *dummies])
    residual = np.linalg.lstsq(design, frame["y"])[1][0] / len(frame)
    expected = -len(frame) / 2 * (np.log(2 * np.pi * residual) + 1) - 6
    adjusted = model_of(frame, score="aic", covariate=["p", "q"])
    assert score_of(adjusted, "y", "x") == pytest.approx(expected)


@each_score
def test_the_order_of_rows_and_columns_does_not_matter(score):
    frame = table_for(score)
    child, *parents = frame.columns[:5]
    shuffled = frame.sample(frac=1, random_state=1).reset_index(drop=True).iloc[:, ::-1]
    scores = [score_of(model_of(table, score=score), child, parents) for table in (frame, shuffled)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-8)

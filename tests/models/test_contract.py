"""What every registered local model must do, on each kind of table that it can read."""

import pickle
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.families.search.colex import all_sets
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.registry import CUSTOM, MODELS, LocalModel
from ordermcmc.models.scorer import Scorer
from ordermcmc.options import Options
from tests.models.tables import every_kind, measurements, model_of

ROWS, DECISIVE = 120, 10
NETWORK = om.examples.random_network(5, edges=6, seed=1)
TABLES = {
    "categories": NETWORK.simulate(ROWS, seed=1),
    "measurements": measurements(ROWS),
    "scales": every_kind(ROWS)[["p", "x", "s", "y", "o"]],
    "every kind": every_kind(ROWS)[["x", "p", "q", "y", "o"]],
}
FAMILIES = [(0, ()), (1, (0,)), (3, (1, 2)), (2, (0, 1, 3))]


def own_score(child, parents):
    return -1.5 * len(parents)


@cache
def bound(name, table, has_roles=False, **settings):
    """The model of a table. Its roles are weights, interventions and a covariate."""
    frame = TABLES[table]
    if "prior_network" in MODELS[name].settings:
        settings["prior_network"] = om.examples.random_network(5, seed=2)
    if has_roles:
        first, _, third = frame.columns[:3]
        frame = frame.assign(
            n=np.resize([1, 2.5, 0, 1], ROWS), set=np.resize(["", third, ""], ROWS)
        )
        settings |= {"weights": "n", "interventions": "set", "covariate": first}
    elif table == "scales":
        frame = frame.drop(columns="p")
    score = own_score if name == CUSTOM else name
    return model_of(frame, score=score, **settings)


def cases(wanted=lambda local: True, roles=(False, True)):
    found = []
    for name, local in MODELS.items():
        for table, has_roles in ((table, role) for table in TABLES for role in roles):
            try:
                bound(name, table, has_roles)
            except om.InputError:
                continue
            if wanted(local):
                found.append((name, table, has_roles))
    return pytest.mark.parametrize(("name", "table", "has_roles"), found)


def one_row(scorer, row=5):
    return {number: values[[row]] for number, values in enumerate(scorer.design.values)}


def grid_of(column):
    """Values that cover the column's range, and the width that each stands for."""
    if column.levels:
        return np.arange(len(column.levels)), 1.0
    grid = column.values.mean() + column.values.std() * np.sinh(np.linspace(-5, 5, 4001))
    return grid, np.gradient(grid)


def test_the_help_names_every_model():
    (text,) = (spec.metadata["help"] for spec, _ in Options().items() if spec.name == "score")
    assert set(MODELS) - {CUSTOM} <= set(text.replace(",", " ").replace(".", " ").split())


@cases()
def test_the_fast_paths_equal_their_definitions(name, table, has_roles):
    scorer = pickle.loads(pickle.dumps(bound(name, table, has_roles).scorer))
    for child in range(scorer.variables):
        others = np.delete(np.arange(scorer.variables), child)
        bases = pack_parents([own for size in range(3) for own in combinations(others, size)])
        extras = np.arange(scorer.variables)
        expected = Scorer.extend(scorer, child, bases, extras)
        np.testing.assert_allclose(scorer.extend(child, bases, extras), expected, atol=1e-7)
    if scorer.has_joint:
        # Any constant may be added to g.
        found, expected = (
            np.concatenate([joint(scorer, all_sets(scorer.variables, size)) for size in range(3)])
            for joint in (type(scorer).joint, Scorer.joint)
        )
        assert np.ptp(found - expected) < 1e-7


@cases(lambda local: local.has_prior)
def test_a_score_is_the_evidence_of_its_fit_or_agrees_where_either_is_decisive(
    name, table, has_roles
):
    scorer, gains = bound(name, table, has_roles).scorer, []
    for child in range(scorer.variables):
        others = np.delete(np.arange(scorer.variables), child)
        bases = pack_parents([own for size in range(3) for own in combinations(others, size)])
        children = np.full(len(bases), child)
        both = np.array([scorer.score(children, bases), Scorer.score(scorer, children, bases)])
        if not MODELS[name].is_approximate:
            np.testing.assert_allclose(*both, atol=1e-7)
        # A fit shrinks an idle parent away for nothing, so each set stands for its best subset.
        members = [set(own) - {-1} for own in bases.tolist()]
        is_subset = np.array([[{*own} <= other for own in members[1:]] for other in members[1:]])
        gains.append(np.where(is_subset, (both - both[:, :1])[:, None, 1:], -np.inf).max(axis=2))
    by_score, by_fit = np.hstack(gains)
    assert by_fit.max() > DECISIVE or not MODELS[name].is_approximate
    assert (by_fit[by_score > DECISIVE] > 0).all() and (by_score[by_fit > DECISIVE] > 0).all()


@cases(lambda local: not local.has_prior, roles=[False])
def test_a_score_without_a_prior_has_no_posterior(name, table, has_roles):
    with pytest.raises(om.InputError, match="no prior"):
        bound(name, table, has_roles).scorer.fit(0, ())


@cases()
def test_densities_integrate_to_1_and_samples_follow_them(name, table, has_roles):
    scorer, rng = bound(name, table, has_roles).predictive(), np.random.default_rng(0)
    for child, parents in FAMILIES:
        fit, (grid, width) = scorer.fit(child, parents), grid_of(scorer.design.columns[child])
        assert (fit.child, set(fit.parents)) == (
            child,
            set(scorer.design.regressors(child, parents)),
        )
        for conditional in fit, fit.draw(rng):
            mass = np.exp(conditional.log_density(one_row(scorer) | {child: grid})) * width
            assert mass.sum() == pytest.approx(1, abs=1e-4)
            rows = {number: value.repeat(4000) for number, value in one_row(scorer).items()}
            drawn = np.sort(conditional.sample(rows, 4000, rng))
            below = drawn.searchsorted(grid, "right") / len(drawn)
            assert np.abs(below - mass.cumsum()).max() < stats.kstwo.isf(1e-5, len(drawn))


@cases()
def test_the_arms_of_an_experiment_share_their_noise(name, table, has_roles):
    scorer = bound(name, table, has_roles).predictive()
    for child, parents in FAMILIES[1:]:
        fit, values = scorer.fit(child, parents), dict(enumerate(scorer.design.values))
        arms = np.array([values[parents[0]], values[parents[0]][::-1]])
        both, *each = (
            fit.sample(values | {parents[0]: own}, arms.shape[1], np.random.default_rng(0))
            for own in (arms, *arms)
        )
        np.testing.assert_allclose(both, each)


@cases(lambda local: local.is_exact, roles=[False])
def test_exact_models_predict_by_a_ratio_of_evidences(name, table, has_roles):
    scorer = bound(name, table, has_roles, ess=3.0).scorer
    weights = np.ones(ROWS)
    weights[5] = 0
    without = scorer.with_data(replace(scorer.design.dataset, weights=weights))
    for child, parents in FAMILIES:
        if table == "scales" and scorer.design.columns[child].levels:
            continue  # The score is a density of the levels' values, not a probability.
        before, after = without.fit(child, parents), scorer.fit(child, parents)
        ratio = after.log_evidence - before.log_evidence
        assert before.log_density(one_row(scorer)).item() == pytest.approx(ratio, abs=1e-8)


@cases(lambda local: local.has_prior)
def test_drawn_parameters_average_to_the_predictive(name, table, has_roles):
    scorer, rng = bound(name, table, has_roles).scorer, np.random.default_rng(0)
    for child, parents in FAMILIES:
        column, fit = scorer.design.columns[child], scorer.fit(child, parents)
        values = one_row(scorer)
        if column.levels:
            values[child] = np.arange(len(column.levels))
        drawn = np.exp([fit.draw(rng).log_density(values) for _ in range(1000)])
        assert drawn.std(axis=0).max() > 0 or not (parents or column.is_continuous)
        error = drawn.std(axis=0) / np.sqrt(len(drawn))
        # A table's rare levels have skewed draws. A logistic predictive is that of the mode, which
        # is off by about the draws' variance.
        at_mode = 0.02 + drawn.var(axis=0)
        slack = bool(column.levels) * (0.005 if MODELS[name].is_exact else at_mode)
        assert (
            abs(drawn.mean(axis=0) - np.exp(fit.log_density(values))) <= 4 * error + slack
        ).all()


@cases(lambda local: local.is_equivalent, roles=[False])
def test_equivalent_dags_tie(name, table, has_roles):
    scorer = bound(name, table, has_roles).scorer
    complete = [
        scorer.score(np.array(order), pack_parents([order[:place] for place in range(4)])).sum()
        for order in permutations(range(4))
    ]
    assert np.ptp(complete) < 1e-7


@dataclass(eq=False)
class UnitNormal(LocalPosterior):
    """A child is the sum of its parents plus standard normal noise."""

    child: int
    parents: tuple[int, ...]
    log_evidence: float = 0.0

    def log_density(self, values):
        return stats.norm.logpdf(values[self.child], sum(values[p] for p in self.parents))

    def sample(self, values, rows, rng):
        return sum(values[p] for p in self.parents) + rng.normal(size=rows)

    def draw(self, rng):
        return self


class Sums(Scorer):
    def fit(self, child, parents):
        fit = UnitNormal(child, self.design.regressors(child, parents))
        weights = self.design.dataset.row_weights(child)
        return replace(fit, log_evidence=weights @ fit.log_density(self.design.values))


def test_a_new_model_needs_only_fit_and_a_registration(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "sums", LocalModel("sums", "sums", "They add up.", "", Sums))
    a, b, noise = np.random.default_rng(0).normal(size=(3, 100))
    frame = pd.DataFrame({"a": a, "b": b, "c": a + b + noise})
    om.exact(frame, score="sums", out=tmp_path, report=False, quiet=True)
    post = om.load(tmp_path)
    assert post.edges["c"].tolist() == pytest.approx([1, 1, 0], abs=1e-3)
    answer = post.predict(pd.DataFrame({"a": [1.0], "b": [2.0]}), "c")
    assert answer[["mean", "sd"]].iloc[0].tolist() == pytest.approx([3, 1], abs=0.03)
    frame.loc[:4, "a"] = np.nan
    post = om.sample(frame, score="sums", tolerance=0.05, seed=1, quiet=True)
    assert post.edges["c"].tolist() == pytest.approx([1, 1, 0], abs=1e-3)

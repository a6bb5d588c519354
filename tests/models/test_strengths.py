"""`ess="auto"`: its definition, and what it makes of noise and of modest effects."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import gammaln, log_softmax, logsumexp

import ordermcmc as om
from ordermcmc.models.dirichlet import prior
from tests.models.tables import log_bayes_factor, model_of

STRENGTHS = np.array(prior.STRENGTHS)


def labelled(codes):
    return pd.DataFrame({f"x{n}": pd.Categorical(own.astype(str)) for n, own in enumerate(codes)})


def log_evidence(frame, columns):
    """g of a set, from the dense table of its counts."""

    def by_strength(names):
        counts = frame.groupby(list(names), observed=False).size().to_numpy()
        alphas = STRENGTHS[:, None] / len(counts)
        rising = (gammaln(alphas + counts) - gammaln(alphas)).sum(axis=1)
        return rising + gammaln(STRENGTHS) - gammaln(STRENGTHS + len(frame))

    pairs = len(columns) * (len(columns) - 1) / 2
    weights = np.log(prior.PRIOR_ODDS)
    weights = log_softmax(weights - prior.UNTESTED_PAIR * pairs / (1 + len(frame) / STRENGTHS))
    for margin in (by_strength([name]) for name in columns):
        gain = np.maximum.accumulate(margin) - margin[0]
        weights -= np.minimum(gain, prior.MOST_DISCOUNT * len(frame))
    return logsumexp(weights + by_strength(columns)) if columns else 0.0


@pytest.mark.parametrize(("levels", "rows"), [(3, 50), (2, 9000), (70, 400)])
@pytest.mark.parametrize("parents", [[], ["x1"], ["x1", "x2"]])
def test_a_score_is_a_ratio_of_sums_over_strengths(levels, rows, parents):
    rng = np.random.default_rng(0)
    codes = rng.integers(levels, size=(3, rows))
    codes[0] = np.where(rng.random(rows) < 0.2, codes[1], codes[0])
    frame = labelled(codes)
    expected = log_evidence(frame, ["x0", *parents]) - log_evidence(frame, parents)
    assert om.family_score(frame, "x0", parents) == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("columns", "levels", "rows"),
    [(7, 10, 120), (8, 5, 30), (6, 20, 400), (6, 150, 1500), (4, 200, 300)],
)
def test_unrelated_columns_have_no_probable_link(columns, levels, rows):
    frame = labelled(np.random.default_rng(1).integers(levels, size=(columns, rows)))

    def strongest(**options):
        return (
            om.exact(frame, categorical=list(frame), quiet=True, **options)
            .feature("link")
            .probability.max()
        )

    assert strongest() < 0.35 and strongest(ess=1) > 0.6


@pytest.mark.parametrize("evenness", [0.5, 5, 1e9])
@pytest.mark.parametrize(("levels", "rows"), [(3, 20), (11, 30), (40, 100), (200, 300), (30, 3000)])
def test_parents_that_give_each_row_its_own_cell_explain_nothing(levels, rows, evenness):
    rng = np.random.default_rng(2)
    shares = rng.dirichlet([evenness] * levels, 11)
    frame = labelled([rng.choice(levels, rows, p=own) for own in shares])
    model = model_of(frame, categorical=list(frame))
    for size in (3, 6, 10):
        assert log_bayes_factor(model, "x0", frame.columns[1 : size + 1]) < -1


@pytest.mark.parametrize("risks", [(0.56, 0.56, 0.43), (0.18, 0.18, 0.09), (0.07, 0.07, 0.015)])
def test_a_modest_effect_of_a_randomised_arm_is_not_dismissed(risks):
    events = np.concatenate([np.arange(300) < round(300 * risk) for risk in risks])
    frame = labelled([np.repeat(np.arange(3), 300), events])
    assert 1e-3 < stats.chi2_contingency(pd.crosstab(frame.x0, frame.x1)).pvalue < 5e-3
    assert log_bayes_factor(model_of(frame), "x1", ["x0"]) > 0
    shuffled = frame.assign(x1=frame.x1.sample(frac=1, random_state=0).to_numpy())
    assert log_bayes_factor(model_of(shuffled), "x1", ["x0"]) < -1


def test_a_fitted_tables_intervals_and_dirichlet_follow_its_draws():
    frame = labelled(np.random.default_rng(3).integers(3, size=(2, 60)))
    network = om.exact(frame, quiet=True).fit([("x0", "x1")])
    assert np.sort(network.families[1].strengths.weights)[-2] > 0.1
    rng, found = np.random.default_rng(0), network.parameters("x1", interval=0.8)
    drawn = np.array([network.families[1].draw(rng).probabilities.ravel() for _ in range(4000)])
    for name, share in (("lower", 0.1), ("upper", 0.9)):
        below = (drawn < found[name].to_numpy()).mean(axis=0)
        np.testing.assert_allclose(below, share, atol=4 * 0.3 / np.sqrt(4000))
    for own, alpha in zip(
        np.split(drawn, 3, axis=1), found.alpha.to_numpy().reshape(3, 3), strict=True
    ):
        assert stats.dirichlet.var(alpha).sum() == pytest.approx(own.var(axis=0).sum(), rel=0.1)


def test_a_stored_run_keeps_the_choice_and_says_so(tmp_path):
    table = om.examples.asia(200, seed=1)[["smoke", "bronc", "dysp"]]
    post = om.exact(table, out=tmp_path, report=False, seed=1, quiet=True)
    loaded = om.load(tmp_path)
    assert loaded.summary()["ess"] == "auto" and "(ess auto)" in repr(loaded)
    pd.testing.assert_frame_equal(loaded.predict(table, "dysp"), post.predict(table, "dysp"))
    check = om.sensitivity(table, method="exact", priors=[], weightings=[], quiet=True)
    assert list(check.runs) == ["baseline", "ess=0.1", "ess=1", "ess=10"]

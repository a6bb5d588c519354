"""Imputation against the exact sum over every completion."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents
from ordermcmc.core.progress import Progress
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import open_workers
from ordermcmc.families.model import build_model
from ordermcmc.inference.checkpoint import Checkpoint
from ordermcmc.inference.mcmc.missing import chances, counts, gaps, sampler
from ordermcmc.inference.mcmc.missing.structural_em import new_imputer, scored_model
from ordermcmc.inference.method import Context
from ordermcmc.inference.registry import method_of, with_weighting
from ordermcmc.options import ModelOptions, SamplingOptions
from tests.completions import every_completion, exact_features, small_table, with_roles

HOLES = [(0, 0), (1, 0), (1, 3), (2, 5), (0, 7)]
COVARIATE_HOLES = [(0, 0), (1, 1), (3, 2)]
WEIGHTS, SET_ROWS = [1, 1, 1, *[2] * 9], [0, 1, 4, 5]
LEVELS = small_table("ccc", HOLES)
NUMBERS = small_table("nnn", HOLES[:2], rows=8)
COLLIDER = pack_parents([(), (0, 2), ()])


def exactly(score="auto", **options):
    """With a fixed strength, so that the chains draw the cells."""
    return ModelOptions(score=score, ess=2, **options)


def sample_with_gaps(dataset, model, options, **context):
    model, options = build_model(dataset, model), with_weighting(options)
    method, context = method_of(options), Context(model=model, **context)
    pooled = scored_model(model, context.workers, context.progress)
    table = method.table(pooled, context)
    return table, *method.impute(pooled, table, options, context)


def with_every_role(kinds):
    return with_roles(small_table(kinds, COVARIATE_HOLES, covariates=1), WEIGHTS, SET_ROWS)


def assert_cells_follow_their_posterior(model, draws, drawn_under=None):
    """Compare each fill's mean and mean square, given one DAG, by batch means."""
    imputed, log_weights = zip(
        *(
            (imputed, completed.dag_score(COLLIDER) + background)
            for imputed, completed, background in every_completion(model)
        ),
        strict=True,
    )
    shares = np.exp(log_weights - np.logaddexp.reduce(log_weights))
    centre = shares @ imputed

    def moments(imputed):
        return np.hstack([imputed - centre, (imputed - centre) ** 2])

    imputer, stream = new_imputer(drawn_under or model, gaps.Gaps(model.dataset)), new_stream(1)
    values, drawn = imputed[shares.argmax()].astype(float), []
    for _ in range(draws):
        scores = imputer.scorer(values).score(np.arange(3), COLLIDER)
        imputer.redraw(values, COLLIDER, scores, imputer.first_share, stream)
        drawn.append(values.copy())
    batches = moments(np.array(drawn)).reshape(20, draws // 20, -1).mean(axis=1)
    miss = batches.mean(axis=0) - shares @ moments(np.array(imputed))
    error = batches.std(axis=0, ddof=1) / np.sqrt(20)
    spread = np.sqrt(
        shares @ (moments(np.array(imputed)) - shares @ moments(np.array(imputed))) ** 2
    )
    # A chain that hardly moves must not pass by its wide errors: 30 draws are worth at least one.
    assert (error <= np.sqrt(30 / draws) * spread + 1e-9).all()
    assert (np.abs(miss) <= 4.5 * error + 1 / draws).all(), "another target"


@pytest.mark.parametrize(
    ("dataset", "score", "draws"),
    [
        (LEVELS, "bdeu", 2000),
        (LEVELS, "k2", 1000),
        (LEVELS, "bic", 1000),
        (with_every_role("cccc"), "bdeu", 2000),
        (NUMBERS, "bge", 2000),
        (with_every_role("nonn"), "bge", 1000),
        (NUMBERS, "bic", 300),
        (small_table("nnnc", [(0, 0), (3, 1), (3, 2)], covariates=1), "bge", 300),
    ],
)
def test_cells_follow_their_posterior_given_a_dag(dataset, score, draws):
    assert_cells_follow_their_posterior(build_model(dataset, exactly(score)), draws)


@pytest.mark.parametrize(
    ("dataset", "score", "wrong"),
    [(LEVELS, "bdeu", {"ess": 6}), (NUMBERS, "bge", {"bge_aw": 12})],
)
def test_cells_drawn_under_another_prior_are_told_apart(dataset, score, wrong):
    right = exactly(score)
    models = build_model(dataset, right), build_model(dataset, replace(right, **wrong))
    with pytest.raises(AssertionError, match="another target"):
        assert_cells_follow_their_posterior(models[0], 2000, drawn_under=models[1])


def test_cells_follow_a_prior_network():
    other = small_table("ccc", [], rows=30, seed=3).to_frame()
    network = om.exact(other, quiet=True).fit([("x0", "x1"), ("x1", "x2")])
    model = build_model(LEVELS, ModelOptions(prior_network=network, ess=20))
    assert_cells_follow_their_posterior(model, 1000)


@pytest.mark.parametrize("dataset", [LEVELS, with_every_role("cccc")])
@pytest.mark.parametrize("parents", [(), (0,)])
def test_sequential_imputation_gives_the_bayes_factor_of_the_seen_cells(dataset, parents):
    model, neighbour = build_model(dataset, exactly()), pack_parents([(), parents, ()], 2)
    every = [
        (done.dag_score(COLLIDER) + background, done.dag_score(neighbour) + background)
        for _, done, background in every_completion(model)
    ]
    exact = np.diff(np.logaddexp.reduce(every))
    cells, stream, factors = new_imputer(model, gaps.Gaps(dataset)), new_stream(1), []
    imputed = cells.gaps.first_imputed(np.random.default_rng(0))
    tallies = cells.tallies(imputed, COLLIDER, (np.array([1]), neighbour[1:2]))
    for _ in range(1500):
        summed = cells.move(imputed, tallies, 2, np.array([np.inf]), stream).log_factor[0]
        held = cells.scorer(imputed).score(np.array([1, 1]), np.array([COLLIDER[1], neighbour[1]]))
        factors.append([summed, held[1] - held[0]])
    summed_out, held = np.exp(np.transpose(factors) - exact)
    assert abs(summed_out.mean() - 1) < 4.5 * summed_out.std() / np.sqrt(len(factors)) + 1e-9
    assert summed_out.std() < held.std() / 2


def test_hashed_counts_give_the_same_draws_as_dense_ones(monkeypatch):
    many = tuple(map(str, range(40)))
    dataset = replace(LEVELS, columns=tuple(replace(c, levels=many) for c in LEVELS.columns))
    cells = new_imputer(build_model(dataset, ModelOptions(ess=5000)), gaps.Gaps(dataset))

    def draws():
        values, stream = np.zeros(len(HOLES)), new_stream(1)
        return [
            cells.redraw(values, COLLIDER, None, 1, stream) and values.tolist() for _ in range(200)
        ]

    hashed = draws()
    monkeypatch.setattr(counts, "ALWAYS_DENSE", 40**2)
    assert hashed == draws()
    assert len({tuple(imputed) for imputed in hashed}) > 20


def assert_matches_exact(dataset, reference=None, tolerance=0.02, score="auto", **options):
    model = exactly(score)
    options = with_weighting(SamplingOptions(seed=1, tolerance=tolerance, **options))
    _, estimates, _ = sample_with_gaps(dataset, model, options)
    assert estimates.converged
    for name, exact in exact_features(
        build_model(reference or dataset, model), options.weighting
    ).items():
        probability, error = estimates.features[name]
        assert (np.abs(probability - exact) <= 4 * error + 1e-3).all()


@pytest.mark.parametrize("options", [{}, {"weighting": "dag"}, {"method": "structure"}])
def test_levels_match_the_sum_over_completions(options):
    assert_matches_exact(LEVELS, **options)


def test_numbers_match_quadrature():
    assert_matches_exact(NUMBERS, tolerance=0.04, score="bge")


@pytest.mark.parametrize("options", [{}, {"weighting": "dag"}, {"method": "structure"}])
def test_scoring_few_sets_leaves_the_posterior_as_it_is(options, monkeypatch):
    monkeypatch.setattr(chances, "FEWEST_EXTRAS", 0)
    monkeypatch.setattr(chances, "UNDOMINATED", 1.0)
    assert_matches_exact(small_table("cccc", HOLES[1:4], rows=20), tolerance=0.01, **options)


def test_parents_that_move_with_their_cells_leave_the_posterior_as_it_is(monkeypatch):
    changes, move = [], sampler.move_jointly

    def noting(imputer, shortlist, imputed, dag, *rest):
        before = dag.copy()
        move(imputer, shortlist, imputed, dag, *rest)
        changes.append((dag != before).any())

    monkeypatch.setattr(sampler, "move_jointly", noting)
    assert_matches_exact(LEVELS, tolerance=0.01)
    assert np.mean(changes) > 0.2


def test_a_weighted_row_is_as_many_cases_each_with_its_own_missing_value():
    weights = [3, *[1] * 11]
    dataset = small_table("ccc", [(1, 0), (2, 5)])
    rows = np.repeat(np.arange(12), weights)
    repeated = tuple(replace(column, values=column.values[rows]) for column in dataset.columns)
    assert_matches_exact(with_roles(dataset, weights), replace(dataset, columns=repeated))


def test_weights_too_large_to_copy_get_a_warning():
    assert not gaps.Gaps(with_roles(LEVELS, [2.5] * 12)).warnings
    heavy = gaps.Gaps(with_roles(LEVELS, [1e9] * 12))
    assert heavy.dataset.rows < 2 * gaps.MOST_COPIES
    assert heavy.dataset.weights.sum() == pytest.approx(12e9)
    assert "scale them" in heavy.warnings[0]


def test_completions_keep_what_was_seen_and_differ_in_the_rest():
    dataset = with_roles(small_table("nnnn", COVARIATE_HOLES, covariates=1), [2] * 12)
    options = SamplingOptions(seed=1, tolerance=0.05)
    *_, completions = sample_with_gaps(dataset, ModelOptions(score="bge"), options)
    seen = dataset.to_frame()
    assert len(completions) == 8 * options.chains
    for completed in completions:
        assert not completed.has_gaps
        pd.testing.assert_frame_equal(completed.to_frame().where(seen.notna()), seen)
    assert len({completed.covariates[0].values[2] for completed in completions}) > 24


def test_a_resumed_run_on_threads_equals_an_unbroken_one(tmp_path):
    class Interrupter(Progress):
        title, blocks = "", 0

        def stage(self, title):
            self.title = title

        def advance(self, fraction, detail=""):
            self.blocks += self.title == "Sampling"
            if self.blocks == 3:
                raise KeyboardInterrupt

    job = LEVELS, exactly(), SamplingOptions(seed=5, tolerance=0.05)
    *_, unbroken, completions = sample_with_gaps(*job)
    checkpoint = Checkpoint(tmp_path / "state.npz", "digest")
    assert sample_with_gaps(*job, progress=Interrupter(), checkpoint=checkpoint)[1].interrupted
    with open_workers(2) as workers:
        *_, resumed, later = sample_with_gaps(*job, workers=workers, checkpoint=checkpoint)
    np.testing.assert_array_equal(resumed.features["edge"], unbroken.features["edge"])
    assert [each.fingerprint() for each in later] == [each.fingerprint() for each in completions]


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("score", ["auto", "bge"])
def test_gaps_that_depend_on_other_columns_invent_no_edge(score):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "b", "c"])
    frame["c"] = frame.c.where(frame.a + frame.b < 0)
    imputed, dropped = (
        om.sample(frame, score=score, missing=missing, seed=1, tolerance=0.02, quiet=True).edges
        for missing in ("impute", "drop")
    )
    assert dropped.loc["a", "b"] + dropped.loc["b", "a"] > 0.99
    assert imputed.loc["a", "b"] + imputed.loc["b", "a"] < 0.2


def test_knowledge_holds_with_gaps():
    knowledge = exactly(require=[("x2", "x0")], forbid=[("x0", "x1")])
    estimates = sample_with_gaps(LEVELS, knowledge, SamplingOptions(seed=1, tolerance=0.05))[1]
    edge = estimates.features["edge"].probability
    assert (edge[2, 0], edge[0, 1]) == (pytest.approx(1), 0)


def test_a_score_of_ones_own_is_left_to_deal_with_the_gaps():
    def score(child, parents):
        return 30.0 if (child, parents) == ("x1", ("x0",)) else 0.0

    post = om.sample(LEVELS.to_frame(), score=score, seed=1, tolerance=0.05, quiet=True)
    assert post.edges.loc["x0", "x1"] > 0.99

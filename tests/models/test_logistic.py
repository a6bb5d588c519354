import numpy as np
import pytest

from ordermcmc.models import logistic


def problem(scores):
    rng = np.random.default_rng(0)
    features = np.column_stack([np.ones(30), rng.normal(size=(30, 2))])
    return logistic._Problem(features, rng.poisson(2, (30, 3)).astype(float), scores, 0.2)


@pytest.mark.parametrize("scores", [None, np.array([-1, 0.2, 1.5])])
def test_derivatives_equal_differences_and_both_solvers_find_the_mode(scores):
    task = problem(scores)
    free = np.random.default_rng(1).normal(size=task.size)
    _, gradient, probabilities = task.loss(free)
    pairs = [(task.loss(free + step), task.loss(free - step)) for step in 1e-5 * np.eye(task.size)]
    np.testing.assert_allclose([(a[0] - b[0]) / 2e-5 for a, b in pairs], gradient, atol=1e-5)
    differences = [(a[1] - b[1]) / 2e-5 for a, b in pairs]
    np.testing.assert_allclose(differences, task.curvature(probabilities), atol=1e-5)
    mode = logistic._newton(task)[0]
    np.testing.assert_allclose(task.loss(mode)[1], 0, atol=1e-5)
    np.testing.assert_allclose(logistic._quasi_newton(task)[0], mode, atol=1e-3)

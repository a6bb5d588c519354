import numpy as np

import ordermcmc as om


def test_rows_with_nothing_to_draw_get_the_same_answers_when_set_apart(monkeypatch):
    table = om.examples.cohort(150, seed=1)
    predictor = om.exact(table, seed=1, quiet=True, tolerance=0.05).predictor(draws=4)
    rows = table.head(30).mask(np.random.default_rng(1).random((30, table.shape[1])) < 0.1)
    together = predictor.log_probability(rows)
    monkeypatch.setattr("ordermcmc.networks.inference.mixture._WORTH_SETTING_APART", 1)
    np.testing.assert_allclose(predictor.log_probability(rows), together)

import numpy as np
import pytest

from ordermcmc.core.subsampling import subsample, systematic


def test_each_item_is_drawn_as_often_as_its_size_asks():
    sizes, offsets = np.array([0, 5, 0.25, 0, 1.75, 3, 0]), np.arange(1, 1001) / 1000
    drawn = np.concatenate([systematic(sizes, 4, offset) for offset in offsets])
    assert np.bincount(drawn, minlength=7) / 1000 == pytest.approx(0.4 * sizes, abs=1.5e-3)
    assert sizes[drawn].min() > 0


@pytest.mark.parametrize("most", [1, 7, 60, 500])
def test_a_subsample_keeps_the_total_and_repeats_nothing(most):
    sizes = np.append(np.random.default_rng(most).lognormal(0, 3, 200), np.zeros(9))
    drawn, chances = subsample(sizes, most)
    assert len(set(drawn)) == len(drawn) == min(most, 200)
    assert (sizes[drawn] / chances).sum() == pytest.approx(sizes.sum())
    assert set(np.flatnonzero(sizes > sizes.sum() / most)) <= set(drawn[chances == 1])

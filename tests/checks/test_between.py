import numpy as np
import pandas as pd
import pytest

import ordermcmc as om


def diary(gaps=0.0):
    """Within subjects a goes with b. Between them c goes with d, and the arm with a."""
    rng, subject = np.random.default_rng(3), np.arange(900) % 300
    own, noise = rng.normal(size=(300, 4)), 1.5 * rng.normal(size=(900, 4))
    arm = rng.integers(2, size=300)
    own[:, 3] -= own[:, 2]
    own[:, 0] += 1.5 * arm
    noise[:, 1] += 2 * noise[:, 0]
    frame = pd.DataFrame(own[subject] + noise, columns=list("abcd"))
    frame = frame.mask(rng.random(frame.shape) < gaps)
    return frame.assign(arm=np.array(["p", "q"])[arm[subject]], id=subject)


@pytest.mark.parametrize(("method", "gaps"), [("exact", 0), ("order", 0), ("exact", 0.1)])
def test_each_level_has_its_own_links(method, gaps):
    frame = diary(gaps)
    means = frame.groupby("id")[["a", "b"]].mean()
    assert means.a.corr(means.b) > 0.4
    post = om.sample(frame, method=method, tolerance=0.03, seed=1, quiet=True)
    table = post.between().set_index(["source", "target"])
    assert set(table.index[table.between > 0.5]) == {("c", "d"), ("a", "arm")}
    assert set(table.index[table.within > 0.5]) == {("a", "b")}
    assert table.loc[("a", "b"), "correlation within"] == pytest.approx(0.89, abs=0.04)
    assert table.loc[("c", "d"), "correlation between"] < -0.3
    assert np.isnan(table.within["a", "arm"])


def test_independent_rows_have_no_second_level():
    with pytest.raises(om.InputError, match="cluster"):
        om.exact(diary()[:300], ignore="id", quiet=True).between()

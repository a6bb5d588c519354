"""Prediction on the kinds of table that users bring."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ordermcmc as om
from ordermcmc.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def mixed(rows, seed):
    """The slope of y changes with the group; the code's effect is not monotone, the scale's is."""
    rng = np.random.default_rng(seed)
    x, group, code = rng.normal(size=rows), rng.choice([-1, 1], rows), rng.integers(1, 6, rows)
    table = {
        "group": np.where(group > 0, "up", "down"),
        "x": x,
        "y": group + (1.5 + group) * x + 0.3 * rng.normal(size=rows),
        "code": code,
        "z": 2.0 * (code % 2) + 0.5 * rng.normal(size=rows),
        "scale": np.digitize(x + 0.5 * rng.normal(size=rows), [-1, -0.3, 0.3, 1]) + 1,
    }
    return pd.DataFrame(table)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    settings = {"max_parents": 2, "require": [("group", "y"), ("x", "y")], "seed": 1}
    return om.exact(mixed(400, 1), out=folder, report=False, quiet=True, **settings), folder


def predict(*arguments):
    return CliRunner().invoke(main, ["predict", *map(str, arguments)])


def test_a_mixed_table_uses_interactions_codes_and_scales(run):
    post, new = run[0], mixed(300, 2)
    for target, noise in (("y", 0.3), ("z", 0.5)):
        answer = post.predict(new, target)
        assert (answer["mean"] - new[target]).std() < 1.15 * noise
        assert 0.9 < new[target].between(answer.lower, answer.upper).mean() < 0.99
    assert (post.predict(new, "group").idxmax(axis=1) == new.group).mean() > 0.85
    assert (post.predict(new, "scale") @ np.arange(1, 6)).corr(new.scale) > 0.8
    odd = post.predict(new, "code")[["1", "3", "5"]].sum(axis=1)
    assert ((odd > 0.5) == new.code % 2).mean() > 0.93


@pytest.mark.parametrize("target", ["group", "y"])
def test_the_command_gives_what_the_run_gave_before_it_was_stored(run, tmp_path, target):
    post, folder = run
    new = mixed(6, 3).drop(columns=[target, "z"])
    new.loc[2, "x"] = np.nan
    new.to_csv(tmp_path / "new.csv", index=False)
    for _ in range(2):  # Its own earlier answer is replaced.
        result = predict(
            folder, tmp_path / "new.csv", "--target", target, "--out", tmp_path / "p.csv"
        )
        assert result.exit_code == 0, result.output
    assert "'z'" in result.stderr
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "p.csv"), post.predict(new, target))


@pytest.mark.parametrize(
    ("target", "out", "cause"),
    [
        ("y", "p.csv", "'sideways'"),
        ("groop", "p.csv", "Did you mean 'group'"),
        ("group", "new.csv", "would replace"),
        ("group", "mine.csv", "--overwrite"),
        ("group", "nowhere/p.csv", "folder that exists"),
    ],
)
def test_the_command_refuses_and_touches_nothing(run, tmp_path, target, out, cause):
    files = {"new.csv": "group,x\nsideways,0.5\n", "mine.csv": "a,b\n1,2\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = predict(run[1], tmp_path / "new.csv", "--target", target, "--out", tmp_path / out)
    assert result.exit_code == 2 and cause in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_run_with_gaps_predicts_without_the_bias_of_its_complete_rows(tmp_path):
    rng = np.random.default_rng(0)
    a = rng.random(600) < 0.5
    b = a ^ (rng.random(600) < 0.1)
    table = pd.DataFrame({"a": a, "b": b, "c": rng.random(600) < 0.5}).replace(
        {True: "y", False: "n"}
    )
    table.loc[a & (rng.random(600) < 0.7), "b"] = None
    om.sample(table, seed=1, tolerance=0.05, out=tmp_path, report=False, quiet=True)
    post = om.load(tmp_path)
    assert (table.b.dropna() == "y").mean() < 0.33
    assert post.predict(pd.DataFrame({"c": ["y"]}), "b").y[0] == pytest.approx(0.5, abs=0.07)
    assert post.fit([]).table("b").y[0] == pytest.approx(0.5, abs=0.07)


def test_a_transformed_target_comes_back_in_its_own_units():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    table = pd.DataFrame({"x": x, "y": 100 * np.exp(x + 0.1 * rng.normal(size=500))})
    post = om.exact(table, transform="rank-normal", quiet=True)
    answer = post.predict(pd.DataFrame({"x": [-1.0, 1.0]}), "y")
    np.testing.assert_allclose(answer["median"], 100 * np.exp([-1, 1]), rtol=0.1)


def test_the_command_takes_the_form_of_the_new_file(run, tmp_path):
    (tmp_path / "new.csv").write_bytes("Данные\nx;group\n0,5;up\n".encode("koi8-r"))
    form = "--encoding", "koi8-r", "--skip-rows", 1, "--decimal", "comma"
    result = predict(
        run[1], tmp_path / "new.csv", "--target", "y", "--out", tmp_path / "p.csv", *form
    )
    assert result.exit_code == 0, result.output
    clean = run[0].predict(pd.DataFrame({"x": [0.5], "group": ["up"]}), "y")["mean"].item()
    assert pd.read_csv(tmp_path / "p.csv")["mean"].item() == pytest.approx(clean, abs=1e-4)


def test_a_measured_parent_is_predicted_as_its_density_on_a_grid_says(run):
    post, row, grid = run[0], mixed(3, 4)[:1], np.linspace(-5, 5, 1001)
    density = np.exp(post.log_probability(row.loc[[0] * 1001].assign(x=grid))).to_numpy()
    mean = np.average(grid, weights=density)
    sd = np.sqrt(np.average((grid - mean) ** 2, weights=density))
    np.testing.assert_allclose(
        post.predict(row, "x").loc[0, ["mean", "sd"]], [mean, sd], atol=0.03 * sd
    )

import shlex
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from tests.small_runs import chain_table, command, contents, enumerated, sampled


def test_every_public_name_can_be_imported():
    assert {"sample", "load", "plots", "Posterior"} <= set(om.__all__)
    for name in om.__all__:
        assert getattr(om, name).__name__.endswith(name)


def test_a_drawn_seed_is_recorded():
    first = om.sample(chain_table(), tolerance=0.02)
    again = om.sample(chain_table(), tolerance=0.02, seed=first.summary()["seed"])
    pd.testing.assert_frame_equal(first.table("path"), again.table("path"), check_exact=True)


def test_the_users_executor_does_the_work_and_changes_nothing():
    class Counting(ThreadPoolExecutor):
        tasks = 0

        def submit(self, *task):
            self.tasks += 1
            return super().submit(*task)

    with Counting(3) as executor:
        post = om.sample(chain_table(), seed=1, executor=executor)
    assert executor.tasks > 0
    pd.testing.assert_frame_equal(post.edges, sampled().edges, check_exact=True)


def test_numbers_as_names_are_not_positions():
    post = om.exact(chain_table([2, 0, 1]), require=[(2, 1)], forbid=[(0, 2)])
    assert list(post.edges.index) == [2, 0, 1]
    assert post.edges.loc[2, 1] == 1
    assert post.edges.loc[0, 2] == 0
    assert all(2 in dag[1] for dag in post.dags())


def test_the_order_of_rows_and_columns_does_not_matter():
    shuffled = chain_table().sample(frac=1, random_state=0)[list("cadb")]
    edges = om.exact(shuffled).edges.loc[list("abcd"), list("abcd")]
    np.testing.assert_allclose(edges, enumerated().edges, atol=1e-6)


def test_independent_columns_are_in_every_table(tmp_path):
    post = om.sample(chain_table(rows=3000, noise=0.5), seed=1, out=tmp_path, report=False)
    assert post.converged
    assert post.links.max(axis=None) < 0.2
    for name in ("edge", "markov", "path", "links"):
        table = pd.read_csv(tmp_path / f"{name}.csv")
        assert {*table["source"], *table["target"]} == set("abcd")


@pytest.mark.parametrize("method", ["exact", "enumerate", "hillclimb"])
def test_methods_without_chains_pool_gaps_or_say_why_they_cannot(method):
    frame = chain_table()
    frame.loc[3, "c"] = None
    with pytest.raises(om.InputError, match=r"'c'.*`missing='drop'` or `missing='category'`"):
        om.sample(frame, method=method, score="bdeu", ess=1)
    assert om.sample(frame, method=method).summary()["rows"] == len(frame)
    assert om.sample(frame, method=method, missing="drop").summary()["rows"] == len(frame) - 1


def test_running_out_of_time_warns():
    with pytest.warns(om.NotConvergedWarning, match="out of time"):
        post = om.sample(chain_table(), tolerance=1e-7, max_time=0.05)
    assert not post.converged


def test_a_misspelt_option():
    with pytest.raises(om.InputError, match="Did you mean 'max_parents'"):
        om.sample(chain_table(), max_parent=2)


def test_saved_scores_give_the_same_posterior(tmp_path):
    om.exact(chain_table(), out=tmp_path / "table", save_scores=True, report=False)
    om.exact(tmp_path / "table" / "scores.jkl", out=tmp_path / "scores", report=False)
    literal = enumerated(directions="structure")
    np.testing.assert_allclose(om.load(tmp_path / "scores").edges, literal.edges, atol=1e-6)


def test_numbered_scores_take_no_reading_options(tmp_path):
    enumerated().to_jkl(path := tmp_path / "scores.jkl", numbered=True)
    assert om.exact(path).labels == ["0", "1", "2", "3"]
    with pytest.raises(om.InputError, match="Leave out `ignore"):
        om.exact(path, ignore="0")


def test_the_recorded_command_repeats_the_run(tmp_path):
    chain_table(["a b", "c", "d"]).to_csv(table := tmp_path / "my table.csv", index=False)
    options = ["--forbid", "a b", "c", "--ess", 2.5, "--no-tempering", "--no-report"]
    command("run", table, *options, "--out", tmp_path / "first")
    words = shlex.split(om.load(tmp_path / "first").summary()["command"])
    command(*words[1:], "--no-report", "--out", tmp_path / "again")
    assert contents(tmp_path / "again", "*.csv") == contents(tmp_path / "first", "*.csv")


def test_a_wide_run_stops_sooner_beside_an_outcome_whose_own_edges_stay_precise():
    frame = om.examples.random_network(52, seed=1).simulate(300, seed=1)
    post = om.sample(frame, outcome="x0", max_parents=2, seed=1)
    assert post.options.sampling.tolerance == 0.02 and post.mcse()["x0"].max() <= 0.005
    asked = om.sample(frame, outcome="x0", max_parents=2, seed=1, tolerance=0.03)
    assert asked.options.sampling.tolerance == 0.03

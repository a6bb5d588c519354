import errno
import json

import arviz_stats
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ordermcmc as om
from ordermcmc.io import storage
from ordermcmc.io.sheets import inert
from tests.small_runs import ODD_NAMES, chain_table, contents, enumerated, sampled


@pytest.fixture
def folder(tmp_path):
    sampled().save(tmp_path / "run", report=False)
    return tmp_path / "run"


@pytest.mark.parametrize(
    "options",
    [
        {"require": [("a", "b")], "tiers": [["a", "b"], ["d"]], "ess": 3},
        {"method": "exact"},
        {"method": "exact", "max_parents": 0},
        {"method": "enumerate", "weighting": "dag"},
        {"method": "structure", "tolerance": 0.02},
        {"method": "hillclimb"},
    ],
)
def test_a_loaded_result_is_the_saved_one(tmp_path, options):
    post = om.sample(chain_table(), seed=1, **options)
    post.save(tmp_path, report=False)
    loaded = om.load(tmp_path)
    assert repr(loaded) == repr(post)
    assert loaded.options == post.options
    assert loaded.dags() == post.dags()
    assert loaded.best_dag == post.best_dag
    for name in ("edge", "markov", "path", "class_path"):
        pd.testing.assert_frame_equal(loaded.table(name), post.table(name))
    np.testing.assert_allclose(loaded.given_order("abcd").edges, post.given_order("abcd").edges)


def test_completed_tables_are_stored(tmp_path):
    frame = chain_table()
    frame.iloc[::9, 1] = frame.iloc[::7, 3] = None
    post = om.sample(frame, seed=1, tolerance=0.05)
    post.save(tmp_path, report=False)
    loaded = om.load(tmp_path)
    assert loaded.dataset.has_gaps
    assert loaded.completions
    assert [c.fingerprint() for c in loaded.completions] == [
        c.fingerprint() for c in post.completions
    ]


def test_a_python_score_is_stored_without_its_function(tmp_path):
    post = om.exact(chain_table(), score=lambda child, parents: -len(parents))
    post.save(tmp_path, report=False)
    loaded = om.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.edges, post.edges)
    with pytest.raises(om.InputError, match="Python function"):
        loaded.given_order("abcd")


def test_arviz_reads_the_file(folder):
    with xr.open_datatree(folder / "posterior.nc") as tree:
        assert float(arviz_stats.rhat(tree)["log_score"]) < 1.05
        stored = tree["probability"]["edge"].sel(source="a", target="b")
        assert float(stored) == sampled().edges.loc["a", "b"]
        xr.testing.assert_equal(tree, sampled().to_datatree())


def test_odd_names_stay_text(tmp_path):
    post = om.sample(chain_table(ODD_NAMES), seed=1, tolerance=0.02, out=tmp_path)
    assert (tmp_path / "trace.png").read_bytes().startswith(b"\x89PNG")
    assert om.load(tmp_path).labels == post.labels
    assert set(ODD_NAMES[:5]) <= set(
        json.loads((tmp_path / "summary.json").read_bytes())["columns"]
    )
    assert "\x1b" not in repr(post)
    assert all(name in repr(post) for name in ODD_NAMES[:5])
    for name in ("edge", "markov", "path", "links"):
        cells = set(pd.read_csv(tmp_path / f"{name}.csv")[["source", "target"]].stack())
        assert {"'=1+1", "β-Zelle", "a/b"} <= cells


@pytest.mark.parametrize("cell", ["=A1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-cmd|' /C x'"])
def test_formulas_are_made_inert(cell):
    assert inert(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-1", "+ve", "a=b", "-1.5e3", 2])
def test_other_cells_are_kept(cell):
    assert inert(cell) == cell


@pytest.mark.parametrize("keep", [0, 0.01, 0.5, 0.99])
def test_a_file_cut_short(folder, keep):
    path = folder / "posterior.nc"
    path.write_bytes(path.read_bytes()[: int(keep * path.stat().st_size)])
    with pytest.raises(om.InputError, match="damaged"):
        om.load(folder)


def test_a_changed_number(folder):
    with h5py.File(folder / "posterior.nc", "r+") as file:
        file["probability/edge"][0, 1] = 0.123
    with pytest.raises(om.InputError, match="damaged"):
        om.load(folder)


def test_a_newer_file(folder):
    with h5py.File(folder / "posterior.nc", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(om.InputError, match="newer ordermcmc"):
        om.load(folder)


def test_a_folder_with_no_run(tmp_path):
    with pytest.raises(om.InputError, match="no file"):
        om.load(tmp_path)


def test_saving_over_files_must_be_asked_for(folder):
    before = contents(folder)
    with pytest.raises(om.InputError, match="overwrite"):
        enumerated().save(folder)
    assert contents(folder) == before


def test_overwriting_removes_only_the_earlier_run(tmp_path):
    om.sample(chain_table(), seed=1, out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    enumerated().save(tmp_path, overwrite=True, report=False)
    written = json.loads((tmp_path / "summary.json").read_bytes())["files"]
    assert set(contents(tmp_path)) == {"notes.txt", *written}
    assert not {"report.html", "trace.png", "checkpoint.npz"} & set(written)
    assert om.load(tmp_path).options.sampling.method == "enumerate"


@pytest.mark.parametrize("name", ["report.html", "checkpoint.npz"])
def test_a_file_that_no_run_wrote_stays_beside_a_result(name, folder):
    np.savez(folder / "checkpoint.npz", weights=[1, 2])
    (folder / "report.html").write_text("mine")
    before = contents(folder)[name]
    enumerated().save(folder, overwrite=True, report=False)
    assert contents(folder)[name] == before


def test_results_are_as_readable_as_any_new_file(tmp_path, monkeypatch):
    """On Windows a file keeps the permissions of the folder that it was made in."""
    modes, store = [], storage.store
    monkeypatch.setattr(
        storage,
        "store",
        lambda *given: (modes.append(given[1].parent.stat().st_mode), store(*given)),
    )
    enumerated().save(tmp_path / "run", report=False)
    assert modes == [(tmp_path / "run").stat().st_mode]


def test_a_loaded_result_can_be_saved_where_it_was(folder):
    before = contents(folder, "*.csv")
    om.load(folder).save(folder, overwrite=True, report=False)
    assert contents(folder, "*.csv") == before


def test_a_failed_write_leaves_the_earlier_result(folder, monkeypatch):
    def fill_the_disk(post, path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(storage, "store", fill_the_disk)
    with pytest.raises(om.InputError, match="No space left"):
        enumerated().save(folder, overwrite=True)
    assert contents(folder) == before


def test_tables_of_pairs_are_the_same_however_they_are_cut_up(tmp_path, monkeypatch):
    post = sampled()
    post.save(tmp_path / "whole", report=False)
    tables = post.table("path"), post.link_table()
    monkeypatch.setattr("ordermcmc.queries.tables.PAIRS_AT_ONCE", 5)
    post.save(tmp_path / "parts", report=False)
    assert tables[0].equals(post.table("path")) and tables[1].equals(post.link_table())
    for name in ("edge.csv", "markov.csv", "links.csv"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "parts" / name).read_bytes()


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_itself_takes_the_traces():
    """Python 3.11 gets ArviZ 0.23, which takes no DataTree, and later ones get ArviZ 1."""
    import arviz
    from matplotlib import pyplot

    traces = sampled().to_arviz()
    mean = sampled().estimates.traces["log_score"].mean()
    assert float(arviz.summary(traces).loc["log_score", "mean"]) == pytest.approx(mean, abs=0.1)
    pyplot.close("all")
    arviz.plot_trace(traces, var_names=["log_score"])
    assert any(axes.lines for axes in pyplot.gcf().axes)
    pyplot.close("all")
    with pytest.raises(om.InputError, match="no chains"):
        om.exact(chain_table()).to_arviz()

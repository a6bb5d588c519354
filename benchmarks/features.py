"""Every feature's seconds, through Python and the command, and its growth at ten times the rows.

The baseline of reading is `pandas.read_csv`. That of a run, and of all that repeats runs, is the
default run on labels of the same shape. That of a query is the run that it is put to.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import command_usage, new_parser, show
from benchmarks.simulated_tables import simulate
from ordermcmc.data import read_dataset

COLUMNS, SEED = 12, 2000
RUNS = {
    "bdeu, the default": ("labels", {}),
    "k2": ("labels", {"score": "k2"}),
    "bic": ("labels", {"score": "bic"}),
    "bge": ("numbers", {"score": "bge"}),
    "mixed": ("mixed", {}),
    "DAG weighting": ("labels", {"weighting": "dag"}),
    "structure-MCMC": ("labels", {"method": "structure"}),
    "exact": ("labels", {"method": "exact"}),
    "hill-climbing": ("labels", {"method": "hillclimb"}),
    "gaps in labels": ("gappy-labels", {}),
    "gaps in mixed": ("gappy-mixed", {}),
    "clusters": ("clustered", {"cluster": "site"}),
    "lags": ("series", {"time": "day", "lags": 1}),
}


class Feature(NamedTuple):
    name: str
    baseline: str
    call: Callable[[], object]
    command: tuple[object, ...] = ()


def tables(rows: int) -> dict[str, pd.DataFrame]:
    rng, mixed = np.random.default_rng(SEED), simulate("mixed", rows, COLUMNS, SEED)[0]
    labels = om.examples.random_network(COLUMNS, seed=SEED).simulate(rows, seed=SEED)
    numbers, is_gap = simulate("linear", rows, COLUMNS, SEED)[0], rng.random(labels.shape) < 0.1
    site = np.arange(rows) // 10
    return {
        "labels": labels,
        "numbers": numbers,
        "mixed": mixed,
        "gappy-labels": labels.mask(is_gap),
        "gappy-mixed": mixed.mask(is_gap),
        "clustered": (numbers + rng.normal(size=numbers.shape)[site]).assign(site=site),
        "series": numbers.ewm(alpha=0.5).mean().assign(day=np.arange(rows)),
        "groups": mixed.assign(arm=rng.choice(["a", "b"], rows)),
    }


def features(rows: int, folder: Path) -> Iterator[Feature]:
    frames, out = tables(rows), ("--out", folder / "out", "--overwrite")
    files = {name: folder / f"{name}.csv" for name in frames}
    for name, frame in frames.items():
        frame.to_csv(files[name], index=False)
    yield Feature("pandas", "pandas", partial(pd.read_csv, files["mixed"]))
    yield Feature("reading", "pandas", partial(read_dataset, files["mixed"]))
    usual, quiet = next(iter(RUNS)), {"seed": 1, "quiet": True}
    for name, (table, options) in RUNS.items():
        flags = [f"--{key}={value}" for key, value in options.items()]
        call = partial(om.sample, files[table], **quiet, **options)
        yield Feature(name, usual, call, ("run", files[table], *flags, *out, "-q"))
    call = partial(om.difference, files["groups"], by="arm", **quiet)
    yield Feature("difference", usual, call, ("difference", files["groups"], "--by=arm", "-q"))
    call = partial(om.check, files["mixed"], resamples=4, **quiet)
    yield Feature("check", usual, call, ("check", files["mixed"], "--resamples=4", "-q"))

    run, new = folder / "run", frames["mixed"]
    post = om.sample(new, out=run, overwrite=True, **quiet)
    source, target = post.table("path").iloc[0, :2]
    queries = {
        "one effect": (lambda own: own.effect(source, target), ("effect", run, source, target)),
        "all effects": (lambda own: own.total_effects(), ()),
        "prediction": (
            lambda own: own.predict(new, target),
            ("predict", run, files["mixed"], "--target", target, "--out", folder / "p.csv", out[2]),
        ),
        "saving": (lambda own: own.save(folder / "copy", overwrite=True, report=False), ()),
        "loading": (lambda _: om.load(run), ()),
        "report": (lambda own: own.write_report(folder / "report.html"), ()),
        "plots": (
            lambda own: om.plots.save_all(own, folder / "figures", overwrite=True),
            ("plot", run, "--overwrite"),
        ),
    }
    for name, (query, command) in queries.items():
        yield Feature(name, "mixed", partial(query, om.sample(new, **quiet)), command)


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rows", type=int, default=500, help="of the small tables")
    parser.add_argument("--no-commands", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    found: dict[str, dict[str, object]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for feature in features(60, Path(folder)):
            if feature.name != "check":
                feature.call()  # Loads the kernels.
        for size, rows in (("small", given.rows), ("large", 10 * given.rows)):
            for name, baseline, call, command in features(rows, Path(folder)):
                row = found.setdefault(name, {"feature": name})
                row[size] = seconds(call)
                row[f"{size} / baseline"] = row[size] / found[baseline][size]
                if command and not given.no_commands:
                    row[f"{size} command"] = command_usage("-m", "ordermcmc", *command)[0]
                print(row, file=sys.stderr)
    show([row | {"growth": row["large"] / row["small"]} for row in found.values()])


if __name__ == "__main__":
    main()

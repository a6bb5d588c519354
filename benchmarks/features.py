"""Every feature's seconds, through Python and the command, and its growth at ten times the size.

The large tables have ten times the rows, or for `columns` the columns. Ratios and growth are of CPU
seconds in Python. The baseline of reading is `pandas.read_csv`. That of a run, and of all that
repeats runs, is the default run on labels. That of a query is the `mixed` run that it is put to.
A command also starts Python, and a run's command writes its folder and report. Prediction
takes as many rows as the run did, or with a tenth of their cells missing, a fifth as many.
"""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import command_usage, cpu_seconds, new_parser
from benchmarks.simulated_tables import simulate
from ordermcmc.api.first_run import use_score
from ordermcmc.data import read_dataset

COLUMNS, SEED = 12, 2000
RUNS = {
    "bdeu": ("labels", {}),
    "columns": ("wide", {}),
    "k2": ("labels", {"score": "k2"}),
    "bds": ("labels", {"score": "bds"}),
    "bic": ("labels", {"score": "bic"}),
    "bge": ("numbers", {"score": "bge"}),
    "mixed": ("mixed", {}),
    "dag-weighting": ("labels", {"weighting": "dag"}),
    "structure": ("labels", {"method": "structure"}),
    "exact": ("labels", {"method": "exact"}),
    "hillclimb": ("labels", {"method": "hillclimb"}),
    "gaps-labels": ("gappy-labels", {}),
    "gaps-mixed": ("gappy-mixed", {}),
    "clusters": ("clustered", {"cluster": "site"}),
    "lags": ("series", {"time": "day", "lags": 1}),
}
HEADINGS = ("Seconds: small, large", "CPU seconds", "Over baseline", "Growth", "Command's seconds")


class Feature(NamedTuple):
    name: str
    baseline: str
    call: Callable[[], object]
    command: tuple[object, ...] = ()


def tables(rows: int, scale: int) -> dict[str, pd.DataFrame]:
    wide = om.examples.random_network(COLUMNS * scale, seed=SEED + 1).simulate(rows, seed=SEED)
    rows *= scale
    rng, mixed = np.random.default_rng(SEED), simulate("mixed", rows, COLUMNS, SEED)[0]
    labels = om.examples.random_network(COLUMNS, seed=SEED).simulate(rows, seed=SEED)
    numbers, is_gap = simulate("linear", rows, COLUMNS, SEED)[0], rng.random(labels.shape) < 0.1
    site = np.arange(rows) // 10
    return {
        "labels": labels,
        "wide": wide,
        "numbers": numbers,
        "mixed": mixed,
        "gappy-labels": labels.mask(is_gap),
        "gappy-mixed": mixed.mask(is_gap),
        "clustered": (numbers + rng.normal(size=numbers.shape)[site]).assign(site=site),
        "series": numbers.ewm(alpha=0.5).mean().assign(day=np.arange(rows)),
        "groups": mixed.assign(arm=rng.choice(["a", "b"], rows)),
    }


def features(rows: int, scale: int, folder: Path) -> Iterator[Feature]:
    frames, out = tables(rows, scale), ("--out", folder / "out", "--overwrite")
    folder.mkdir()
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
    call = partial(om.sensitivity, files["labels"], **quiet)
    yield Feature("sensitivity", usual, call, ("sensitivity", files["labels"], "--seed=1", "-q"))

    run, new = folder / "run", frames["mixed"]
    post = om.sample(new, out=run, report=False, **quiet)
    ends = _, target = tuple(post.table("path").iloc[0, :2])
    queries = {
        "effect": (lambda own: own.effect(*ends), ("effect", run, *ends)),
        "all-effects": (lambda own: own.total_effects(), ()),
        "dose-response": (lambda own: own.dose_response(*ends), ()),
        "adjustment": (lambda own: own.adjustment_sets(*ends), ()),
        "experiment": (lambda own: own.next_experiment(), ()),
        "simulation": (lambda own: own.simulate(len(new), seed=1), ()),
        "prediction": (
            lambda own: own.predict(new, target),
            ("predict", run, files["mixed"], "--target", target, "--out", folder / "p.csv", out[2]),
        ),
        "prediction-gaps": (lambda own: own.predict(frames["gappy-mixed"][::5], target), ()),
        "saving": (lambda own: own.save(folder / "copy", overwrite=True, report=False), ()),
        "loading": (lambda _: om.load(run), ()),
        "report": (lambda own: own.write_report(folder / "report.html"), ()),
        "plots": (
            lambda own: om.plots.save_all(own, folder / "figures", overwrite=True),
            ("plot", run, "--overwrite"),
        ),
    }
    for name, (query, command) in queries.items():
        yield Feature(name, "mixed", lambda query=query: query(_afresh(post)), command)


def _afresh(post: om.Posterior) -> om.Posterior:
    """As it was when its run ended, but for what its model remembers."""
    return replace(post, used=(post.model, None))


def warm_up(rows: int, folder: Path) -> None:
    """Load the kernels and the modules."""
    frames, rough = tables(rows, 1), {"seed": 1, "quiet": True, "tolerance": 0.1}
    for table, options in RUNS.values():
        om.sample(frames[table].head(rows // 5), **rough, **options)
    use_score(float)
    om.sample(frames["labels"], out=folder, **rough).plot_trace()


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("features", nargs="*", help="only these")
    parser.add_argument("--rows", type=int, default=500, help="of the small tables")
    parser.add_argument("--no-commands", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        warm_up(given.rows, Path(folder, "warm"))
        sizes = [
            {own.name: own for own in features(given.rows, scale, Path(folder, str(scale)))}
            for scale in (1, 10)
        ]

        @cache
        def timed(name: str) -> np.ndarray:
            """Wall and CPU seconds, by size."""
            return np.transpose([_seconds(own[name].call) for own in sizes])

        print(f"| Feature | {' | '.join(HEADINGS)} |\n{'|---' * (1 + len(HEADINGS))}|")
        for name in given.features or sizes[0]:
            baseline, (wall, cpu) = timed(sizes[0][name].baseline)[1], timed(name)
            commands = [own[name].command for own in sizes if not given.no_commands]
            waits = [command_usage("-m", "ordermcmc", *own)[0] for own in commands if own]
            cells = (wall, cpu, cpu / baseline, [cpu[1] / cpu[0]], waits)
            texts = (", ".join(f"{float(f'{value:.2g}'):g}" for value in own) for own in cells)
            print(f"| `{name}` | {' | '.join(texts)} |", flush=True)


def _seconds(call: Callable[[], object]) -> tuple[float, float]:
    began, (cpu, _) = time.perf_counter(), cpu_seconds(call)
    return time.perf_counter() - began, cpu


if __name__ == "__main__":
    main()

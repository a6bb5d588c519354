"""Clustered rows and time series: false links, lagged edges, and peers on the same tables.

PCMCI+ needs the package tigramite, and VARLiNGAM the package lingam.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.signal import lfilter

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show, table_path
from benchmarks.recovery import CLAIM, Row, average_precision
from benchmarks.simulated_tables import CURVES

COLUMNS, SUBSTEPS = 6, 10


def dated(values: np.ndarray) -> pd.DataFrame:
    days = pd.date_range("2021-03-01", periods=len(values)).strftime("%Y-%m-%d")
    return pd.DataFrame(values).add_prefix("v").assign(date=days)


def clustered(rng: Generator, gaps: float = 0.0) -> pd.DataFrame:
    """Two columns never change within a patient, and one is a category."""
    patient = rng.integers(25, size=400)
    noise = rng.normal(size=(400, COLUMNS)) * [0, 0, 0.5, 1, 1, 2]
    frame = pd.DataFrame(rng.normal(size=(25, COLUMNS))[patient] + noise).add_prefix("v")
    frame[["v0", "v4"]] = np.where(frame[["v0", "v4"]] > 0, "yes", "no")
    return frame.mask(rng.random(frame.shape) < gaps).assign(patient_id=patient)


def short_panel(rng: Generator) -> pd.DataFrame:
    series = lfilter([1], [1, -0.6], rng.normal(size=(80, 8, COLUMNS)), axis=1)
    values = (series + 2 * rng.normal(size=(80, 1, COLUMNS))).reshape(-1, COLUMNS)
    subject, wave = np.indices((80, 8)).reshape(2, -1)
    return pd.DataFrame(values).add_prefix("v").assign(subject=subject, wave=wave)


def trending(rng: Generator) -> pd.DataFrame:
    day = np.arange(300)[:, None]
    shared = (day / 120) ** 2 + np.sin(day / 25) + 1.5 * (day % 7 > 4)
    return dated(shared * rng.uniform(0.5, 2, COLUMNS) + rng.normal(size=(300, COLUMNS)))


UNRELATED: dict[str, Callable[[Generator], pd.DataFrame]] = {
    "25 patients": clustered,
    "25 patients, 15% gaps": lambda rng: clustered(rng, 0.15),
    "random walks": lambda rng: dated(rng.normal(size=(300, COLUMNS)).cumsum(axis=0)),
    "persistent series": lambda rng: dated(
        lfilter([1], [1, -0.9], rng.normal(size=(300, COLUMNS)), axis=0)
    ),
    "shared trend and week": trending,
    "short panel": short_panel,
}


def false_links(repeats: int) -> Iterator[Row]:
    """One link is planted, from the third column to the fourth. All other pairs are unrelated."""
    for name, make in UNRELATED.items():
        same_time, lagged, planted = [], [], []
        for seed in range(repeats):
            frame = make(np.random.default_rng([1000, seed]))
            frame["v3"] += 0.8 * frame.v2
            post = om.sample(frame, seed=1, quiet=True, tolerance=0.02)
            links = post.links.stack()
            planted.append(links.pop(("v2", "v3")))
            same_time += [p for (a, b), p in links.items() if a < b]
            others = post.lagged.query(
                "source != target and source + target not in ['v2v3', 'v3v2']"
            )
            lagged += others.probability.tolist()
        yield {
            "table": name,
            "pairs": len(same_time),
            "claimed": np.sum(np.array(same_time) > CLAIM),
            "lagged pairs": len(lagged),
            "lagged claimed": np.sum(np.array(lagged) > CLAIM),
            "planted links claimed": np.mean(np.array(planted) > CLAIM),
        }


def autoregression(rng: Generator, is_curved: bool) -> tuple[list[np.ndarray], np.ndarray]:
    """Ten series of 400 steps. Each follows its own past, and that of about 1.5 others."""
    edges = (rng.random((10, 10)) < 1.5 / 9) & ~np.eye(10, dtype=bool)
    curves = [CURVES[name] for name in ("saturating", "wave", "hump")] if is_curved else [np.array]
    effects = [
        (*edge, rng.integers(1, 3), rng.choice([-1, 1]) * rng.uniform(0.2, 0.4), rng.choice(curves))
        for edge in np.argwhere(edges)
    ]
    values = rng.normal(size=(450, 10))
    for now in range(2, len(values)):
        values[now] += 0.35 * values[now - 1]
        for source, target, lag, size, curve in effects:
            values[now, target] += size * (1 + 2 * is_curved) * curve(values[now - lag, source])
    return [values[50:]], edges


def relaxation(rng: Generator) -> tuple[list[np.ndarray], np.ndarray]:
    """Ten levels that relax towards saturating functions of others, seen 21 times with error.

    In each of five series, a hidden push moves a third of them for the first half.
    """
    edges = (rng.random((10, 10)) < 1.5 / 9) & ~np.eye(10, dtype=bool)
    weights = edges * rng.choice([-1, 1], edges.shape) * rng.uniform(1, 2.5, edges.shape)
    rates = rng.uniform(0.3, 1.2, 10) / SUBSTEPS
    pushes = 2 * rng.normal(size=(5, 10)) * (rng.random((5, 10)) < 1 / 3)
    levels, seen = np.zeros((5, 10)), []
    for step in range(-10 * SUBSTEPS, 21 * SUBSTEPS):
        if step >= 0 and step % SUBSTEPS == 0:
            seen.append(levels + 0.1 * rng.normal(size=levels.shape))
        goal = np.tanh(levels @ weights + pushes * (0 <= step < 10 * SUBSTEPS))
        levels += rates * (goal - levels) + 0.15 * np.sqrt(rates) * rng.normal(size=levels.shape)
    return list(np.swapaxes(seen, 0, 1)), edges


def ours(series: list[np.ndarray]) -> np.ndarray:
    """By [source, target], the greatest probability at any lag."""
    frame = pd.concat(map(pd.DataFrame, series), keys=range(len(series)), names=["series", "time"])
    frame = frame.reset_index().drop(columns=["series"] * (len(series) == 1))
    lagged = om.sample(frame, seed=1, quiet=True, tolerance=0.02).lagged
    return lagged.groupby(["source", "target"]).probability.max().unstack().to_numpy()


def pcmci(series: list[np.ndarray]) -> np.ndarray:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    search = PCMCI(DataFrame(dict(enumerate(series)), analysis_mode="multiple"), ParCorr())
    return -np.log(search.run_pcmciplus(tau_max=2)["p_matrix"][..., 1:].min(axis=2) + 1e-300)


def var_lingam(series: list[np.ndarray]) -> np.ndarray:
    from lingam import VARLiNGAM

    values = np.vstack(series)
    fitted = VARLiNGAM(lags=2).fit(values / values.std(axis=0))
    return np.abs(fitted.adjacency_matrices_[1:]).max(axis=0).T


def dream4(shared: Path, name: str) -> tuple[list[np.ndarray], np.ndarray]:
    frame = pd.read_csv(table_path(shared, f"real/{name}"), index_col=["series", "time"])
    truth = pd.read_csv(table_path(shared, f"real/truth/{name}"))
    edges = pd.crosstab(truth.iloc[:, 0], truth.iloc[:, 1])
    edges = edges.reindex(index=frame.columns, columns=frame.columns, fill_value=0)
    return [own.to_numpy() for _, own in frame.groupby("series")], edges.to_numpy() > 0


def lagged_edges(
    shared: Path, repeats: int, names: list[str], networks: list[str]
) -> Iterator[Row]:
    rngs = [np.random.default_rng([2000, seed]) for seed in range(repeats)]
    kinds = {
        "linear": [autoregression(rng, False) for rng in rngs],
        "curved": [autoregression(rng, True) for rng in rngs],
        "relaxing": [relaxation(rng) for rng in rngs],
        **{f"dream4-size{name}": [dream4(shared, f"dream4-size{name}")] for name in networks},
    }
    methods = {"ordermcmc": ours, "tigramite": pcmci, "lingam": var_lingam}
    for kind, tables in ((kind, own) for kind, own in kinds.items() if own):
        for name in filter(find_spec, names):
            started, others = time.process_time(), ~np.eye(len(tables[0][1]), dtype=bool)
            try:
                found = [
                    average_precision(methods[name](series)[others], edges[others])
                    for series, edges in tables
                ]
            except np.linalg.LinAlgError:  # VARLiNGAM needs more rows than lagged columns.
                found = [np.nan]
            seconds = (time.process_time() - started) / len(tables)
            yield {"table": kind, "method": name, "precision": np.mean(found), "CPU s": seconds}


def real_panels(shared: Path) -> Iterator[Row]:
    post = om.sample(table_path(shared, "real/sleep-study"), seed=1, quiet=True, root="Days")
    day = post.effect("Days", "Reaction", contrast=(4, 5))
    yield {"table": "sleep-study, a day's effect", "from": day.lower, "to": day.upper}
    chicks, links = pd.read_csv(table_path(shared, "real/chick-weight")), []
    diets = chicks.groupby("Chick").Diet.first()
    for seed in range(20):
        shuffled = pd.Series(np.random.default_rng(seed).permutation(diets), diets.index)
        post = om.exact(chicks.assign(Diet=chicks.Chick.map(shuffled)), quiet=True)
        links.append(post.links.Diet.max())
    yield {
        "table": "chick-weight, links of 20 shuffled diets",
        "from": min(links),
        "to": max(links),
    }


def splits(shared: Path) -> Iterator[Row]:
    frame = pd.read_csv(table_path(shared, "real/bfi"))
    halves = np.random.default_rng(0).integers(2, size=len(frame))
    for by, table in ("half", frame.assign(half=halves)), ("gender", frame):
        found = om.difference(table, by=by, seed=1, quiet=True, tolerance=0.05).table().probability
        yield {"bfi, split by": by, "largest": found.max(), "claimed": (found > CLAIM).sum()}


def cost() -> Iterator[Row]:
    """Of a run and one effect, on 12 columns and 10 rows a subject. The first row only warms up."""

    def job(frame: pd.DataFrame, **options: str) -> None:
        om.sample(frame, seed=1, quiet=True, **options).effect("v0", "v1")

    for subjects in 100, 1000, 2000, 4000:
        rng, subject = np.random.default_rng(0), np.arange(10 * subjects) % subjects
        values = rng.normal(size=(len(subject), 12)) + rng.normal(size=(subjects, 12))[subject]
        frame = pd.DataFrame(lfilter([1], [1, -0.6], values)).add_prefix("v").assign(id=subject)
        yield {
            "subjects": subjects,
            "clustered, CPU s": cpu_seconds(partial(job, frame, cluster="id"))[0],
            "independent": cpu_seconds(partial(job, frame, ignore="id"))[0],
        }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=10, help="tables of each kind")
    parser.add_argument("--only", choices=["false", "lagged", "real", "groups", "cost"])
    parser.add_argument("--methods", nargs="+", default=["ordermcmc", "tigramite", "lingam"])
    parser.add_argument("--dream4", nargs="*", default=["10-1", "10-2", "100-1"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, rows in {
        "false": false_links(arguments.repeats),
        "lagged": lagged_edges(
            arguments.shared, arguments.repeats, arguments.methods, arguments.dream4
        ),
        "real": real_panels(arguments.shared),
        "groups": splits(arguments.shared),
        "cost": cost(),
    }.items():
        if arguments.only in (None, name):
            show(list(rows))


if __name__ == "__main__":
    main()

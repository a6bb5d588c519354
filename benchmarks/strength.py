"""`--ess auto` against `--ess 1`, on simulated categorical tables.

Each line is a mean over seeds. A link is found if its probability is above ½.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show

STRENGTHS = (1, "auto")
HELD_OUT = 1000
PUBLIC_NETWORKS = ("asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2")

# Columns, levels, rows, and the concentration of each column's frequencies around equal ones.
UNRELATED = {
    "coins": (10, 2, 200, np.inf),
    "ratings": (7, 11, 100, np.inf),
    "Likert items": (8, 5, 40, np.inf),
    "uneven Likert items": (8, 5, 300, 3.0),
    "20 labels": (6, 20, 500, np.inf),
    "20 uneven labels": (6, 20, 500, 1.0),
    "150 labels": (8, 150, 2000, np.inf),
    "150 uneven labels": (8, 150, 2000, 5.0),
}


def labelled(codes: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {f"x{n}": pd.Categorical([f"l{c}" for c in own]) for n, own in enumerate(codes)}
    )


def unrelated(shape: tuple[int, int, int, float], rng: np.random.Generator) -> pd.DataFrame:
    columns, levels, rows, evenness = shape
    shares = rng.dirichlet([min(evenness, 1e9)] * levels, columns)
    return labelled(np.array([rng.choice(levels, rows, p=own) for own in shares]))


def trial(risks: tuple[float, float], rng: np.random.Generator) -> pd.DataFrame:
    """A randomised arm of 900 rows that moves a risk, beside six unrelated columns."""
    arm = rng.integers(2, size=900)
    outcome = rng.random(900) < np.array(risks)[arm]
    return labelled(np.vstack([arm, outcome, rng.random((6, 900)) < rng.uniform(0.2, 0.8, (6, 1))]))


def run(table: pd.DataFrame, ess: Any, seed: int) -> om.Posterior:
    method = "exact" if table.shape[1] <= 12 else "order"
    return om.sample(table, ess=ess, method=method, tolerance=0.05, seed=seed, jobs=1, quiet=True)


def links(post: om.Posterior) -> np.ndarray:
    return post.feature("link").probability[np.triu_indices(len(post.labels), 1)]


def recovery(network: om.Network, rows: int, ess: Any, seed: int) -> dict[str, float]:
    table = network.simulate(rows + HELD_OUT, seed=seed)
    began = time.process_time()
    post = run(table[:rows], ess, seed)
    seconds = time.process_time() - began
    names = list(post.labels)
    true = np.array([[a in network.dag[b] or b in network.dag[a] for a in names] for b in names])
    true, found = true[np.triu_indices(len(names), 1)], links(post)
    return {
        "AP": post.accuracy(network.edges).link_average_precision,
        "missed": (true & (found <= 0.5)).sum(),
        "false": (~true & (found > 0.5)).sum(),
        "log loss": -post.predictor(draws=32).log_probability(table[rows:]).mean(),
        "CPU s": seconds,
    }


def networks(shared: Path, seed: int) -> Iterator[tuple[str, om.Network]]:
    yield "random", om.examples.random_network(12, seed=seed)
    for name in PUBLIC_NETWORKS:
        if (path := shared / "networks" / f"{name}.bif").is_file():
            yield name, om.read_bif(path)
        else:
            print(f"Skipped: there is no {path}. Name its folder with --shared.")


def compared(measure: Callable[[Any, int], dict[str, float]], seeds: range) -> dict[str, object]:
    means = {ess: pd.DataFrame([measure(ess, seed) for seed in seeds]).mean() for ess in STRENGTHS}
    return {f"{name} ({ess})": means[ess][name] for name in means[1].index for ess in STRENGTHS}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 1000, 5000])
    parser.add_argument("--parts", nargs="+", default=["unrelated", "trials", "networks"])
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    many_seeds = range(seeds.start, seeds.start + 4 * len(seeds))
    warnings.simplefilter("ignore")

    def noise(shape: Any) -> dict[str, object]:
        def measure(ess: Any, seed: int) -> dict[str, float]:
            found = links(run(unrelated(shape, np.random.default_rng(seed)), ess, seed))
            return {"strongest": found.max(), "false": (found > 0.5).sum()}

        return compared(measure, many_seeds)

    def effect(risks: tuple[float, float]) -> dict[str, object]:
        def measure(ess: Any, seed: int) -> dict[str, float]:
            found = links(run(trial(risks, np.random.default_rng(seed)), ess, seed))
            return {"link": found[0], "false": (found[1:] > 0.5).sum()}

        return compared(measure, many_seeds)

    def network_line(name: str, network: om.Network, rows: int) -> dict[str, object]:
        figures = compared(lambda ess, seed: recovery(network, rows, ess, seed), seeds)
        return {"network": name, "rows": rows} | figures

    if "unrelated" in arguments.parts:
        show([{"unrelated columns": name} | noise(shape) for name, shape in UNRELATED.items()])
    if "trials" in arguments.parts:
        show([{"risks": risks} | effect(risks) for risks in ((0.45, 0.55), (0.1, 0.17))])
    if "networks" in arguments.parts:
        every = networks(arguments.shared, seeds.start)
        show([network_line(*each, rows) for each in every for rows in arguments.rows])


if __name__ == "__main__":
    main()

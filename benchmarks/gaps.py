"""The default scores with cells missing at random, beside dropped rows and structural EM."""

import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show
from benchmarks.recovery import FIRST_SEED, Method, Row, ours, recovery
from benchmarks.simulated_tables import simulate

KINDS, SHARES = ("linear", "curved", "mixed", "categorical"), (0.1, 0.3)
STRUCTURAL_EM = """
library(bnlearn); set.seed(1); files <- commandArgs(TRUE)
table <- read.csv(files[1], stringsAsFactors = TRUE, na.strings = "")
table[] <- lapply(table, function(column) if (is.factor(column)) column else as.numeric(column))
write.csv(amat(structural.em(table, maximize = "tabu", impute = "parents")), files[2])
"""


def simulated(
    kind: str, rows: int, columns: int, seed: int
) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    if kind != "categorical":
        return simulate(kind, rows, columns, seed)
    network = om.examples.random_network(columns, seed=seed)
    return network.simulate(rows, seed=seed).astype(str), list(network.edges)


def with_gaps(frame: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """The first column is whole, and the larger it is the likelier are its row's gaps."""
    ranks = frame.iloc[:, 0].rank(pct=True).to_numpy()
    chances = 2 * share * expit(4 * (ranks - ranks.mean()))
    is_gap = np.random.default_rng(seed).random(frame.shape) < chances[:, None]
    return frame.mask(is_gap & (np.arange(frame.shape[1]) > 0))


def structural_em(rscript: Path, frame: pd.DataFrame) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        table, arcs = Path(folder, "table.csv"), Path(folder, "arcs.csv")
        frame.to_csv(table, index=False)
        subprocess.run([rscript, "-e", STRUCTURAL_EM, table, arcs], check=True, capture_output=True)
        return pd.read_csv(arcs, index_col=0).to_numpy(float)


def links(methods: dict[str, Method], kinds: list[str], repeats: int) -> Iterator[Row]:
    """On 500 rows of 10 columns. The cost is in units of the whole table's."""
    for kind in kinds:
        tables = [simulated(kind, 500, 10, FIRST_SEED + seed) for seed in range(repeats)]
        ours(with_gaps(tables[0][0], 0.1, 0))  # Loads the kernels.
        whole, _ = cpu_seconds(lambda tables=tables: [ours(frame) for frame, _ in tables])
        for share in SHARES:
            gappy = [(with_gaps(own, share, k), truth) for k, (own, truth) in enumerate(tables)]
            row: Row = {"kind": kind, "missing": share}
            for name, method in methods.items():
                seconds, found = cpu_seconds(
                    lambda method=method, gappy=gappy: [recovery(method, *own) for own in gappy]
                )
                row[name] = pd.DataFrame(found)["average precision"].mean()
                if name == "default":
                    row |= {"false": pd.DataFrame(found)["false"].sum(), "cost": seconds / whole}
            yield row


def coverage(repeats: int) -> Iterator[Row]:
    """Of the effect of x on y, with a confounder and a result of y beside them.

    It is 1 between numbers, and a risk difference of 0.3 between labels.
    """
    for share in SHARES:
        covered = []
        for seed in range(repeats):
            rng = np.random.default_rng([FIRST_SEED, seed])
            w, z, x, y, r = rng.normal(size=(5, 300))
            numbers = pd.DataFrame({"w": w, "z": z + w, "x": x + 0.7 * (z + w)})
            numbers["y"] = numbers.x + 0.7 * numbers.z + y
            numbers["r"] = numbers.y + r
            w, z, x, y, r = rng.random((5, 1000))
            labels = pd.DataFrame({"w": w < 0.5, "z": z < 0.3 + 0.4 * (w < 0.5)})
            labels["x"] = x < 0.3 + 0.4 * labels.z
            labels["y"] = y < 0.15 + 0.3 * labels.x + 0.4 * labels.z
            labels["r"] = r < 0.2 + 0.6 * labels.y
            labels = labels.map(lambda is_so: "yes" if is_so else "no")
            cases = (numbers, (0, 1), 1.0), (labels, ("no", "yes"), 0.3)
            for frame, contrast, truth in cases:
                post = om.exact(with_gaps(frame, share, seed), tiers=list("wzxyr"), quiet=True)
                effect = post.effect("x", "y", contrast=contrast, draws=200)
                covered.append(effect.lower < truth < effect.upper)
        shares = {"numbers": np.mean(covered[::2]), "labels": np.mean(covered[1::2])}
        yield {"missing": share, "tables": repeats, **shares}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="tables of each kind")
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    parser.add_argument("--rscript", type=Path, help="an Rscript that has bnlearn")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    methods: dict[str, Method] = {"default": ours, "rows dropped": partial(ours, missing="drop")}
    if arguments.rscript:
        methods["structural EM"] = partial(structural_em, arguments.rscript)
    show(list(links(methods, arguments.kinds, arguments.repeats)))
    show(list(coverage(8 * arguments.repeats)))


if __name__ == "__main__":
    main()

"""Candidate parents: against full scoring where both run, and by default on wide tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.common import cpu_seconds, new_parser, show, table_path
from ordermcmc.data import read_dataset
from ordermcmc.examples import random_network
from ordermcmc.families import FamilyTable, build_table
from ordermcmc.families.model import Model, build_model
from ordermcmc.families.search.budget import Budget
from ordermcmc.families.sets import Index, keys_of
from ordermcmc.inference.registry import estimate
from ordermcmc.options import ModelOptions, ReadOptions, SamplingOptions

BOTH_RUN = {"alarm-1000": 4, "hepar2-1000": 3, "hailfinder-1000": 4, "kirc": 3}
WIDE = ("hepar2-1000", "gsim-100", "pathfinder-1000", "andes-1000", "pigs-1000")
AS_LABELS = ReadOptions(missing="category")
PAIRS_ONLY = Budget(asked_for=0, cheap=0)


def drawn_outside(dags: np.ndarray, table: FamilyTable) -> np.ndarray:
    """For each variable, the share of the DAGs whose parent set the table lacks."""
    shares = []
    for child in range(table.variables):
        drawn = dags[:, :, child].reshape(-1, dags.shape[-1])
        shares.append((Index(table.parents[table.rows_of(child)]).find(keys_of(drawn)) < 0).mean())
    return np.array(shares)


def against_full_scoring(shared: Path, name: str, sampling: SamplingOptions) -> dict[str, object]:
    """Force candidates on all sets of over two parents, and sample from both tables."""
    dataset = read_dataset(table_path(shared, name), AS_LABELS)
    model = build_model(dataset, ModelOptions(max_parents=BOTH_RUN[name]))
    partial = build_table(model, budget=PAIRS_ONLY)
    of_full, of_partial = (estimate(t, sampling) for t in (build_table(model), partial))
    estimated = np.array(list(partial.account["mass_outside"].values()))
    found = drawn_outside(of_full.draws.dags, partial)
    gap = of_full.features["edge"].probability - of_partial.features["edge"].probability
    return {
        "table": name,
        "parents": partial.max_parents,
        "mean outside: estimated": estimated.mean(),
        "drawn": found.mean(),
        "largest: estimated": estimated.max(),
        "drawn ": found.max(),
        "largest edge gap": np.abs(gap).max(),
        "converged": of_full.converged and of_partial.converged,
    }


def by_default(name: str, model: Model) -> tuple[FamilyTable, dict[str, object]]:
    seconds, table = cpu_seconds(lambda: build_table(model))
    return table, {
        "table": name,
        "CPU s": seconds,
        "bound": table.max_parents,
        "in full": table.account["scored_in_full_up_to"],
        "scored": table.account["sets_scored"],
        "kept": len(table.parents),
        "table MB": round((table.parents.nbytes + 2 * table.log_weight.nbytes) / 1e6),
        "largest outside": max(table.account.get("mass_outside", {"": 0.0}).values()),
    }


def skeleton_precision(model: Model, links: np.ndarray, truth: Path) -> float:
    is_link = np.zeros(links.shape, bool)
    for source, target in pd.read_csv(truth).map(model.dataset.index).to_numpy():
        is_link[source, target] = is_link[target, source] = True
    pairs = np.triu_indices(len(links), 1)
    return average_precision_score(is_link[pairs], links[pairs])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--part", choices=("full", "wide", "growth"), action="append")
    parser.add_argument("--max-time", type=float, default=10, help="seconds for each sampling")
    parser.add_argument("--columns", type=int, nargs="+", default=[100, 300, 1000])
    arguments = parser.parse_args()
    shared, parts = arguments.shared, arguments.part or ("full", "wide")
    sampling = SamplingOptions(seed=1, tolerance=0.01, max_time=arguments.max_time)
    if "full" in parts:
        show([against_full_scoring(shared, name, sampling) for name in BOTH_RUN])
    if "wide" in parts:
        rows = []
        for name in WIDE:
            model = build_model(read_dataset(table_path(shared, name), AS_LABELS))
            table, row = by_default(name, model)
            rows.append(row)
            if name == "gsim-100":
                links = estimate(table, sampling).features["link"].probability
                truth = shared / "data" / "truth" / f"{name}.csv"
                print(f"{name}: skeleton precision {skeleton_precision(model, links, truth):.4f}")
        show(rows)
    if "growth" in parts:
        frames = (random_network(n, seed=1).simulate(1000, seed=1) for n in arguments.columns)
        models = (build_model(read_dataset(frame)) for frame in frames)
        show([by_default(f"{len(model.required)} columns", model)[1] for model in models])


if __name__ == "__main__":
    main()

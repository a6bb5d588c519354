"""Held-out log loss of model averaging, the best single DAG and naive Bayes, in nats a row.

`target` is the loss of one column given the others, and `row` that of whole rows.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show, table_path

Split = tuple[pd.DataFrame, pd.DataFrame]

# The table, its target, the rows to learn from (None for 5-fold cross-validation), and repeats.
CASES = (
    ("votes", "party", None, 1),
    ("flare", "C", None, 1),
    ("mushroom", "edibility", 200, 2),
    ("alarm-20000", "HYP", 100, 2),
    ("alarm-20000", "HYP", 1000, 1),
)
SETTINGS = {"max_parents": 3, "seed": 1, "max_time": 30, "quiet": True}


def read(shared: Path, name: str) -> pd.DataFrame:
    """Every label is a level, `?` too, whether or not the rows learnt from hold it."""
    table = pd.read_csv(table_path(shared, name), dtype=str, keep_default_na=False)
    return table.replace("?", "unknown").astype("category")


def splits(table: pd.DataFrame, rows: int | None, repeats: int) -> Iterator[Split]:
    table = table.sample(frac=1, random_state=1)
    if rows is None:
        fold = np.arange(len(table)) % 5
        yield from ((table[fold != k], table[fold == k]) for k in range(5))
    else:
        yield from ((table[k * rows : (k + 1) * rows], table[-2000:]) for k in range(repeats))


def losses(train: pd.DataFrame, test: pd.DataFrame, target: str) -> dict[str, float]:
    post = om.sample(train, tolerance=0.02, categorical=list(train), **SETTINGS)
    search = om.sample(train, method="hillclimb", categorical=list(train), **SETTINGS)
    models = {
        "averaged": post,
        "best DAG": search.fit(search.best_dag),
        "naive Bayes": om.naive_bayes(train, target, categorical=list(train)),
    }
    found = {"converged": float(post.converged)}
    for name, model in models.items():
        answer = model.predict(test, target)
        right = answer.to_numpy()[np.arange(len(test)), answer.columns.get_indexer(test[target])]
        found[f"target: {name}"] = -np.log(right).mean()
        found[f"row: {name}"] = -model.log_probability(test).mean()
    return dict(sorted(found.items(), key=lambda item: item[0].startswith("row")))


def speed(shared: Path) -> list[dict[str, object]]:
    post = om.sample(read(shared, "alarm-1000"), tolerance=0.02, **SETTINGS)
    new = read(shared, "alarm-20000")[-10_000:]
    gapped = new.mask(np.random.default_rng(1).random(new.shape) < 0.1)
    post.predict(new[:1000], "HYP")  # This compiles.
    found: list[dict[str, object]] = []
    for name, rows, over in (
        ("complete", new, "auto"),
        ("with gaps", gapped, "auto"),
        ("complete", new, "orders"),
    ):
        predictor = post.predictor(over=over)
        seconds = cpu_seconds(partial(predictor.predict, rows, "HYP"))[0]
        loss = -predictor.log_probability(rows).mean()
        found.append(
            {"10,000 Alarm rows": name, "over": predictor.over, "CPU s": seconds, "row": loss}
        )
    return found


def main() -> None:
    shared = new_parser(__doc__).parse_args().shared
    warnings.simplefilter("ignore", UserWarning)  # Few rows leave some columns constant.
    rows = []
    for name, target, size, repeats in CASES:
        found = [losses(*split, target) for split in splits(read(shared, name), size, repeats)]
        rows.append({"table": name, "rows": size or "5-fold", **pd.DataFrame(found).mean()})
    show(rows)
    show(speed(shared))


if __name__ == "__main__":
    main()

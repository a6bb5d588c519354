"""How often each of `om.check`'s flags is raised, where the model suits the table and where not."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show
from benchmarks.simulated_tables import Edges, simulate
from ordermcmc.queries.sizes.links import PROBABLE
from ordermcmc.views.checking import STABLE

COLUMNS = 8
# The kind of table, the score, and what is hidden.
CASES = (
    ("linear", "mixed", ""),
    ("mixed", "mixed", ""),
    ("all together", "mixed", ""),
    ("curved", "bge", ""),
    ("outliers", "bge", ""),
    ("linear", "mixed", "a factor of four items"),
    ("linear", "mixed", "the parent of most children"),
)


def table_of(kind: str, hidden: str, rows: int, seed: int) -> tuple[pd.DataFrame, Edges]:
    if hidden.startswith("a factor"):
        table, edges = simulate(kind, rows, COLUMNS - 4, seed)
        rng = np.random.default_rng(seed)
        items = rng.normal(size=(4, rows)) + rng.uniform(0.6, 1.4, (4, 1)) * rng.normal(size=rows)
        return table.assign(**{f"q{n}": item for n, item in enumerate(items)}), edges
    table, edges = simulate(kind, rows, COLUMNS + bool(hidden), seed)
    [(busiest, _)] = Counter(source for source, _ in edges).most_common(1)
    return table.drop(columns=[busiest] * bool(hidden)), edges


def flags(kind: str, score: str, hidden: str, rows: int, seed: int) -> dict[str, list[bool]]:
    """Stability is judged only where the true graph is one of the table's columns."""
    table, edges = table_of(kind, hidden, rows, seed)
    options = {"score": score, "method": "exact", "seed": seed, "jobs": 1, "quiet": True}
    found = om.check(table, resamples=0 if hidden else 10, decoys=4, **options)
    links = found.stability[(found.stability.probability >= PROBABLE) & (not hidden)]
    truth, is_frail = set(map(frozenset, edges)), links.stability < STABLE
    is_true = np.array([{a, b} in truth for a, b in zip(links.source, links.target, strict=True)])
    return {
        "hidden cause": [len(found.hidden_causes) > 0],
        "residuals": list(found.residuals.fault != ""),
        "decoys": list(found.decoys.probability >= PROBABLE),
        "true, unstable": list(is_frail[is_true.astype(bool)]),
        "false, unstable": list(is_frail[~is_true.astype(bool)]),
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows: list[dict[str, object]] = []
    for kind, score, hidden in CASES:
        found = [flags(kind, score, hidden, arguments.rows, n) for n in range(arguments.seeds)]
        raised = {name: [flag for own in found for flag in own[name]] for name in found[0]}
        counts = {name: f"{sum(own)} of {len(own)}" for name, own in raised.items()}
        rows.append({"table": kind, "score": score, "hidden": hidden} | counts)
    show(rows)


if __name__ == "__main__":
    main()

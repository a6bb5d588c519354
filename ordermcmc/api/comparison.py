"""The result of `compare`, as tables and as text."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats
from ordermcmc.core.text import aligned, printable, short
from ordermcmc.inference.registry import METHODS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EDGES_SHOWN = 5


class Reference(NamedTuple):
    """The best edge probabilities at hand: exact, or else the mean of the order-MCMC runs."""

    edges: Floats
    exact_seconds: float | None = None

    @property
    def is_exact(self) -> bool:
        return self.exact_seconds is not None


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """`table` has a row for each method and weighting, and `curves` for each moment of each run.

    `error` is the largest difference of an edge probability from the exact one under the same
    weighting, and NaN without an exact answer. `gap` is its largest difference between seeds,
    which is no bound on the error: runs of hill-climbing often agree on one biased answer.
    The table has the mean over seeds, the `worst_error`, and how many runs `converged` and when.
    """

    table: pd.DataFrame
    curves: pd.DataFrame
    references: dict[str, Reference]
    names: tuple[str, ...]
    model: dict[str, Any]
    warnings: tuple[str, ...] = ()

    @cached_property
    def weightings(self) -> pd.DataFrame:
        """Each edge's probability under both weightings, the largest difference first.

        It is empty unless each weighting has an exact answer or order-MCMC runs.
        """
        if len(self.references) < 2:
            return pd.DataFrame(columns=["source", "target", "order", "dag", "difference"])
        pairs = np.nonzero(~np.eye(len(self.names), dtype=bool))
        source, target = np.array(self.names, object)[np.array(pairs)]
        order, dag = self.references["order"].edges[pairs], self.references["dag"].edges[pairs]
        columns = {"source": source, "target": target, "order": order, "dag": dag}
        return pd.DataFrame(columns | {"difference": dag - order}).sort_values(
            "difference", key=np.abs, ascending=False, kind="stable", ignore_index=True
        )

    def plot(self) -> "Figure":
        """Error against CPU time."""
        from ordermcmc.plots.comparison import plot_comparison

        return plot_comparison(self.curves)

    def __repr__(self) -> str:
        model, seeds = self.model, self.curves["seed"]
        sections = [
            [
                f"{len(self.names)} variables, {model['score']} score, {model['prior']} prior, "
                f"at most {model['max_parents']} parents. Seeds {seeds.min()} to {seeds.max()}."
            ],
            self._methods(),
            self._legend(),
            self._shifts(),
            [f"Warning: {printable(warning)}" for warning in self.warnings],
        ]
        return "\n\n".join("\n".join(lines) for lines in sections if lines)

    def _methods(self) -> list[str]:
        rows = [("method", "weighting", "CPU s", "error", "worst", "gap", "converged")]
        for row in self.table.to_dict("records"):
            converged = f"{row['converged']} of {row['runs']}"
            if row["converged"]:
                converged += f", after {row['converged_after']:.2g} s"
            if METHODS[row["method"]].kind == "search":
                converged = "-"
            error, worst, gap = (_figure(row[name]) for name in ("error", "worst_error", "gap"))
            seconds = f"{row['seconds']:.2f}"
            rows.append((row["method"], row["weighting"], seconds, error, worst, gap, converged))
        for weighting, reference in self.references.items():
            if reference.is_exact:
                rows.append(("exact", weighting, f"{reference.exact_seconds:.2f}", "", "", "", ""))
        return aligned(rows)

    def _legend(self) -> list[str]:
        lines = ["gap: the largest difference in an edge probability between two seeds."]
        if self.table["error"].notna().any():
            lines.insert(0, "error: the largest distance of an edge from exact, mean over seeds.")
        unjudged = self.table.loc[self.table["error"].isna(), "weighting"].unique()
        if len(unjudged):
            lines.append(
                f"No exact answer was computed under {' or '.join(unjudged)} weighting. "
                "Runs that agree may still share a bias."
            )
        return lines

    def _shifts(self) -> list[str]:
        if self.weightings.empty:
            return []
        top = self.weightings.head(EDGES_SHOWN).to_dict("records")
        sampled = [name for name, reference in self.references.items() if not reference.is_exact]
        basis = "exact"
        if sampled:
            runs = self.table[
                (self.table["method"] == "order") & self.table["weighting"].isin(sampled)
            ]
            basis = f"from order-MCMC runs whose seeds differ by up to {runs['gap'].max():.3f}"
        rows = [
            (
                f"{short(row['source'])} -> {short(row['target'])}",
                *map(_figure, (row["order"], row["dag"])),
            )
            for row in top
        ]
        return [
            f"The two weightings differ by up to {abs(top[0]['difference']):.3f} ({basis}):",
            *aligned([("edge", "order", "dag"), *rows]),
        ]


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4f}"

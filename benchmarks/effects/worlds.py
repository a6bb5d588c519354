"""Structural causal models whose true effects can be simulated. The columns are in causal order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.simulated_tables import CURVES

KINDS = ("linear", "curved", "mixed", "gaps", "weak confounders")
VARIABLES, CONFOUNDERS, TRUTH_ROWS = 8, 15, 40_000
LABELS = np.array(["no", "yes"])

Term = tuple[int, float, Callable[[np.ndarray], np.ndarray]]


@dataclass
class World:
    """Each variable is a sum of `terms`, each a parent, a weight and a curve, plus normal noise."""

    terms: list[list[Term]]
    forms: list[str]

    def values(self, noise: np.ndarray, do: dict[int, float] | None = None) -> np.ndarray:
        values = np.empty_like(noise)
        for child, (terms, form) in enumerate(zip(self.terms, self.forms, strict=True)):
            latent = noise[child] + sum(size * curve(values[p]) for p, size, curve in terms)
            shaped = {
                "plain": latent,
                "binary": latent > 0,
                "count": np.floor(np.exp(latent.clip(max=6) / 2)),
            }
            values[child] = (do or {}).get(child, shaped[form])
        return values

    def table(self, rows: int, rng: np.random.Generator) -> pd.DataFrame:
        values = self.values(rng.normal(size=(len(self.terms), rows)))
        columns = [
            LABELS[own.astype(int)] if form == "binary" else own
            for own, form in zip(values, self.forms, strict=True)
        ]
        return pd.DataFrame(dict(enumerate(columns)))

    def effects(self, source: int, before: Any, after: Any) -> np.ndarray:
        """On every variable."""
        noise = np.random.default_rng(0).normal(size=(len(self.terms), TRUTH_ROWS))
        low, high = (
            self.values(noise, {source: float({"no": 0, "yes": 1}.get(arm, arm))})
            for arm in (before, after)
        )
        return (high - low).mean(axis=1)


def random_world(kind: str, rng: np.random.Generator) -> World:
    """A parent moves its child by 0.4 to 1 noise deviations; a weak confounder by 0.05 to 0.2."""
    weak = CONFOUNDERS if kind == "weak confounders" else 0
    world = World([[] for _ in range(weak)], ["plain"] * weak)
    for place in range(3 if weak else VARIABLES):
        known = world.values(rng.normal(size=(len(world.terms), 4000)))
        count = min(place, rng.choice(4, p=[0.15, 0.4, 0.35, 0.1]))
        terms = [(z, rng.uniform(0.05, 0.2), CURVES["line"]) for z in range(weak)]
        for parent in weak + rng.permutation(place)[: place if weak else count]:
            curve = CURVES[rng.choice(list(CURVES)) if kind == "curved" else "line"]
            size = rng.uniform(0.4, 1) * rng.choice([-1, 1])
            terms.append((parent, size, _standardised(curve, known[parent])))
        world.terms.append(terms)
        world.forms.append(rng.choice(["plain", "binary", "count"]) if kind == "mixed" else "plain")
    return world


def with_gaps(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Missing at random: 15% of the cells, or 45% where the first column is above its median."""
    chance = np.where(table[0] > table[0].median(), 0.45, 0.15)[:, None] * (table.columns != 0)
    return table.mask(rng.random(table.shape) < chance)


def _standardised(
    curve: Callable[[np.ndarray], np.ndarray], parent: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    mean, sd = parent.mean(), parent.std()
    bent = curve((parent - mean) / sd)
    centre, spread = bent.mean(), bent.std()
    return lambda values: (curve((values - mean) / sd) - centre) / spread

"""Kinds of table, each drawn from a random DAG with at most four parents a variable.

None is drawn from a model that the scores assume, but for the linear one. A child responds to its
parents' values as the table shows them, so the graph holds for the table itself.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

Edges = list[tuple[str, str]]
Draw = Callable[[Generator, int], np.ndarray]

NOISES: dict[str, Draw] = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "uniform": lambda rng, rows: rng.uniform(-1.7, 1.7, rows),
    "laplace": lambda rng, rows: rng.laplace(0, 0.7, rows),
    "exponential": lambda rng, rows: rng.exponential(size=rows) - 1,
    "student": lambda rng, rows: 0.7 * rng.standard_t(3, rows),
    "two humps": lambda rng, rows: rng.choice([-0.9, 0.9], rows) + rng.normal(0, 0.4, rows),
    "log-normal": lambda rng, rows: rng.lognormal(0, 0.7, rows) - 1.3,
}
CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "line": lambda x: x,
    "bowl": lambda x: np.clip(x, -3, 3) ** 2,
    "saturating": lambda x: np.tanh(2 * x),
    "wave": lambda x: np.sin(2 * x),
    "hinge": lambda x: np.maximum(x, 0),
    "hump": lambda x: np.exp(-(x**2)),
}
DISCRETE = ("binary", "nominal", "ordinal", "count", "floor")


class Kind(NamedTuple):
    """Each variable draws its noise and its form from these lists, and each edge its curve."""

    noises: Sequence[str] = ("normal",)
    curves: Sequence[str] = ("line",)
    forms: Sequence[str] = ("plain",)
    wild_share: float = 0.0
    noise_size: float = 1.0
    is_conditional_gaussian: bool = False


KINDS = {
    "linear": Kind(),
    "odd noise": Kind(noises=list(NOISES)[1:6]),
    "skewed": Kind(noises=("normal", "normal", "log-normal"), forms=("plain", "exp")),
    "outliers": Kind(noises=("normal", "normal", "student"), wild_share=0.005),
    "curved": Kind(curves=list(CURVES), forms=("plain", "plain", "plain", "product", "spread")),
    "mixed": Kind(forms=("plain", "plain", *DISCRETE)),
    "all together": Kind(
        noises=["normal", *NOISES],
        curves=["line", "line", *CURVES],
        forms=("plain", "plain", "plain", "exp", "product", "spread", *DISCRETE),
        wild_share=0.002,
    ),
    "tight curves": Kind(curves=("random",), noise_size=0.25),
    "by group": Kind(forms=("binary", "nominal", "by group", "by group"), noise_size=0.25),
    "conditional Gaussian": Kind(noise_size=0.15, is_conditional_gaussian=True),
}
WORLDS = ("sparse", "hidden causes", "selection", "dense", "faint effects everywhere")


def simulate(kind: str, rows: int, columns: int, seed: int) -> tuple[pd.DataFrame, Edges]:
    rng, spec = np.random.default_rng([seed, rows, columns, list(KINDS).index(kind)]), KINDS[kind]
    if spec.is_conditional_gaussian:
        return _conditional_gaussian(rng, rows, columns, spec.noise_size)
    names = [f"v{place}" for place in rng.permutation(columns)]
    table: dict[str, np.ndarray] = {}
    edges = []
    for place, name in enumerate(names):
        size = min(place, rng.choice(4, p=[0.15, 0.4, 0.35, 0.1]))
        parents = [names[parent] for parent in rng.permutation(place)[:size]]
        table[name] = _child(rng, spec, [table[parent] for parent in parents], rows)
        edges += [(parent, name) for parent in parents]
    for values in table.values():
        if len(np.unique(values)) > rows / 2:
            wild = rng.random(rows) < spec.wild_share
            values[wild] += values.std() * _signed(rng, 8, 60, wild.sum())
    return pd.DataFrame({f"v{place}": table[f"v{place}"] for place in range(columns)}), edges


def simulate_world(
    world: str, rows: int, columns: int, seed: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """A linear table that may break what directions rest on, and its causes by [cause, effect]."""
    rng = np.random.default_rng([seed, rows, columns, WORLDS.index(world)])
    nodes = columns + {"hidden causes": 4, "selection": 1}.get(world, 0)
    values, causes = np.zeros((2 * rows, nodes)), np.zeros((nodes, nodes), bool)
    for child in range(nodes):
        size = rng.choice(4, p=[0.15, 0.4, 0.35, 0.1]) + 2 * (world == "dense")
        parents = rng.permutation(child)[: 4 if world == "selection" and child == columns else size]
        slopes = rng.normal(0, 0.06 * (world == "faint effects everywhere"), child)
        slopes[parents] += _signed(rng, 0.15, 0.6, len(parents))
        values[:, child] = _standard(values[:, :child] @ slopes + rng.normal(size=2 * rows))
        causes[:child, child] = slopes != 0
        causes[:, child] |= causes[:, causes[:, child]].any(axis=1)
    seen = rng.permutation(columns if world == "selection" else nodes)[:columns]
    kept = values[:, -1].argsort()[:rows] if world == "selection" else np.arange(rows)
    frame = pd.DataFrame(values[np.ix_(np.sort(kept), seen)]).add_prefix("v")
    return frame, causes[np.ix_(seen, seen)]


def _conditional_gaussian(
    rng: Generator, rows: int, columns: int, noise: float
) -> tuple[pd.DataFrame, Edges]:
    """Labels are roots. A measurement has its own regression in each cell of up to two of them."""
    names, edges = [f"v{place}" for place in rng.permutation(columns)], []
    labels, numbers = names[: (count := 2 * columns // 5)], names[count:]
    table = {name: rng.choice(list("abc")[: rng.integers(2, 4)], rows) for name in labels}
    for place, name in enumerate(numbers):
        groups = rng.permutation(labels)[: rng.integers(3)].tolist()
        inputs = rng.permutation(numbers[:place])[: rng.integers(1, 3)].tolist()
        cells = [np.full(rows, ""), *(table[own] for own in groups)]
        cell = np.unique(cells, axis=1, return_inverse=True)[1]
        spread = noise * rng.lognormal(0, 0.5, 9)[cell] if inputs else 1
        table[name] = rng.normal(rng.normal(size=9)[cell], spread)
        for own in inputs:
            table[name] += (
                rng.choice([-1, 1]) * rng.uniform(0.3, 1.5, 9)[cell] * _standard(table[own])
            )
        edges += [(parent, name) for parent in groups + inputs]
    return pd.DataFrame({f"v{place}": table[f"v{place}"] for place in range(columns)}), edges


def _child(rng: Generator, spec: Kind, parents: list[np.ndarray], rows: int) -> np.ndarray:
    form, noise = rng.choice(spec.forms), NOISES[rng.choice(spec.noises)](rng, rows)
    noise *= spec.noise_size

    def random_curve(x: np.ndarray) -> np.ndarray:
        """A draw from a Gaussian process, by random Fourier features."""
        return np.cos(x[:, None] * rng.normal(0, 1.5, 30) + rng.uniform(0, 7, 30)).sum(axis=1)

    def signal() -> np.ndarray:
        curves = (CURVES.get(rng.choice(spec.curves), random_curve) for _ in parents)
        effects = [_effect(rng, parent, next(curves)) for parent in parents]
        return sum(effects, np.zeros(rows))

    mean = signal()
    if form == "product" and len(parents) > 1:
        first, second = (_effect(rng, parent, np.tanh) for parent in parents[:2])
        mean += 1.5 * first * second
    elif form == "spread" and parents:
        noise *= np.exp(0.7 * _effect(rng, parents[0], np.tanh))
    elif form == "by group" and (labels := [own for own in parents if own.dtype.kind == "U"]):
        group = np.unique(labels, axis=1, return_inverse=True)[1]
        numbers = [2.0, *(_standard(own) for own in parents if own.dtype.kind != "U")]
        mean = sum(own * rng.normal(0, 0.7, group.max() + 1)[group] for own in numbers)
    elif form == "exp":
        return np.exp(0.7 * np.clip(_standard(mean + noise), -4, 4))
    elif form == "binary":
        chance = expit(2 * mean + rng.uniform(-2, 1))
        return np.where(rng.random(rows) < chance, "yes", "no")
    elif form == "nominal":
        logits = 1.5 * np.array([signal() for _ in range(rng.integers(3, 6))])
        return np.array(list("abcde"))[(logits + rng.gumbel(size=logits.shape)).argmax(axis=0)]
    elif form == "ordinal":
        return np.digitize(_standard(mean + noise), [-1.2, -0.4, 0.3, 1.1]) + 1
    elif form == "count":
        return rng.poisson(np.exp(0.6 * np.clip(mean, -4, 4) + rng.uniform(0, 1.5)))
    elif form == "floor":
        return np.maximum(_standard(mean + noise) + rng.uniform(0, 0.6), 0)
    return mean + noise


def _effect(rng: Generator, parent: np.ndarray, curve: Callable) -> np.ndarray:
    if parent.dtype.kind == "U":
        labels, codes = np.unique(parent, return_inverse=True)
        effect = rng.permutation(len(labels))[codes]
    else:
        effect = curve(_standard(parent))
    return _signed(rng, 0.35, 0.9) * _standard(effect)


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _signed(rng: Generator, low: float, high: float, size: int | None = None) -> np.ndarray:
    return rng.uniform(low, high, size) * rng.choice([-1, 1], size)

"""Networks to try things on, and tables simulated from them."""

from typing import Literal

import numpy as np
import pandas as pd

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.gaussian.posterior import Regression
from ordermcmc.networks.network import Network, declared_column
from ordermcmc.options.fields import whole

# Each variable's parents, and P(yes) for their combinations, from all no to all yes.
_ASIA: dict[str, tuple[tuple[str, ...], tuple[float, ...]]] = {
    "asia": ((), (0.01,)),
    "tub": (("asia",), (0.01, 0.05)),
    "smoke": ((), (0.5,)),
    "lung": (("smoke",), (0.01, 0.1)),
    "bronc": (("smoke",), (0.3, 0.6)),
    "either": (("tub", "lung"), (0, 1, 1, 1)),
    "xray": (("either",), (0.05, 0.98)),
    "dysp": (("bronc", "either"), (0.1, 0.7, 0.8, 0.9)),
}


def asia_network() -> Network:
    """The chest clinic of Lauritzen & Spiegelhalter (1988): eight yes/no variables."""
    return Network.from_tables(
        levels=dict.fromkeys(_ASIA, ("no", "yes")),
        parents={name: parents for name, (parents, _) in _ASIA.items()},
        tables={name: [[1 - p, p] for p in yes] for name, (_, yes) in _ASIA.items()},
    )


def asia(rows: int = 5000, seed: int | None = None) -> pd.DataFrame:
    """A table simulated from the Asia network of Lauritzen & Spiegelhalter (1988)."""
    return asia_network().simulate(rows, seed=seed)


def cohort(rows: int = 1000, seed: int | None = None) -> pd.DataFrame:
    """A simulated study in which the old get higher doses, and a dose lowers blood pressure.

    One more unit of `dose` takes 3 off `pressure`, and adds 4 to a woman's `cost` and 19 to a
    man's. It acts on `relapse` only through `pressure`.
    """
    rng, rows = np.random.default_rng(seed), whole("rows", rows, least=1)
    age, is_male = rng.normal(50, 10, rows).round(), rng.random(rows) < 0.5
    dose = (3 + 0.05 * (age - 50) + rng.normal(0, 0.8, rows)).clip(0).round(1)
    pressure = (120 + 0.4 * age - 3 * dose + rng.normal(0, 4, rows)).round()
    cost = 100 + (10 + 15 * is_male) * dose + 2 * pressure + rng.normal(0, 15, rows)
    has_relapsed = rng.logistic(131, 5, rows) < pressure
    return pd.DataFrame(
        {
            "age": age,
            "sex": np.where(is_male, "m", "f"),
            "dose": dose,
            "pressure": pressure,
            "cost": cost.round(2),
            "relapse": np.where(has_relapsed, "yes", "no"),
        }
    )


def random_network(
    variables: int,
    *,
    kind: Literal["categorical", "gaussian"] = "categorical",
    edges: int | None = None,
    max_parents: int = 3,
    levels: int = 3,
    seed: int | None = None,
) -> Network:
    """A sparse network over x0, x1, …, whose numbers say nothing of its order.

    It has 1.25 edges a variable unless told. A table's rows are drawn from Dirichlet(½, …, ½).
    Slopes are ±0.5 to ±1 on parents scaled to unit variance, and the noise has variance 1.
    """
    if kind not in ("categorical", "gaussian"):
        raise InputError(f"The kind is {kind!r}. Use categorical or gaussian.")
    rng = np.random.default_rng(seed)
    bound = whole("max_parents", max_parents, least=0)
    dag = _random_dag(whole("variables", variables, least=1), edges, bound, rng)
    names = [f"x{variable}" for variable in range(variables)]
    if kind == "gaussian":
        return Network(Dataset(tuple(map(declared_column, names))), _random_regressions(dag, rng))
    labels = [f"s{level}" for level in range(whole("levels", levels, least=2))]
    return Network.from_tables(
        levels=dict.fromkeys(names, labels),
        parents={names[child]: [names[parent] for parent in dag[child]] for child in dag},
        tables={names[c]: rng.dirichlet([0.5] * levels, levels ** len(dag[c])) for c in dag},
    )


def _random_dag(
    variables: int, edges: int | None, bound: int, rng: np.random.Generator
) -> dict[int, list[int]]:
    """Each variable's parents, with parents listed before their children."""
    slots = np.repeat(np.arange(variables), np.minimum(np.arange(variables), bound))
    edges = min(len(slots), round(1.25 * variables)) if edges is None else edges
    if whole("edges", edges, least=0) > len(slots):
        raise InputError(f"At most {len(slots)} edges fit. Ask for fewer, or raise max_parents.")
    sizes = np.bincount(rng.choice(slots, edges, replace=False), minlength=variables)
    order = rng.permutation(variables)
    return {
        int(child): sorted(rng.choice(order[:place], size, replace=False).tolist())
        for place, (child, size) in enumerate(zip(order, sizes, strict=True))
    }


def _random_regressions(dag: dict[int, list[int]], rng: np.random.Generator) -> list[Regression]:
    loadings = np.eye(len(dag))  # Each variable as a sum of everyone's noise.
    families = {}
    for child, parents in dag.items():
        slopes = rng.uniform(0.5, 1, len(parents)) * rng.choice([-1, 1], len(parents))
        slopes /= np.linalg.norm(loadings[parents], axis=1)
        loadings[child] += slopes @ loadings[parents]
        families[child] = Regression.known(child, 0, dict(zip(parents, slopes, strict=True)), 1)
    return [families[child] for child in sorted(families)]

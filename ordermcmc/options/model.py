"""The model: what every method computes the posterior of."""

# `option` returns a dataclass field, and every default is immutable.
# ruff: noqa: RUF009

import math
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.options.fields import check_choices, option, positive, settle, whole
from ordermcmc.options.knowledge import Edges, Tiers, as_edges, as_odds, as_tiers, read_knowledge


@dataclass(frozen=True)
class ModelOptions:
    """A file of knowledge is read at once, into the fields that it fills.

    In Python, `score` may also be a function of (child, parents) that returns a log score.
    """

    score: Any = option(
        "auto",
        "The local model: bdeu, bde, bds, k2, bic, aic, loglik, bge or mixed. "
        "auto goes by the column types.",
        metavar="NAME",
    )
    ess: float = option(1.0, "Equivalent sample size of the parameter prior.", metavar="X")
    prior_network: Any = option(
        None, "For bde: the network whose probabilities share out the ess.", metavar="FILE.bif"
    )
    bge_convention: str = option(
        "standard",
        "BGe's prior: in each column's own units, or on unscaled data as in bnlearn or BiDAG.",
        choices=("standard", "bnlearn", "bidag"),
    )
    bge_am: float = option(1.0, "Weight of BGe's prior mean (bnlearn's iss.mu).", metavar="X")
    bge_aw: float | None = option(
        None, "BGe's degrees of freedom (bnlearn's iss.w); columns + 2 if not given.", metavar="X"
    )
    prior: str = option("fair", "Structure prior: fair, uniform, edge:C or parameter:C.")
    edge_odds: Any = option(
        None, "Multipliers of edges' prior odds: an edge list or a matrix.", metavar="FILE"
    )
    symmetric_odds: bool = option(False, "Apply each multiplier in both directions.")
    forbid: Edges = option((), "Rule out the edge A→B.", metavar="A B")
    require: Edges = option((), "Insist on the edge A→B.", metavar="A B")
    tiers: Tiers = option(
        (), "One time tier, earliest first. No edge leads to an earlier tier.", metavar="A;B;C"
    )
    knowledge: Any = option(
        None, "A TOML file with any of forbid, require, tiers and edge_odds.", metavar="FILE"
    )
    max_parents: int | str = option("auto", "The indegree bound.", metavar="K|auto")
    candidates: int | str = option(
        "auto",
        "Candidate parents per variable for sets too many to score in full; 0 for none.",
        metavar="N|auto",
    )
    prune: float = option(
        1e-3, "The most posterior mass that dropping weak parent sets may move.", metavar="X"
    )

    def __post_init__(self) -> None:
        check_choices(self)
        if not (isinstance(self.score, str) or callable(self.score)):
            raise InputError(f"--score is {self.score!r}. Give a score's name, or a function.")
        split_prior(self.prior)
        for name in ("ess", "bge_am"):
            settle(self, name, positive(name, getattr(self, name)))
        if self.bge_aw is not None:
            settle(self, "bge_aw", positive("bge_aw", self.bge_aw))
        for name in ("max_parents", "candidates"):
            if getattr(self, name) != "auto":
                settle(self, name, whole(name, getattr(self, name), least=0))
        if not isinstance(self.prune, Real) or not 0 <= float(self.prune) < 1:
            raise InputError(f"--prune is {self.prune!r}. Give a number from 0 to below 1.")
        settle(self, "prune", float(self.prune))
        self._settle_knowledge({} if self.knowledge is None else read_knowledge(self.knowledge))

    def _settle_knowledge(self, entries: dict[str, Any]) -> None:
        for name in ("forbid", "require"):
            both = as_edges(name, getattr(self, name)) + as_edges(name, entries.get(name))
            settle(self, name, as_edges(name, both))
        tiers, more_tiers = as_tiers(self.tiers), as_tiers(entries.get("tiers"))
        if tiers and more_tiers:
            raise InputError("Both --tiers and --knowledge give tiers. Keep them in one place.")
        settle(self, "tiers", tiers or more_tiers)
        if self.edge_odds is not None and "edge_odds" in entries:
            raise InputError("Both --edge-odds and --knowledge give odds. Keep them in one place.")
        odds = entries.get("edge_odds", self.edge_odds)
        is_file = isinstance(odds, str | PathLike)
        settle(self, "edge_odds", str(odds) if is_file else as_odds(odds) or None)
        symmetric = (self.symmetric_odds, entries.get("symmetric_odds", False))
        if any(value not in (True, False) for value in symmetric):
            raise InputError("symmetric_odds must be true or false.")
        settle(self, "symmetric_odds", any(symmetric))
        settle(self, "knowledge", None)


def split_prior(prior: str) -> tuple[str, float]:
    """A structure prior's kind, and its constant C (1 if it has none)."""
    if prior in ("fair", "uniform"):
        return prior, 1.0
    kind, _, text = str(prior).partition(":")
    try:
        constant = float(text)
    except ValueError:
        constant = math.nan
    if kind not in ("edge", "parameter") or not 0 < constant < math.inf:
        raise InputError(
            f"--prior is {prior!r}. Use fair, uniform, edge:C or parameter:C, "
            "with a number above 0 for C, as in edge:0.1."
        )
    return kind, constant

"""The model: what every method computes the posterior of."""

# `option` returns a dataclass field, and every default is immutable.
# ruff: noqa: RUF009

import math
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.options.fields import check_choices, names, option, positive, settle, whole
from ordermcmc.options.knowledge import (
    EDGE_LISTS,
    NAME_LISTS,
    Edges,
    Tiers,
    as_edges,
    as_odds,
    as_tier_numbers,
    as_tiers,
    read_knowledge,
)

BGE_SETTINGS = ("bge_convention", "bge_am", "bge_aw")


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
    ess: float | str = option(
        "auto",
        "Equivalent sample size of the tables' prior; auto lets the data weigh it.",
        metavar="X|auto",
    )
    directions: str = option(
        "auto",
        "What arrows rest on. robust allows for faint effects, structure takes an absent edge for "
        "zero, and shape adds the shapes of curves and noise. auto is robust, unless a textbook "
        "score is named.",
        choices=("auto", "robust", "structure", "shape"),
    )
    hidden: int | str = option(
        "auto",
        "At most this many unmeasured common causes; 0 for none. auto adds them where the evidence "
        "is clear, unless a textbook score is named.",
        metavar="K|auto",
    )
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
    allow: Edges = option((), "Allow the edge A→B, and rule out all not listed.", metavar="A B")
    allow_list: Any = option(None, "A table of the only edges allowed.", metavar="FILE")
    root: tuple[str, ...] = option((), "A column that has no parents.", metavar="COLUMN")
    outcome: tuple[str, ...] = option((), "A column that has no children.", metavar="COLUMN")
    treatment: tuple[str, ...] = option(
        (),
        "The exposure of interest: the findings open with its effects. If it was randomised, name "
        "it as a root too.",
        metavar="COLUMN",
    )
    tiers: Tiers = option(
        (), "One time tier, earliest first. No edge leads to an earlier tier.", metavar="A;B;C"
    )
    forbid_within_tier: tuple[int, ...] = option(
        (), "Rule out edges within this tier, counting from 1.", metavar="N|all"
    )
    knowledge: Any = option(
        None, "A TOML file of edges, roots, outcomes, tiers and odds.", metavar="FILE"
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
            raise InputError(f"`score` is {self.score!r}. Give a score's name, or a function.")
        split_prior(self.prior)
        if self.ess != "auto":
            settle(self, "ess", positive("ess", self.ess))
        settle(self, "bge_am", positive("bge_am", self.bge_am))
        if self.bge_aw is not None:
            settle(self, "bge_aw", positive("bge_aw", self.bge_aw))
        for name in ("max_parents", "candidates", "hidden"):
            if getattr(self, name) != "auto":
                settle(self, name, whole(name, getattr(self, name), least=0))
        if not isinstance(self.prune, Real) or not 0 <= float(self.prune) < 1:
            raise InputError(f"`prune` is {self.prune!r}. Give a number from 0 to below 1.")
        settle(self, "prune", float(self.prune))
        is_default = self.score in ("auto", "mixed") and not self.implies_score
        if self.hidden == "auto" and not is_default:
            settle(self, "hidden", 0)
        if self.directions == "auto":
            settle(self, "directions", "robust" if is_default else "structure")
        self._settle_knowledge({} if self.knowledge is None else read_knowledge(self.knowledge))

    @property
    def set_for_bge(self) -> list[str]:
        return [own for own in BGE_SETTINGS if getattr(self, own) != getattr(ModelOptions, own)]

    @property
    def implies_score(self) -> bool:
        """Whether some setting belongs to one textbook score alone."""
        return self.prior_network is not None or bool(self.set_for_bge)

    @property
    def ess_text(self) -> str:
        return self.ess if isinstance(self.ess, str) else f"{self.ess:g}"

    def _settle_knowledge(self, entries: dict[str, Any]) -> None:
        for name in EDGE_LISTS:
            both = as_edges(name, getattr(self, name)) + as_edges(name, entries.get(name))
            settle(self, name, as_edges(name, both))
        for name in (*NAME_LISTS, "treatment"):
            named = {*names(getattr(self, name)), *names(entries.get(name))}
            settle(self, name, tuple(sorted(named)))
        # A file is read with the table. Edges that are given as they are join `allow`.
        listed = _either("allow_list", self.allow_list, entries.get("allow_list"))
        settle(self, "allow_list", str(listed) if isinstance(listed, str | PathLike) else None)
        if self.allow_list is None:
            settle(self, "allow", as_edges("allow", self.allow + as_edges("allow_list", listed)))
        tiers = (as_tiers(own) or None for own in (self.tiers, entries.get("tiers")))
        settle(self, "tiers", _either("tiers", *tiers) or ())
        closed = self.forbid_within_tier, entries.get("forbid_within_tier")
        numbers = set().union(*(as_tier_numbers(value, len(self.tiers)) for value in closed))
        settle(self, "forbid_within_tier", tuple(sorted(numbers)))
        odds = _either("edge_odds", self.edge_odds, entries.get("edge_odds"))
        is_file = isinstance(odds, str | PathLike)
        settle(self, "edge_odds", str(odds) if is_file else as_odds(odds) or None)
        symmetric = (self.symmetric_odds, entries.get("symmetric_odds", False))
        if any(value not in (True, False) for value in symmetric):
            raise InputError("`symmetric_odds` must be true or false.")
        settle(self, "symmetric_odds", any(symmetric))
        settle(self, "knowledge", None)


def _either(name: str, own: Any, in_knowledge: Any) -> Any:
    if own is not None and in_knowledge is not None:
        raise InputError(f"`{name}` is also given in `knowledge`. Keep it in one place.")
    return in_knowledge if own is None else own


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
            f"`prior` is {prior!r}. Use fair, uniform, edge:C or parameter:C, "
            "with a number above 0 for C, as in edge:0.1."
        )
    return kind, constant

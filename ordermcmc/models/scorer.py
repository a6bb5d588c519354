"""A local model bound to a table: it fits any family, and scores many at once."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints, Parents, pack_parents, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.options.model import ModelOptions


class Scorer(ABC):
    """Log marginal likelihoods of families, without the structure prior.

    A model must write `fit`. `score`, `extend` and `joint` follow from it, and are there to be
    made faster. Parent sets never list the inputs that a child always has.

    A scorer can be pickled, and several threads may call it at once. It may be built on a table
    with gaps, which is then completed through `with_data` before any family is asked for. `cost`
    is the time that one family takes, roughly, in units of BDeu's on 1,000 rows. It depends on
    the table's shape, never on a clock. It `is_cut_short` if the time limit hurried its set-up.
    The rows cannot tell apart sets of over `most_parents`.
    """

    cost: float = 1000.0
    most_parents: int = 2**15
    has_joint: bool = False
    has_subsets: bool = False
    is_cut_short: bool = False

    def __init__(self, design: Design, options: ModelOptions) -> None:
        self.design, self.options, self.variables = design, options, design.nodes

    @abstractmethod
    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        """The family's posterior, from the rows in which the child was not set from outside."""

    def fit_within(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        """The same for the table's own subjects, whose code is then the last of its `parents`."""
        return self.fit(child, parents)

    def score(self, children: Ints, parents: Parents) -> Floats:
        """The score of `children[i]` given `parents[i]`. Neighbours that are alike cost less."""
        families = zip(children.tolist(), unpack_parents(parents), strict=True)
        return np.array([self.fit(*family).log_evidence for family in families], float)

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        """[i, j] is the child's score given `bases[i]` and `extras[j]`.

        It is -inf where the extra parent is the child, or is in the base already.
        """
        is_new = self.is_new(child, bases, extras)
        base, extra = np.nonzero(is_new)
        unsigned = np.column_stack([bases[base], extras[extra]]).astype(np.uint16)
        sets = np.sort(unsigned, axis=1).view(np.int16)  # Without its sign, the padding sorts last.
        scores = np.full(is_new.shape, -np.inf)
        scores[is_new] = self.score(np.full(len(sets), child), sets)
        return scores

    def joint(self, bases: Parents) -> Floats:
        """With `has_joint`, every score is g(parents and child) - g(parents) for one function g.

        This gives, for each base in turn, g(base and v) for each v below the base's first member,
        or for every variable if the bases are 0 wide. Bases have no padding.
        """
        sets = self.joined(bases)
        chain = (
            self.score(sets[:, place].astype(np.int64), pack_parents(sets[:, :place].tolist()))
            for place in range(sets.shape[1])
        )
        return sum(chain, np.zeros(len(sets)))

    def of_subsets(self, child: int, candidates: Ints, others: Ints, promise: Floats) -> Floats:
        """With `has_subsets`: by [subset of the candidates as bits, none or one of the others].

        Sets with many idle members may be given -inf. A variable's `promise` is what it may gain,
        in nats, beside parents that are not yet in a set.
        """
        raise NotImplementedError

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        """The number of free parameters of each family."""
        raise InputError("This score does not count parameters. Use another `prior`.")

    def partial_correlations(
        self, child: int, parents: Sequence[int], others: Sequence[int]
    ) -> Floats:
        """Of the child with each other variable, given its parents but that one. Signs are free.

        Where the two are independent, its mean square is about one over the child's rows.
        """
        raise InputError(
            "`directions='robust'` measures faint effects in the rows, which this score cannot. "
            "Leave it out."
        )

    def approximation_variance(self, dag: Parents) -> float:
        """What the score's own approximations, along the DAG's edges, add to the faintness τ²."""
        return 0.0

    def given_orders(self) -> "Scorer":
        """The scorer of parents in orders chosen elsewhere. Equivalent DAGs need not tie."""
        return self

    def warnings(self) -> tuple[str, ...]:
        """What the user should know about this table under this model."""
        return ()

    def opposed(self) -> Bools:
        """By [source, target], the edges that the model itself clearly turns round."""
        return np.zeros((self.variables, self.variables), bool)

    def tables(self) -> list[Dataset]:
        """The tables that the fits rest on. A model that fills cells by itself has several."""
        return [self.design.dataset]

    def with_data(self, dataset: Dataset) -> "Scorer":
        """The scorer of other rows. A model that takes settings from the data must keep them."""
        return type(self)(self.design.with_data(dataset), self.options)

    def with_more_rows(self, dataset: Dataset) -> "Scorer":
        """The scorer of a longer table. It keeps the prior, but may choose its terms anew."""
        return self.with_data(dataset)

    def with_design(self, design: Design) -> "Scorer":
        """The scorer of the same cells, in which the lagged columns have other roles."""
        return type(self)(design, self.options)

    def is_new(self, child: int, bases: Parents, extras: Ints) -> Bools:
        """[i, j] says that `extras[j]` is neither the child nor in `bases[i]`."""
        is_new = np.ones((len(bases), self.variables + 1), bool)  # The last is the padding's.
        is_new[np.arange(len(bases))[:, None], bases] = is_new[:, child] = False
        return is_new.take(extras, axis=1)

    def joined(self, bases: Parents) -> Parents:
        """The sets whose values `joint` gives, each with its largest member first."""
        counts = extras_below(bases, self.variables)
        sets = np.empty((counts.sum(), bases.shape[1] + 1), np.int16)
        sets[:, :-1] = np.repeat(bases[:, ::-1], counts, axis=0)
        sets[:, -1] = np.arange(len(sets)) - np.repeat(np.cumsum(counts) - counts, counts)
        return sets


def extras_below(bases: Parents, items: int) -> Ints:
    """How many of the items can join each base as its smallest member."""
    return bases[:, 0].astype(np.int64) if bases.shape[1] else np.full(len(bases), items)


def no_prior(score: str) -> InputError:
    """What `fit` raises for a score that is no marginal likelihood."""
    return InputError(f"The {score} score has no prior on the parameters, and so no posterior.")

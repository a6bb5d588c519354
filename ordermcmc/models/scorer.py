"""What a family score must offer."""

from abc import ABC, abstractmethod

from ordermcmc.core.arrays import Floats, Ints, Parents


class Scorer(ABC):
    """Log marginal likelihoods of families, without the structure prior.

    A scorer is built from a `Dataset` without gaps and `ModelOptions`. It can be pickled, and
    several threads may call it at once. `cost` is the time that one family takes, roughly, in
    units of BDeu's on 1,000 rows. It depends on the table's shape, never on a clock.
    """

    variables: int
    cost: float = 1.0
    has_joint: bool = False

    @abstractmethod
    def score(self, children: Ints, parents: Parents) -> Floats:
        """The score of `children[i]` given `parents[i]`. Neighbours that are alike cost less."""

    @abstractmethod
    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        """[i, j] is the child's score given `bases[i]` and `extras[j]`.

        It is -inf where the extra parent is the child, or is in the base already.
        """

    @abstractmethod
    def parameters(self, children: Ints, parents: Parents) -> Floats:
        """The number of free parameters of each family."""

    def joint(self, bases: Parents) -> Floats:
        """With `has_joint`, every score is g(parents and child) - g(parents) for one function g.

        This gives, for each base in turn, g(base and v) for each v below the base's first member,
        or for every variable if the bases are 0 wide. Bases have no padding.
        """
        raise NotImplementedError

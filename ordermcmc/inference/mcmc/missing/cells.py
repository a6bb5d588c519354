"""What a move of the missing cells must offer."""

from abc import ABC, abstractmethod

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.chain import State
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.models.scorer import Scorer


def generator(state: State) -> np.random.Generator:
    """NumPy's random numbers for one move. The chain's own stream moves on."""
    rng = np.random.default_rng(state["stream"])
    state["stream"][:] = rng.bit_generator.random_raw(4)
    return rng


class Cells(ABC):
    """Redraws the fills from their posterior given a DAG. `cost` is in rough microseconds."""

    cost: float

    def __init__(self, model: Model, gaps: Gaps) -> None:
        self.model, self.gaps = model, gaps

    @abstractmethod
    def redraw(self, state: State, dag: Parents, scores: Floats | None) -> None:
        """Change `state["fills"]`, under which the DAG's families have these scores.

        Without them the move is for a start: quick, and not always exact.
        """

    def first_state(self) -> State:
        """What else the move keeps in a chain's state."""
        return {}

    def tune(self, states: list[State]) -> None:  # noqa: B027  Most moves have nothing to tune.
        """Adapt the move after a stage of warm-up."""

    def scorer(self, fills: Floats) -> Scorer:
        return self.model.with_data(self.gaps.completed(fills)).scorer

    def families(self, dag: Parents) -> tuple[Ints, Bools]:
        """Each child's padded parents, covariates and self, and whether any of them has a gap."""
        n, columns = len(dag), len(self.gaps.columns)
        members = np.empty((n, dag.shape[1] + columns - n + 1), np.int64)
        members[:, : dag.shape[1]] = dag
        members[:, dag.shape[1] : -1] = np.arange(n, columns)
        members[:, -1] = np.arange(n)
        return members, (self.gaps.has_gaps[members] & (members != NO_PARENT)).any(axis=1)

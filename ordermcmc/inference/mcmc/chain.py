"""What the driver asks of a Markov chain. A new sampler is registered in `samplers/__init__`."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Parents

State = dict[str, NDArray[Any]]
"""All that one chain remembers, its random stream and tuning included. Checkpoints store it."""


class Block(NamedTuple):
    """What a chain reports of a few steps.

    `edge[source, target]` and `markov[lower, higher]` are sums over the steps of the feature's
    probability given the state. After step `keep[i]`, counted from 0, the chain writes its DAG,
    its log score and, if it has one, its order into place i.
    """

    steps: int
    keep: NDArray[np.int64]
    edge: Floats
    markov: Floats
    dags: Parents
    orders: NDArray[np.int16]
    log_score: Floats


class Review(NamedTuple):
    """The estimates since the last tuning, by [edge or markov, source, target].

    They rest on `steps` steps, summed over the chains, of which `dags` are draws.
    `stage` counts the tunings so far.
    """

    probability: Floats
    error: Floats
    steps: int
    dags: Parents
    stage: int


class Sampler(ABC):
    """The part of a chain that never changes, shared by all chains. It can be pickled.

    A step is the unit of measurement: about one move for each variable.
    """

    variables: int
    width: int
    has_orders: bool = False

    @abstractmethod
    def start(self, stream: Bits) -> State:
        """A new chain."""

    @abstractmethod
    def advance(self, state: State, block: Block) -> None:
        """Move the state on by `block.steps` steps and fill in the block."""

    @abstractmethod
    def step_cost(self, states: list[State]) -> float:
        """Rough microseconds a step, from counts and never from a clock. It sizes the blocks."""

    def move_to(self, state: State, position: State) -> None:
        """Put a new chain where one of an earlier checkpoint format stood."""
        for name in state.keys() & position.keys():
            state[name] = position[name].astype(state[name].dtype)

    def tune(self, states: list[State], review: Review) -> bool:
        """Adapt the states after a stage of warm-up, and say whether warm-up is over.

        Each stage is twice as long as the one before.
        """
        return review.stage >= 3

    def wants_tuning(self, states: list[State], error: Floats, steps: int) -> bool:
        """Whether the draws so far are best given up, as one more stage of warm-up."""
        return False

    def diagnostics(self, states: list[State]) -> dict[str, Any]:
        """Figures about the chains since warm-up, for users."""
        return {}

    def doubts(self, states: list[State]) -> list[str]:
        """Reasons of this sampler's own not to call the run converged."""
        return []

    def press_on(self, states: list[State]) -> None:  # noqa: B027
        """Put the work into whatever doubts remain, or back into the plan if there are none."""

    def compile(self, state: State) -> None:
        """Load or compile the kernels in this thread, where Ctrl-C can stop it."""
        scratch = {name: array.copy() for name, array in state.items()}
        self.advance(scratch, self.new_block(0, np.zeros(0, np.int64)))

    def new_block(self, steps: int, keep: NDArray[np.int64]) -> Block:
        n, kept = self.variables, len(keep)
        return Block(
            steps,
            keep,
            edge=np.zeros((n, n)),
            markov=np.zeros((n, n)),
            dags=np.full((kept, n, self.width), NO_PARENT, np.int16),
            orders=np.zeros((kept, n if self.has_orders else 0), np.int16),
            log_score=np.zeros(kept),
        )

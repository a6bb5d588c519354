"""What the driver asks of a Markov chain."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents
from ordermcmc.inference.estimates import Estimates
from ordermcmc.options import SamplingOptions

State = TypeVar("State")
Params = TypeVar("Params")
Info = TypeVar("Info")


class Chain(NamedTuple, Generic[State, Params, Info]):
    """Steps change the `state`, which holds the random stream, and add their counts to `info`.

    Only adaptation changes the `params`. All three are records of arrays, numbers and other
    records, so that a checkpoint can hold them.
    """

    state: State
    params: Params
    info: Info


Target = TypeVar("Target")
OwnChain = TypeVar("OwnChain", bound=Chain[Any, Any, Any])


class Position(NamedTuple):
    """What a chain's state means under any sampler and score."""

    order: Ints | None = None
    parents: Parents | None = None
    imputed: Floats | None = None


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


class Window(NamedTuple):
    """The estimates since the last adaptation, by [edge or markov, source, target].

    They rest on `steps` steps, summed over the chains, of which `dags` and any `orders` are
    draws. Windows are numbered from 0, and each is twice as long as the one before. Sampling is
    the last.
    """

    probability: Floats
    error: Floats
    steps: int
    dags: Parents
    number: int
    orders: Ints | None = None


NO_DRAWS = np.zeros(0, np.int64)


class Sampler(ABC, Generic[Target, OwnChain]):
    """What never changes, shared by all chains. It can be pickled.

    A step is the unit of measurement: about one move for each variable.
    """

    target: Target
    variables: int
    width: int
    has_orders: bool = False
    shortest_batch: int = 32
    """In steps. The first window is as long."""

    @abstractmethod
    def start(self, stream: Bits) -> OwnChain:
        """A new chain."""

    @abstractmethod
    def step(self, target: Target, chain: OwnChain, block: Block) -> None:
        """Move the chain on by `block.steps` steps, in place, and fill in the block."""

    @abstractmethod
    def step_cost(self, chain: OwnChain) -> float:
        """Rough microseconds a step, from counts and never from a clock. It sizes the blocks."""

    @staticmethod
    def describe(options: SamplingOptions, diagnostics: dict[str, Any]) -> tuple[str, list[str]]:
        """For a paper: what the chains ran over, and by which moves."""
        return "DAGs", []

    def move_to(self, chain: OwnChain, position: Position) -> None:
        """Put a new chain where one of an earlier checkpoint format stood."""

    def adapt(self, chains: list[OwnChain], window: Window) -> tuple[list[OwnChain], bool]:
        """The chains with new parameters after a window, and whether warm-up is over."""
        return chains, window.number >= 3

    def wants_adapting(self, chains: list[OwnChain], window: Window) -> bool:
        """Whether the draws so far are best given up, as one more window of warm-up."""
        return False

    def diagnostics(self, chains: list[OwnChain]) -> dict[str, Any]:
        """Figures about the chains since warm-up, for users."""
        return {}

    def reviewed(self, estimates: Estimates) -> Estimates:
        """With what only the whole run's draws can tell."""
        return estimates

    def doubts(self, chains: list[OwnChain]) -> list[str]:
        """Reasons of this sampler's own not to call the run converged."""
        return []

    def advanced(
        self, chain: OwnChain, steps: int, keep: NDArray[np.int64] = NO_DRAWS
    ) -> tuple[OwnChain, Block]:
        """A copy of the chain so many steps on, and what it reports of them."""
        chain = chain._replace(state=deepcopy(chain.state), info=deepcopy(chain.info))
        block = self.new_block(steps, keep.copy())
        self.step(self.target, chain, block)
        return chain, block

    def compile(self, chain: OwnChain) -> None:
        """Load or compile the kernels in this thread, where Ctrl-C can stop it."""
        self.advanced(chain, 0)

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

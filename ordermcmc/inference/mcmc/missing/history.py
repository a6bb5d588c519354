"""What a chain remembers since the last tuning: some of its fills, and how well it has scored.

`age` counts the steps, and `snapshots` are fills `spacing` steps apart. `score_sums` holds the
number, sum and sum of squares of the cycles' log scores, less `first_score`.
"""

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.inference.mcmc.chain import State

COMPLETIONS = 8
LAG_NATS, LAG_DEVIATIONS = 15.0, 4.0


def begin(state: State, log_score: float) -> None:
    state.update(
        age=np.array(0),
        spacing=np.array(1),
        snapshots=state["fills"][None].copy(),
        first_score=np.array(log_score),
        score_sums=np.array([1.0, 0.0, 0.0]),
    )


def add_steps(state: State, steps: int) -> None:
    state["age"] += steps
    while state["age"] >= len(state["snapshots"]) * state["spacing"]:
        state["snapshots"] = np.vstack([state["snapshots"], state["fills"]])
        if len(state["snapshots"]) > 2 * COMPLETIONS:
            state["snapshots"] = state["snapshots"][::2].copy()
            state["spacing"] *= 2


def add_score(state: State, log_score: float) -> None:
    state["score_sums"] += (log_score - state["first_score"]) ** np.arange(3)


def kept_fills(state: State, steps: int) -> Floats:
    """Fills that are about evenly spaced over the chain's last steps."""
    times = state["age"] - steps * (np.arange(COMPLETIONS, 0, -1) - 0.5) / COMPLETIONS
    places = np.rint(times / state["spacing"]).astype(int)
    return state["snapshots"].take(places, axis=0, mode="clip")


def laggards(states: list[State]) -> tuple[Ints, int]:
    """The chains that a poor completion holds far below the best one, and the best one."""
    count, total, squares = np.transpose([state["score_sums"] for state in states])
    spread = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    mean = total / count + [state["first_score"] for state in states]
    lag = mean.max() - mean - LAG_DEVIATIONS * np.median(spread)
    return np.flatnonzero((lag > LAG_NATS) & (count > 8)), int(mean.argmax())

"""What a chain remembers of one window: some of its imputed values, and how well it has scored."""

from dataclasses import dataclass

import numpy as np

from ordermcmc.core.arrays import Floats, Ints

COMPLETIONS = 8
LAG_NATS, LAG_DEVIATIONS = 15.0, 4.0


@dataclass
class History:
    """`age` counts the steps, and `snapshots` are imputed values `spacing` steps apart.

    `score_sums` holds the number, sum and sum of squares of the log scores, less `first_score`.
    """

    snapshots: Floats
    first_score: float
    score_sums: Floats
    age: int = 0
    spacing: int = 1

    @classmethod
    def begin(cls, imputed: Floats, log_score: float) -> "History":
        return cls(imputed[None].copy(), log_score, np.array([1.0, 0.0, 0.0]))

    def add_steps(self, steps: int, imputed: Floats) -> None:
        self.age += steps
        while self.age >= len(self.snapshots) * self.spacing:
            self.snapshots = np.vstack([self.snapshots, imputed])
            if len(self.snapshots) > 2 * COMPLETIONS:
                self.snapshots = self.snapshots[::2].copy()
                self.spacing *= 2

    def add_score(self, log_score: float) -> None:
        self.score_sums += (log_score - self.first_score) ** np.arange(3)

    def spaced_over(self, steps: int) -> Floats:
        """Snapshots that are about evenly spaced over the chain's last steps."""
        times = self.age - steps * (np.arange(COMPLETIONS, 0, -1) - 0.5) / COMPLETIONS
        return self.snapshots.take(np.rint(times / self.spacing).astype(int), axis=0, mode="clip")


def laggards(histories: list[History]) -> tuple[Ints, int]:
    """The chains that a poor completion holds far below the best one, and the best one."""
    count, total, squares = np.transpose([own.score_sums for own in histories])
    spread = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    mean = total / count + [own.first_score for own in histories]
    lag = mean.max() - mean - LAG_DEVIATIONS * np.median(spread)
    return np.flatnonzero((lag > LAG_NATS) & (count > 8)), int(mean.argmax())

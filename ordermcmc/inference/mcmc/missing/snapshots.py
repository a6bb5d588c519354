"""Some of a chain's completions, evenly spaced over its steps however many those become."""

from dataclasses import dataclass

import numpy as np

from ordermcmc.core.arrays import Floats

COMPLETIONS = 8


@dataclass
class Snapshots:
    """`age` counts the steps, and the rows of `imputed` are `spacing` steps apart."""

    imputed: Floats
    age: int = 0
    spacing: int = 1

    def add_steps(self, steps: int, imputed: Floats) -> None:
        self.age += steps
        while self.age >= len(self.imputed) * self.spacing:
            self.imputed = np.vstack([self.imputed, imputed])
            if len(self.imputed) > 2 * COMPLETIONS:
                self.imputed = self.imputed[::2].copy()
                self.spacing *= 2

    def spaced_over(self, steps: int) -> Floats:
        """Those that are about evenly spaced over the chain's last steps."""
        times = self.age - steps * (np.arange(COMPLETIONS, 0, -1) - 0.5) / COMPLETIONS
        return self.imputed.take(np.rint(times / self.spacing).astype(int), axis=0, mode="clip")

"""An effect's posterior: a spike at no effect, and draws for the networks with a path."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.effects.g_formula import Arms
from ordermcmc.effects.sampling import Drawn, Sampler
from ordermcmc.inference.counting import Estimate

SCALES = ("difference", "ratio", "odds")


class Size(NamedTuple):
    """A posterior mean and the ends of a central credible interval."""

    mean: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Distribution:
    """`values` are given a path, which has the `probability`, and of the run's draws `places`.

    `path` and `weights` are by draw of the run. Ratios are held as their logarithms.
    """

    values: Floats
    places: Ints
    probability: Estimate
    mcse: float
    path: Bools
    weights: Floats

    @classmethod
    def of(
        cls,
        sampler: Sampler,
        drawn: Drawn,
        question: int,
        path: Bools,
        among: Bools,
        scale: str,
        spread: float = 0.0,
    ) -> "Distribution":
        """`path` and `among` mark the run's draws that have a path, and those that count."""
        weights = sampler.dags.weights if among.all() else sampler.dags.weights * among
        chance = float(np.clip(weights @ path / weights.sum(), 0, 1))
        error = sampler.error_of(path, among)
        own = path[drawn.places]
        places, arms = drawn.places[own], Arms(*(part[own, question] for part in drawn.arms))
        values, noise = contrasts(arms, scale) if own.any() else np.zeros((2, 1))
        # Without a draw, all that is known of the size is the outcome's own spread.
        of_size = error_of_mean(values, drawn.batches[own]) if own.any() else spread
        mcse = np.hypot(chance * of_size, values.mean() * error)
        values = without_noise(values, noise)
        return cls(values, places, Estimate(chance, error), float(mcse), path, weights)

    def size(self, tails: tuple[float, float]) -> Size:
        return mixture_size(self.values, self.probability.value, tails)

    def moments_given(self, holds: Bools) -> tuple[float, float]:
        """The mean and the variance within some of the run's draws."""
        own = self.values[: len(self.places)][holds[self.places]]
        if not len(own):
            return 0.0, 0.0
        chance = self.weights @ (holds & self.path) / (self.weights @ holds)
        return chance * own.mean(), chance * (own.var() + (1 - chance) * own.mean() ** 2)


def contrasts(arms: Arms, scale: str) -> tuple[Floats, Floats]:
    """By draw: the second arm against the first, and its variance from the simulated rows."""
    means, slopes = arms.means, np.ones_like(arms.means)
    if scale != "difference":
        if (means < 0).any():
            raise InputError("A ratio needs a mean that is positive. Use the scale 'difference'.")
        means = means.clip(1e-12, 1 - 1e-12 if scale == "odds" else None)
        slopes = 1 / means / (1 - means if scale == "odds" else 1)
        means = np.log(means / (1 - means) if scale == "odds" else means)
    slopes = slopes * [-1, 1]
    noise = np.einsum("da,dab,db->d", slopes, arms.noise, slopes)
    return np.nan_to_num(means[:, 1] - means[:, 0]), np.nan_to_num(noise).clip(0)


def without_noise(values: Floats, noise: Floats) -> Floats:
    """The draws, drawn together until the simulated rows no longer widen their spread.

    What is left is never less than the draws can tell from nothing.
    """
    variance = values.var()
    share = max(1 - noise.mean() / variance, np.sqrt(2 / len(values))) if variance else 1
    return values.mean() + np.sqrt(min(share, 1)) * (values - values.mean())


def mixture_size(values: Floats, probability: float, tails: tuple[float, float]) -> Size:
    """Of the values, with this probability, and otherwise of 0."""
    below = probability * np.mean(values < 0)

    def quantile(share: float) -> float:
        if below <= share <= below + 1 - probability:
            return 0.0
        own = (share if share < below else share - 1 + probability) / probability
        return float(np.quantile(values, np.clip(own, 0, 1), method="median_unbiased"))

    return Size(float(probability * values.mean()), *map(quantile, tails))


def error_of_mean(values: Floats, batch: Ints) -> float:
    """Draws in one batch may share a DAG, or be neighbours in a chain."""
    if len(values) < 2:
        return float(abs(values[0]))
    residuals = values - values.mean()
    sums = np.bincount(np.unique(batch, return_inverse=True)[1], residuals)
    squares = max(residuals @ residuals, sums @ sums * len(sums) / max(len(sums) - 1, 1))
    return float(np.sqrt(squares) / len(values))

"""An effect's posterior: no effect where a network rules one out, and draws for the others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.effects.g_formula import Arms
from ordermcmc.effects.questions import SURVIVAL_SCALES, Question
from ordermcmc.effects.sampling import Drawn, EffectSampler, Effort
from ordermcmc.inference.counting import batch_means

SCALES = ("difference", "ratio", "odds", *SURVIVAL_SCALES)
RATIOS = ("ratio", "odds", "hazard")


class Size(NamedTuple):
    """A posterior mean and the ends of a central credible interval."""

    mean: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Distribution:
    """`values` are of the run's draws `places`, in which the source may act.

    `path` marks all such draws, and `chance` is their share. Under a continuous prior that is more
    than the `probability` of a directed path. `weights` are by draw of the run, and `arms` by
    simulated draw. The values of ratios are their logarithms, but the `size` and its `mcse` are
    on the scale that was asked for.
    """

    size: Size
    mcse: float
    probability: float
    chance: float
    values: Floats
    places: Ints
    path: Bools
    weights: Floats
    drawn: Drawn

    @property
    def arms(self) -> Arms:
        return self.drawn.arms

    def moments_given(self, holds: Bools) -> tuple[float, float]:
        """The mean and the variance within some of the run's draws."""
        own = self.values[: len(self.places)][holds[self.places]]
        if not len(own):
            return 0.0, 0.0
        chance = self.weights @ (holds & self.path) / (self.weights @ holds)
        return chance * own.mean(), chance * (own.var() + (1 - chance) * own.mean() ** 2)


def distributions(
    sampler: EffectSampler,
    questions: list[Question],
    effort: Effort,
    scale: str = "difference",
    edge: Bools | None = None,
) -> list[Distribution]:
    """Only the draws in which the source may act are used or, if given, those with an `edge`."""
    groups: dict[object, list[Question]] = {}
    for own in questions:
        check_scale(scale, own)
        ends = own.sources, own.outcome.variable
        groups.setdefault(ends if sampler.adjusts(own) else None, []).append(own)
    found: dict[Question, Distribution] = {}
    for group in groups.values():
        share = effort._replace(work=effort.work * len(group) / len(questions))
        found.update(zip(group, together(sampler, group, share, scale, edge), strict=True))
    return [found[own] for own in questions]


def together(
    sampler: EffectSampler,
    questions: list[Question],
    effort: Effort,
    scale: str,
    edge: Bools | None = None,
) -> list[Distribution]:
    """From the same draws."""
    dags, among = sampler.dags, sampler.admissible(questions[0].sources)
    paths = [among & (sampler.may_act(own) if edge is None else edge) for own in questions]
    any_path = np.any(paths, axis=0)
    drawn = sampler.from_posterior(
        questions, any_path if dags.weights @ any_path else among, effort
    )
    return [
        summarised(
            sampler, own, drawn._replace(arms=drawn.arms.at(slice(None), place)), path, scale
        )
        for place, (own, path) in enumerate(zip(questions, paths, strict=True))
    ]


def summarised(
    sampler: EffectSampler, question: Question, drawn: Drawn, path: Bools, scale: str
) -> Distribution:
    """From one question's arms, given the run's draws in which its source may act."""
    dags, among = sampler.dags, sampler.admissible(question.sources)
    weights, own = dags.weights * among, path[drawn.places]
    is_led = dags.has_path(question.sources, question.outcome.variable) & path
    probability, chance = np.clip(np.array([is_led, path]) @ weights / weights.sum(), 0, 1).tolist()
    if own.any():
        values, noise = contrasts(drawn.arms.at(own), scale)
        of_size = error_of_mean(values, drawn.batches[own])
    else:  # Then all that is known of the size is the outcome's own spread.
        (values, noise), of_size = np.zeros((2, 1)), sampler.sd_of(question.outcome)
    mcse = float(np.hypot(chance * of_size, values.mean() * sampler.error_of(path, among)))
    values = without_noise(values, noise)
    size = mixture_size(values, chance, sampler.tails, scale)
    figures = size, error_on_scale(mcse, size, scale), probability, chance
    return Distribution(*figures, values, drawn.places[own], path, weights, drawn)


def check_scale(scale: str, question: Question) -> None:
    if scale not in SCALES:
        raise InputError(f"The scale is {scale!r}. Use one of: {', '.join(SCALES)}.")
    if scale in SURVIVAL_SCALES and (len(question.sources) > 1 or not question.outcome.measure):
        raise InputError(f"The scale {scale!r} is for the total effect of one source.")
    if scale == "odds" and question.outcome.level is None:
        raise InputError(
            "Odds need an event. Give the level that the target is to reach or exceed."
        )


def error_on_scale(error: float, size: Size, scale: str) -> float:
    """A ratio's is first known for its logarithm."""
    return error * size.mean if scale in RATIOS else error


def size_of(arms: Arms, scale: str, tails: tuple[float, float]) -> Size:
    """From arms by draw, which are NaN where no path leads to the outcome."""
    path = ~np.isnan(arms.means[:, 0])
    values = without_noise(*contrasts(arms.at(path), scale)) if path.any() else np.zeros(1)
    return mixture_size(values, float(path.mean()), tails, scale)


def contrasts(arms: Arms, scale: str) -> tuple[Floats, Floats]:
    """By draw: the second arm against the first, and its variance from the simulated rows."""
    means, slopes = arms.means, np.ones_like(arms.means)
    if scale in RATIOS:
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


def mixture_size(
    values: Floats, probability: float, tails: tuple[float, float], scale: str = "difference"
) -> Size:
    """Of the values, with this probability, and otherwise of 0."""
    below = probability * np.mean(values < 0)

    def quantile(share: float) -> float:
        if below <= share <= below + 1 - probability:
            return 0.0
        own = (share if share < below else share - 1 + probability) / probability
        return float(np.quantile(values, np.clip(own, 0, 1), method="median_unbiased"))

    size = Size(float(probability * values.mean()), *map(quantile, tails))
    return Size(*np.exp(size).tolist()) if scale in RATIOS else size


def error_of_mean(values: Floats, batch: Ints) -> float:
    """Draws in one batch may share a DAG, or be neighbours in a chain."""
    if len(values) < 2:
        return float(abs(values[0]))
    batch = np.unique(batch, return_inverse=True)[1]
    totals = np.bincount(batch, values - values.mean()), np.bincount(batch)
    return float(np.sqrt(max(values.var() / len(values), batch_means([totals])[2])))

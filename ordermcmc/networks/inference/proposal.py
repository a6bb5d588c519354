"""Draws for continuous gaps, which importance weights then correct."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.models.gaussian.posterior import log_student
from ordermcmc.models.gaussian.terms import Indicators, Number, Regressor, features_of, places
from ordermcmc.models.interface import Conditional, Scale
from ordermcmc.models.random_effects import Traits
from ordermcmc.networks.inference.summing import Rows

# Tails heavier than the target's keep the weights bounded.
_FREEDOM = 8
_MOST_INDICATORS = 32


class ImportanceProposal:
    """A linear Gaussian likeness of any network, fitted to simulated rows.

    A family's whitened residuals are A x, for the row's features x. So the features at its gaps,
    whose columns of A are G, have precision GᵀG and mean −(GᵀG)⁻¹ Gᵀ A x₀, if x₀ is 0 there.
    """

    def __init__(
        self,
        levels: Sequence[int],
        simulated: Sequence[Floats],
        scales: dict[int, Scale],
        subject: Traits | None = None,
    ) -> None:
        self.scales = scales
        simulated = self._as_scores(simulated)
        # Discrete variables stand first, so a Cholesky factor's last block has them summed out.
        self.terms: list[Regressor] = [
            Indicators(variable, count if count <= _MOST_INDICATORS else 0)
            for variable, count in enumerate(levels)
            if count
        ]
        if subject:  # It is the last variable.
            self.terms[-1] = subject
        self.numbers = {
            variable: _standardised(variable, simulated[variable])
            for variable, count in enumerate(levels)
            if not count
        }
        self.terms += self.numbers.values()
        self.owner = np.repeat([t.variable for t in self.terms], [t.width for t in self.terms])
        self.place = {t.variable: p for t, p in zip(self.terms, places(self.terms), strict=True)}
        features = features_of(self.terms, simulated)
        ridge = np.append(0, np.where(np.array(levels)[self.owner], 1e-3, 1e-10))
        self.moments = features.T @ features / len(features) + np.diag(ridge)
        self._known: dict[tuple[int, tuple[int, ...]], Floats] = {}

    def fill(
        self, families: Sequence[Conditional], rows: Rows, relevant: Bools, draws: int, seed: int
    ) -> tuple[Rows, Floats]:
        """The rows with their continuous gaps drawn, and the log density of each [row, draw]."""
        residuals = np.vstack(
            [self._residuals(term.variable, families[term.variable].parents) for term in self.terms]
        )
        given = features_of(self.terms, self._as_scores(rows.values))[:, 0]
        given[:, 1:] *= ~rows.gaps[self.owner].T
        counted = relevant[self.owner].T
        unknown = counted & rows.gaps[self.owner].T
        # Each row's unknown features, in order, after as many unused slots as make the rows alike.
        slots = np.argsort(unknown, axis=1, kind="stable")[:, -max(1, unknown.sum(axis=1).max()) :]
        used = np.take_along_axis(unknown, slots, axis=1)
        first, pattern = rows.patterns
        at_gaps, errors = residuals.T[1 + slots[first]], given @ residuals.T
        at_gaps *= used[first, :, None] & counted[first, None]
        precision = at_gaps @ at_gaps.mT + np.eye(slots.shape[1]) * ~used[first, None]
        root = np.linalg.inv(np.linalg.cholesky(precision)).mT[pattern]
        pull = at_gaps[pattern] @ errors[..., None]
        noise, log_noise = _noise(len(self.owner), draws, seed)
        noise, log_noise, shift = noise[slots], log_noise[slots], root.mT @ pull
        if rows.sides.any():
            sides, limits = self._limits(rows, slots)
            _truncate(noise, log_noise, root, shift, sides * used, limits)
        drawn = root @ (noise - shift)
        log_density = log_noise - np.log(np.einsum("rss->rs", root))[..., None]
        values, total = list(rows.values), np.zeros((len(rows), draws))
        for number in self.numbers.values():
            if number.variable in rows.incomplete:
                row, slot = np.nonzero(used & (self.owner[slots] == number.variable))
                values[number.variable] = np.repeat(values[number.variable], draws, axis=1)
                own = number.centre + number.scale * drawn[row, slot]
                total[row] += log_density[row, slot] - np.log(number.scale)
                if scale := self.scales.get(number.variable):
                    total[row] -= scale.log_jacobian(own)
                    own = scale.value(own)
                values[number.variable][row] = own
        return rows.with_values(values), total

    def _limits(self, rows: Rows, slots: Ints) -> tuple[Ints, Floats]:
        """By [row, slot], the side of a censored cell, and its limit as a feature."""
        limits = np.zeros(rows.sides.shape)
        for variable in np.flatnonzero(rows.sides.any(axis=1)).tolist():
            own = rows.values[variable][:, 0]
            if scale := self.scales.get(variable):
                own = np.where(rows.sides[variable] > 0, *scale.interval(own))
            limits[variable] = self.numbers[variable].numbers({variable: own})
        cells = self.owner[slots], np.arange(len(rows))[:, None]
        return rows.sides[cells], limits[cells]

    def _as_scores(self, values: Sequence[Floats]) -> Sequence[Floats]:
        return [
            self.scales[v].score(own) if v in self.scales else own for v, own in enumerate(values)
        ]

    def _residuals(self, child: int, parents: tuple[int, ...]) -> Floats:
        if (child, parents) in self._known:
            return self._known[child, parents]
        every = np.arange(len(self.moments))
        members = np.concatenate([[0], *(every[self.place[v]] for v in (*parents, child))])
        whitening = np.linalg.inv(np.linalg.cholesky(self.moments[np.ix_(members, members)]))
        residuals = np.zeros((len(every[self.place[child]]), len(every)))
        residuals[:, members] = whitening[len(members) - len(residuals) :]
        return self._known.setdefault((child, parents), residuals)


def _truncate(
    noise: Floats, log_noise: Floats, root: Floats, shift: Floats, sides: Ints, limits: Floats
) -> None:
    """Move the noise, in place, so that each censored cell is drawn on its side of the limit.

    `root` is upper triangular, so each slot can be truncated given the later ones, as in the
    Geweke-Hajivassiliou-Keane simulator.
    """
    for slot in np.flatnonzero(sides.any(axis=0))[::-1]:
        own, later = np.flatnonzero(sides[:, slot]), slice(slot + 1, None)
        rest = (root[own, slot, None, later] @ (noise[own, later] - shift[own, later]))[:, 0]
        bound = (limits[own, slot, None] - rest) / root[own, slot, slot, None] + shift[own, slot]
        side = sides[own, slot, None]
        mass = np.maximum(stdtr(_FREEDOM, -side * bound), 1e-100)
        noise[own, slot] = -side * stdtrit(_FREEDOM, mass * stdtr(_FREEDOM, noise[own, slot]))
        log_noise[own, slot] = log_student(noise[own, slot], _FREEDOM) - np.log(mass)


def _standardised(variable: int, values: Floats) -> Number:
    centre = float(values.mean())
    return Number(variable, centre, float(np.abs(values - centre).mean()) or 1.0)


def _noise(features: int, draws: int, seed: int) -> tuple[Floats, Floats]:
    """Student's t by [feature, draw], stratified and in mirrored pairs, with its log density."""
    rng, half = np.random.default_rng(seed), draws // 2
    strata = rng.permuted(np.tile(np.arange(half), (features, 1)), axis=1)
    noise = stdtrit(_FREEDOM, (strata + 1 - rng.random(strata.shape)) / draws)
    noise *= rng.choice([-1, 1], noise.shape)
    noise = np.hstack([noise, -noise])
    return noise, log_student(noise, _FREEDOM)

"""Missing cells under any local model, by a Metropolis step on the score itself.

Some of the rows with gaps are set aside, and each family is fitted to the others. The cells of
those rows then move under the fits' predictions, reversibly. A test against the DAG's true score
corrects for all that the predictions leave out, such as what the rows say about one another.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents
from ordermcmc.data.dataset import Dataset
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.imputer import Imputer, generator
from ordermcmc.models.interface import LocalPosterior

FIRST_SHARE = 0.25
ACCEPTANCE = 0.5
TRIES = 10
GRID = np.linspace(-3, 3, 7)


class MetropolisImputer(Imputer):
    def __init__(self, model: Model, gaps: Gaps) -> None:
        super().__init__(model, gaps)
        self.predictive = model.predictive()
        self.values = np.array([column.values for column in gaps.columns], float)
        self.is_gap = np.array([*(c.gaps for c in gaps.columns), np.zeros(gaps.dataset.rows, bool)])
        self.gappy_rows = np.unique(gaps.rows)
        touched = min(gaps.variables, 3 * gaps.has_gaps.sum())
        self.cost = 1000 + touched * (800 + 0.3 * gaps.dataset.rows)
        self.first_share = min(1.0, FIRST_SHARE * gaps.dataset.rows / len(self.gappy_rows))

    def adapted(self, share: float, tried: float, accepted: float) -> float:
        factor = np.clip((1 - ACCEPTANCE) / (1 - (accepted + 1) / (tried + 2)), 0.4, 2)
        if self.gaps.is_fractional:  # Its moves are not tested.
            return share
        return min(max(share * factor, 1 / len(self.gappy_rows)), 2 * self.first_share, 1.0)

    def settle(self, imputed: Floats, dag: Parents, stream: Bits, sweeps: int) -> None:
        """Without scores a move is quick, and not tested."""
        for _ in range(sweeps):
            self.redraw(imputed, dag, None, 1.0, stream)

    def redraw(
        self, imputed: Floats, dag: Parents, scores: Floats | None, share: float, stream: Bits
    ) -> bool:
        rng, gaps, is_rough = generator(stream), self.gaps, scores is None
        count = max(1, round(share * len(self.gappy_rows)))
        is_aside = np.full(gaps.dataset.rows, is_rough)
        is_aside[rng.choice(self.gappy_rows, count, replace=False)] = True
        moving = np.flatnonzero(is_aside[gaps.rows])
        values = self.values.copy()
        values[self.gaps.column, gaps.rows] = imputed
        before = gaps.completed(imputed)
        members = self.members(np.arange(len(dag)), dag)
        fits = self._fits(before, members, moving, is_rough)

        gain, columns = 0.0, np.unique(self.gaps.column[moving])
        for column in rng.permutation(columns).tolist():
            rows = gaps.rows[moving[self.gaps.column[moving] == column]]
            blanket = {child: fit for child, fit in fits.items() if column in members[child]}
            gain += self._move(values, column, rows, blanket, rng)
        proposed = values[self.gaps.column, gaps.rows]
        if scores is not None and not gaps.is_fractional:
            children = np.array(list(fits))
            rise = (self.scorer(proposed).score(children, dag[children]) - scores[children]).sum()
            if not np.log(1 - rng.random()) < rise - gain:
                return False
        imputed[:] = proposed
        return True

    def _fits(
        self, table: Dataset, members: Ints, moving: Ints, is_rough: bool
    ) -> dict[int, LocalPosterior]:
        """The families with a moving cell, each fitted to the rows in which it has none."""
        gaps, fits = self.gaps, {}
        is_moving = np.zeros_like(self.is_gap)
        is_moving[self.gaps.column[moving], gaps.rows[moving]] = True
        for child, family in enumerate(members):
            left_out = is_moving[family].any(axis=0)
            if left_out.any():
                weights = gaps.weights * (is_rough | ~left_out)
                if gaps.is_fractional and not is_rough:
                    # With no test to follow, the other rows with gaps stand in for those left out.
                    like = self.is_gap[family].any(axis=0)
                    weights[like] *= like.sum() / max((like & ~left_out).sum(), 1)
                rest = self.predictive.with_data(replace(table, weights=weights))
                parents = [p for p in family[:-1].tolist() if NO_PARENT < p < gaps.variables]
                fits[child] = rest.fit(child, parents)
        return fits

    def _move(
        self,
        values: Floats,
        column: int,
        rows: Ints,
        blanket: dict[int, LocalPosterior],
        rng: np.random.Generator,
    ) -> float:
        """Redraw one column in these rows, and return the rise in their predicted log density."""
        gaps, old, every = self.gaps, values[column, rows], np.arange(len(rows))

        def log_density(options: Floats) -> Floats:
            total = np.zeros(options.shape)
            for child, fit in blanket.items():
                lines = {
                    member: (options if member == column else values[member, rows]).astype(
                        gaps.columns[member].values.dtype
                    )
                    for member in (child, *fit.parents)
                }
                own = fit.log_density(lines)
                total += np.where(gaps.is_outside[child, rows], 0, own)
            return total

        def background(options: Floats) -> Floats:
            return gaps.is_outside[column, rows] * gaps.backgrounds[column].log_density(options)

        if gaps.arity[column]:
            options = np.tile(np.arange(gaps.arity[column], dtype=float)[:, None], len(rows))
            log_proposal, current = np.zeros(options.shape), old.astype(int)
        else:
            centre, width = self._guess(column, rows, lambda x: log_density(x) + background(x))
            # Choosing among the old value and fresh draws, by importance weight, is reversible.
            options = np.vstack([old, centre + width * rng.standard_t(4, (TRIES, len(rows)))])
            log_proposal = -2.5 * np.log1p(((options - centre) / width) ** 2 / 4)
            current = np.zeros(len(rows), int)
        predicted = log_density(options)
        log_odds = predicted + background(options) - log_proposal
        chosen = (log_odds + rng.gumbel(size=options.shape)).argmax(axis=0)
        values[column, rows] = options[chosen, every]
        return float((predicted[chosen, every] - predicted[current, every]).sum())

    def _guess(
        self, column: int, rows: Ints, log_density: Callable[[Floats], Floats]
    ) -> tuple[Floats, Floats]:
        """The centre and width of a normal density through the best three points of a grid."""
        centre, sd, _ = self.gaps.backgrounds[column]
        values = log_density(centre + sd * np.tile(GRID[:, None], len(rows)))
        best, every = values.argmax(axis=0).clip(1, len(GRID) - 2), np.arange(len(rows))
        low, middle, high = (values[best + side, every] for side in (-1, 0, 1))
        curvature, step = np.maximum(2 * middle - low - high, 0.1), sd * (GRID[1] - GRID[0])
        shift = np.clip((high - low) / 2 / curvature, -6, 6)
        return centre + sd * GRID[best] + step * shift, step / np.sqrt(curvature)

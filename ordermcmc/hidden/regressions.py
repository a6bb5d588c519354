"""Kernels that choose each column's parents in a linear model, from covariances alone.

Variables are the columns and then the hidden causes. `slopes` and `penalty` are by [column,
variable]. A parent is a slope that is not 0, and must come earlier by `rank`. A family's loss is
half its log residual variance plus its parents' penalties, so all is per row.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.compiled import inner, kernel

MOST_PARENTS = 20
TINY = 1e-9
LEAST_NOISE = 0.2
"""Of a column's variance given the others' residuals, the share that must be its own noise."""


class LinearFamilies(NamedTuple):
    slopes: Floats
    noise: Floats
    rank: Floats
    penalty: Floats


class RegressionScratch(NamedTuple):
    """For one regression: its parents, the rows of their Cholesky factor, and its inverse."""

    members: Ints
    factor: Floats
    inverse: Floats
    left: Floats
    shared: Floats

    @classmethod
    def of(cls, variables: int) -> "RegressionScratch":
        members, factor = np.zeros(MOST_PARENTS, np.int64), np.zeros((MOST_PARENTS, variables))
        return cls(members, factor, np.zeros((MOST_PARENTS,) * 2), *np.zeros((2, variables)))


@inner
def _regress(
    cov: Floats, child: int, families: LinearFamilies, slopes: Floats, work: RegressionScratch
) -> float:
    """Drop and add parents one at a time while the loss falls, and return it."""
    members, factor, inverse, left, shared = work
    rank, penalty, variables = families.rank, families.penalty[child], len(cov)
    size, done, loss = 0, 0, 0.0
    for v in range(variables):
        if slopes[v] and rank[v] < rank[child]:
            members[size] = v
            size += 1
        slopes[v] = 0
    for _ in range(4 * MOST_PARENTS):
        for v in range(0 if done else variables):
            left[v], shared[v] = cov[v, v] + TINY, cov[child, v]
        for i in range(done, size):
            pivot = 1 / np.sqrt(max(left[members[i]], TINY))
            for v in range(variables):
                factor[i, v] = cov[members[i], v] * pivot
            for j in range(i + 1):
                inverse[i, j] = pivot * (i == j)
            for j in range(i):
                weight = factor[j, members[i]] * pivot
                for v in range(variables):
                    factor[i, v] -= weight * factor[j, v]
                for k in range(j + 1):
                    inverse[i, k] -= weight * inverse[j, k]
            for v in range(variables):
                left[v] -= factor[i, v] ** 2
                shared[v] -= factor[i, v] * factor[i, child]
        done, noise = size, max(left[child], TINY)
        loss, best, dropped, added = np.log(noise) / 2, TINY, -1, -1
        for j in range(size):
            slope, variance = 0.0, 0.0
            for i in range(j, size):
                slope += inverse[i, j] * factor[i, child]
                variance += inverse[i, j] ** 2
            slopes[members[j]], loss = slope, loss + penalty[members[j]]
            gain = penalty[members[j]] - np.log1p(slope**2 / variance / noise) / 2
            if gain > best:
                best, dropped = gain, j
        for v in range(variables if dropped < 0 and size < MOST_PARENTS else 0):
            if rank[v] < rank[child] and left[v] > 1e3 * TINY:
                share = min(shared[v] ** 2 / left[v] / noise, 1 - TINY)
                if share > penalty[v] and -np.log1p(-share) / 2 - penalty[v] > best:
                    best, added = -np.log1p(-share) / 2 - penalty[v], v
        if dropped >= 0:
            slopes[members[dropped]], size, done = 0, size - 1, 0
            members[dropped] = members[size]
        elif added >= 0:
            members[size] = added
            size += 1
        else:
            break
    return float(loss)


@kernel
def reorder(
    cov: Floats,
    families: LinearFamilies,
    moved: Ints,
    work: RegressionScratch,
    trial: Floats,
    losses: Floats,
) -> None:
    """Move each of those columns to its best place in the order, as BOSS and FLOP do.

    The ranks stay distinct whole numbers. `trial` has room for two rows of slopes.
    """
    slopes, noise, rank, _ = families
    columns = len(slopes)
    for v in range(columns):
        losses[v] = _regress(cov, v, families, slopes[v], work)
        noise[v] = work.left[v]
    for v in moved:
        home, best, target = rank[v], TINY, rank[v]
        # Each way is tried on copies. A third pass then makes the best move.
        for turn in range(3):
            way = -1 if turn == 0 or (turn == 2 and target < home) else 1
            rank[v], change = home, 0.0
            own = slopes[v] if turn == 2 else _copied(slopes[v], trial[0])
            while turn < 2 or rank[v] != target:
                passed = _next_neighbour(slopes, own, rank, v, way)
                if passed < 0:
                    break
                rank[v] = rank[passed] + way / 2
                other = slopes[passed] if turn == 2 else _copied(slopes[passed], trial[1])
                loss = _regress(cov, passed, families, other, work)
                change += loss - losses[passed]
                if turn == 2:
                    losses[passed], noise[passed] = loss, work.left[passed]
                loss = _regress(cov, v, families, own, work)
                if turn == 2:
                    losses[v], noise[v] = loss, work.left[v]
                elif change + loss - losses[v] < best + TINY:  # Ties walk along a class.
                    best, target = change + loss - losses[v], rank[v]
        place = rank[v]
        for other in range(columns):
            rank[other] += 1.0 * (rank[other] > place) - 1.0 * (rank[other] > home)
        rank[v] = np.ceil(place) - 1.0 * (place > home)


@inner
def _copied(source: Floats, target: Floats) -> Floats:
    for place in range(len(source)):
        target[place] = source[place]
    return target


@inner
def _next_neighbour(slopes: Floats, own: Floats, rank: Floats, v: int, way: int) -> int:
    """The nearest parent to the left, or child to the right. To pass others changes little."""
    found, nearest = -1, np.inf
    for other in range(len(slopes)):
        distance = (rank[other] - rank[v]) * way
        if 0 < distance < nearest and (own[other] if way < 0 else slopes[other, v]):
            found, nearest = other, distance
    return found


@kernel
def refit(
    cov: Floats,
    families: LinearFamilies,
    sums: Floats,
    precision: Floats,
    work: RegressionScratch,
    room: Floats,
) -> None:
    """Choose each family in turn with the hidden causes integrated out.

    Given all other columns' residuals r, the causes are N(V u, V), where u = Σ λ r / ψ and V is
    the inverse of the `precision`. So a family is a regression on columns and on V u, whose noise
    is ψ + λ'Vλ. `sums[0]` has u's weights on the columns, and `sums[1]` its covariances with them.
    The causes' rows of `cov` are overwritten, and `room` holds two matrices of their shape.
    """
    slopes, noise = families.slopes, families.noise
    columns, causes, row_covariance, weights = len(slopes), len(precision), room[0], room[1]
    for child in range(columns):
        _count(cov, child, families, -1.0, sums, precision, work.shared)
        _invert(precision, row_covariance)
        for a in range(causes):
            for v in range(columns):
                weight, shared = 0.0, 0.0
                for b in range(causes):
                    weight += row_covariance[a, b] * sums[0, b, v]
                    shared += row_covariance[a, b] * sums[1, b, v]
                weights[a, v], cov[columns + a, v], cov[v, columns + a] = weight, shared, shared
            for b in range(a + 1):
                shared = 0.0
                for v in range(columns):
                    shared += weights[a, v] * cov[columns + b, v]
                cov[columns + a, columns + b] = cov[columns + b, columns + a] = shared
        ridge = 0.0
        for _ in range(12):  # The ridge is the Lagrange multiplier of the bound on ψ.
            _regress(cov, child, families, slopes[child], work)
            doubt = 0.0
            for a in range(causes):
                for b in range(causes):
                    doubt += (
                        slopes[child, columns + a]
                        * row_covariance[a, b]
                        * slopes[child, columns + b]
                    )
            total = work.left[child] - ridge * doubt
            noise[child] = max(total - doubt, LEAST_NOISE * total, TINY)
            if doubt <= (1 - LEAST_NOISE) * total:
                break
            for a in range(causes):
                for b in range(causes):
                    cov[columns + a, columns + b] += (0.01 + ridge) * row_covariance[a, b]
            ridge += 0.01 + ridge
        _count(cov, child, families, 1.0, sums, precision, work.shared)


@inner
def _count(
    cov: Floats,
    child: int,
    families: LinearFamilies,
    sign: float,
    sums: Floats,
    precision: Floats,
    shared: Floats,
) -> None:
    """Add what the child's residual says of the causes, or take it away."""
    slopes, columns = families.slopes[child], len(families.slopes)
    for v in range(columns):
        shared[v] = cov[child, v]
    for parent in range(columns):
        for v in range(columns if slopes[parent] else 0):
            shared[v] -= slopes[parent] * cov[parent, v]
    for a in range(len(precision)):
        weight = sign * slopes[columns + a] / families.noise[child]
        for v in range(columns):
            sums[0, a, v] += weight * ((v == child) - slopes[v])
            sums[1, a, v] += weight * shared[v]
        for b in range(len(precision)):
            precision[a, b] += weight * slopes[columns + b]


@inner
def _invert(matrix: Floats, inverse: Floats) -> None:
    """Gauss–Jordan elimination of a positive definite matrix, into the first columns."""
    size = len(matrix)
    for a in range(size):
        _copied(matrix[a], inverse[a])
    for k in range(size):
        pivot, inverse[k, k] = inverse[k, k], 1.0
        for b in range(size):
            inverse[k, b] /= pivot
        for a in range(size):
            if a != k:
                weight, inverse[a, k] = inverse[a, k], 0.0
                for b in range(size):
                    inverse[a, b] -= weight * inverse[k, b]

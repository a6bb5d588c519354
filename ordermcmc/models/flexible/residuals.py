"""Checks on a test that the terms' covariances cannot make, since they need the residual rows."""

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inner
from ordermcmc.models.flexible.blocks import NOTHING_LEFT, STRATA, Moments, Side, Work


@inner
def variance_inflation(
    moments: Moments, work: Work, controls: int, at: int, end: int, to: int, to_end: int
) -> float:
    """White's variance of the products of two blocks' residuals, over that under normal noise.

    It is large if both are noisy in the same rows, as counts and rare events are.
    """
    by_row, shares, matrix = work.by_row, moments.shares, work.matrix
    _squared_residuals(moments, work, controls, at, end, by_row[0])
    _squared_residuals(moments, work, controls, to, to_end, by_row[1])
    one = other = both = shared = 0.0
    for row in range(len(shares)):
        one += shares[row] * by_row[0, row]
        other += shares[row] * by_row[1, row]
        both += shares[row] * by_row[0, row] * by_row[1, row]
    for term in range(at, end):
        for response in range(to, to_end):
            entry = matrix[min(term, response), max(term, response)]
            shared += entry * entry / max(matrix[term, term] * matrix[response, response], 1e-18)
    return both / max(one * other + 2 * shared, 1e-12)


@inner
def own_curves(
    moments: Moments, work: Work, controls: int, main: int, end: int, to: int, to_end: int
) -> float:
    """The share of what a column's curves say of some responses that is its own doing.

    The rest is said by the same curves of its fitted value, which stand in for an interaction
    among the controls. Centring the responses in narrow strata of that value takes it out.
    """
    shares, matrix, sums, sizes = moments.shares, work.matrix, work.strata[0], work.strata[1]
    stratum, centred, residual = work.by_row[0], work.by_row[1], work.by_row[2]
    _residual(moments, work, controls, main, residual)
    values, width = moments.sample[work.terms[main]], max(matrix[main, main] ** 0.5, 6 / STRATA)
    for row in range(len(shares)):
        stratum[row] = min(max((values[row] - residual[row]) / width + STRATA / 2, 0), STRATA - 1)
    own = whole = 0.0
    for response in range(to, to_end):
        _residual(moments, work, controls, response, residual)
        for place in range(STRATA):
            sums[place], sizes[place] = 0.0, 0.0
        for row in range(len(shares)):
            sums[int(stratum[row])] += shares[row] * residual[row]
            sizes[int(stratum[row])] += shares[row]
        for row in range(len(shares)):
            centred[row] = residual[row] - sums[int(stratum[row])] / sizes[int(stratum[row])]
        for term in range(main + 1, end):
            values, within, across = moments.sample[work.terms[term]], 0.0, 0.0
            for row in range(len(shares)):
                within += shares[row] * values[row] * centred[row]
                across += shares[row] * values[row] * residual[row]
            own += within**2 / max(matrix[term, term], NOTHING_LEFT)
            whole += across**2 / max(matrix[term, term], NOTHING_LEFT)
    return own / whole if own < whole else 1.0


@inner
def own_products(
    moments: Moments, work: Work, controls: int, plain: int, side: Side, to: int, to_end: int
) -> float:
    """The same for its products, as judged by those of its residual with the `plain` controls."""
    shares, matrix, noise, residual = moments.shares, work.matrix, work.by_row[0], work.by_row[1]
    own = whole = 0.0
    for response in range(to, to_end):
        _residual(moments, work, controls, response, residual)
        for main in range(side.main, side.curved):
            _residual(moments, work, controls, main, noise)
            for control in range(plain):
                values, shared = moments.sample[work.terms[control]], 0.0
                for row in range(len(shares)):
                    shared += shares[row] * values[row] * noise[row] * residual[row]
                own += shared**2 / max(matrix[main, main], NOTHING_LEFT)
        for term in range(side.products, side.end):
            shared = matrix[min(term, response), max(term, response)]
            whole += shared**2 / max(matrix[term, term], NOTHING_LEFT)
    return own / whole if own < whole else 1.0


@inner
def _squared_residuals(
    moments: Moments, work: Work, controls: int, begin: int, end: int, squares: Floats
) -> None:
    residual = work.by_row[2]
    for row in range(len(squares)):
        squares[row] = 0.0
    for term in range(begin, end):
        if work.matrix[term, term] > NOTHING_LEFT:
            _residual(moments, work, controls, term, residual)
            scale = 1 / work.matrix[term, term]
            for row in range(len(squares)):
                squares[row] += scale * residual[row] * residual[row]


@inner
def _residual(moments: Moments, work: Work, controls: int, term: int, residual: Floats) -> None:
    matrix, slopes, source = work.matrix, work.slopes, moments.sample[work.terms[term]]
    for row in range(len(residual)):
        residual[row] = source[row]
    for control in range(controls - 1, -1, -1):
        slope, pivot = matrix[control, term], matrix[control, control]
        for later in range(control + 1, controls):
            slope -= matrix[control, later] * slopes[later]
        slopes[control] = slope = slope / pivot if pivot > NOTHING_LEFT else 0.0
        source = moments.sample[work.terms[control]]
        for row in range(len(residual)):
            residual[row] -= slope * source[row]

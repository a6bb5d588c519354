"""The evidence that two columns depend on each other, given some others.

Both are regressed on every term of the others. What is left of either may then predict the other:
by a line, a curve, a product with one of the others, or a change of spread.
"""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.models.flexible.blocks import (
    ZERO,
    Moments,
    Side,
    Work,
    append,
    append_columns,
    append_products,
    eliminate,
    gather,
    log_ratios,
)
from ordermcmc.models.flexible.evidence import log_bayes_factor
from ordermcmc.models.flexible.residuals import own_curves, own_products, variance_inflation

LOG_EXTRA_ODDS = math.log(0.25)
"""The prior odds of a curve, of products, and of a change of spread."""

MISFIT = 0.1
"""A series is taken to miss this share of the variance that its curved terms explain."""

OWN_NOISE = 10.0
"""A column's own noise leaves up to this many times as much in its first curve as in its value."""

WELL_KNOWN = 0.5
"""If the controls explain more of a column, its curves and products may stand in for theirs."""

SPREAD_SHARE = 0.3
"""A U-shaped effect, read backwards, changes a spread. So a spread counts for less in a fit."""

CLEAR_RATIO = 60.0
"""Past this log ratio, mildly uneven noise cannot account for a link."""

CHANCE_INFLATION, MILD_INFLATION, LARGE_OVERLAP = 0.1, 1.5, 5.0
NO_EVIDENCE = -3.0


class Test(NamedTuple):
    """The given `columns` have so many `plain` terms, and so many `controls` in all.

    Without `is_checked`, the noise is taken to be even, which needs no pass over the rows.
    """

    columns: int
    plain: int
    controls: int
    freedom: float
    rows: float
    seen: float
    is_checked: bool


@kernel
def weigh(
    moments: Moments,
    work: Work,
    child: int,
    given: Ints,
    others: Ints,
    is_checked: bool,
    rest: Ints,
    found: Floats,
) -> tuple[float, int]:
    """Put each other column's log Bayes factor in `found`, given the given ones but itself.

    Return what the given columns add to the log likelihood of a row of the child, and their terms.
    """
    for place, other in enumerate(others):
        size = 0
        for column in given:
            rest[size] = column
            size += column != other
        found[place] = _dependence(moments, work, other, child, rest[:size], is_checked)
    _, controls = append_columns(moments, work.terms, given)
    first = moments.first[child]
    has_spread = False
    for column in given:
        has_spread |= moments.moves_spread[column, child]
    responses = min(moments.main[child] + has_spread, moments.responses[child])
    size = append(work.terms, controls, first, first + responses)
    gather(moments.gram, work.terms, size, work.matrix)
    rank = eliminate(work.matrix, ZERO, controls, size)
    eliminate(work.matrix, controls, size, size)
    gain, unbiased = 0.0, max(moments.rows - 1, 1.0) / max(moments.rows - 1 - rank, 1.0)
    for term in range(controls, size):
        # As far as the mean fixes a column it fixes its square too, which is no change of spread.
        is_main = term < controls + moments.main[child]
        share = 1.0 if is_main else SPREAD_SHARE * work.matrix[controls, controls]
        gain -= share * math.log(max(work.matrix[term, term], 1e-4) * unbiased) / 2
    return gain, controls


@inner
def _dependence(
    moments: Moments, work: Work, x: int, y: int, given: Ints, is_checked: bool
) -> float:
    index, matrix, first, main = work.terms, work.matrix, moments.first, moments.main
    if main[x] == 0 or main[y] == 0 or moments.rows <= 1:
        return NO_EVIDENCE
    plain, x_at = append_columns(moments, index, given)
    x_products = append(index, x_at, first[x], first[x + 1])
    y_at = append_products(moments, index, x_products, x, given)
    y_products = append(index, y_at, first[y], first[y + 1])
    size = append_products(moments, index, y_products, y, given)
    gather(moments.gram, index, size, matrix)
    rank = eliminate(matrix, ZERO, plain, size)
    x_plain, y_plain = _variance(matrix, x_at, main[x]), _variance(matrix, y_at, main[y])
    rank += eliminate(matrix, plain, x_at, size)
    one = _side(moments, matrix, x, x_at, x_products, y_at, x_plain)
    other = _side(moments, matrix, y, y_at, y_products, size, y_plain)
    if main[x] * main[y] > moments.rows:  # Two rare labels may share all their rows by chance.
        most = int(math.sqrt(moments.rows))
        one, other = _commonest(one, most), _commonest(other, most)

    factor, seen = 0.0, moments.seen[x, y]
    for attempt in range(1 + is_checked):
        test = Test(
            len(given), plain, x_at, moments.rows - 1 - rank, moments.rows, seen, attempt > 0
        )
        # Curves of a persistent series fit any other one's past, so time runs only forwards.
        earlier = moments.lags[x] - moments.lags[y]
        there = _acts(moments, work, test, one, other) if earlier >= 0 else -np.inf
        back = _acts(moments, work, test, other, one) if earlier <= 0 else -np.inf
        factor = _log_add(there, back) - math.log(2) * (earlier == 0)
        is_clear = factor > CLEAR_RATIO + 2 * main[x] * main[y]
        if factor < 0 or (is_clear and moments.overlap[x, y] < LARGE_OVERLAP):
            break
    return factor


@inner
def _variance(matrix: Floats, at: int, count: int) -> float:
    total = 0.0
    for term in range(at, at + count):
        total += matrix[term, term]
    return min(max(total / count, 1e-12), 1.0)


@inner
def _side(
    moments: Moments, matrix: Floats, column: int, at: int, products: int, end: int, plain: float
) -> Side:
    left = _variance(matrix, at, moments.main[column])
    missed = MISFIT * max(plain - left, 0.0)
    curved = at + moments.main[column]
    owns_curves = products > curved and matrix[curved, curved] < OWN_NOISE * left
    owns_products = (
        end > products and _variance(matrix, products, end - products) < OWN_NOISE * left
    )
    misfit = missed / (left + missed)
    return Side(column, at, curved, products, end, 1 - left, misfit, owns_curves, owns_products)


@inner
def _commonest(side: Side, most: int) -> Side:
    if side.curved - side.main <= most:
        return side
    end = side.main + most
    return Side(side.column, side.main, end, end, end, side.known, side.misfit, False, False)


@inner
def _acts(moments: Moments, work: Work, test: Test, source: Side, target: Side) -> float:
    """The log Bayes factor of the source as a predictor of the target."""
    at, curved, products, end = source.main, source.curved, source.products, source.end
    to, higher = target.main, target.curved
    # What the controls' series miss of the target, the source's terms could stand in for.
    both_missed, one_missed = source.misfit * target.misfit, source.known * target.misfit
    factor = _block(moments, work, test, at, at, curved, curved, to, higher, both_missed, 1.0)
    may_borrow = test.columns > 1 and factor < CLEAR_RATIO
    for begin, least, stop, is_own in (
        (curved, curved + 1, products, source.owns_curves),
        (products, end, end, source.owns_products),
    ):
        if is_own:
            spans = at, begin, least, stop, to, higher
            extra = _block(moments, work, test, *spans, one_missed, 1.0)
            if extra > 0 and may_borrow and source.known > WELL_KNOWN:
                if stop == products:
                    own = own_curves(moments, work, test.controls, at, stop, to, higher)
                else:
                    own = own_products(moments, work, test.controls, test.plain, source, to, higher)
                extra = _block(moments, work, test, *spans, one_missed, own)
            factor += _log_add(0.0, extra + LOG_EXTRA_ODDS)
    last = to + moments.responses[target.column]
    if moments.responses[source.column] <= 2:  # A measurement shows a code's contrasts itself.
        last = min(last, higher + 1)
    if moments.moves_spread[source.column, target.column] and last > higher and target.owns_curves:
        # No series was made long enough for these responses, so each may be partly missed.
        kept = 1.0
        for response in range(higher, last):
            left = _variance(work.matrix, response, ZERO + 1)
            kept *= left / (left + source.known * MISFIT * (1 - left))
        misfit = min(1 - kept, 0.999)
        spans = at, at, curved, products, higher, last
        spread = _block(moments, work, test, *spans, misfit, 1.0)
        if spread > max(factor, 0) and may_borrow and target.known > WELL_KNOWN:
            own = own_curves(moments, work, test.controls, to, last, at, min(curved + 1, products))
            spread = _block(moments, work, test, *spans, misfit, own)
        factor = _log_add(factor, spread + LOG_EXTRA_ODDS)
    return factor


@inner
def _block(
    moments: Moments,
    work: Work,
    test: Test,
    at: int,
    begin: int,
    least: int,
    end: int,
    to: int,
    to_end: int,
    misfit: float,
    own: float,
) -> float:
    """The log Bayes factor of the predictors from `begin` on, after those from `at` on.

    The responses run from `to` to `to_end`. The series may stop anywhere from `least` to `end`.
    Only the `own` share of what the predictors explain counts.
    """
    inflation = 1.0
    log_ratios(work, to, to_end - to, at, end, test.freedom)
    whole = work.line[end - at] - work.line[begin - at]
    if test.is_checked and whole > (least - begin) * (to_end - to) / 2:
        inflation = variance_inflation(moments, work, test.controls, begin, end, to, to_end)
        inflation = max(inflation - CHANCE_INFLATION, 1.0)
    best = -np.inf
    for stop in range(least, end + 1):
        terms, ratio = float((stop - begin) * (to_end - to)), work.line[stop - at]
        ratio = _deflated(
            ratio - work.line[begin - at], terms, inflation / max(own, 1e-9), test.rows
        )
        ratio = max(ratio + test.rows * math.log1p(-misfit) / 2, min(ratio, terms / 2))
        factor = log_bayes_factor(ratio * test.seen, terms, test.rows)
        best = max(best, factor - math.log(stop - least + 1.0))
    return best


@inner
def _deflated(ratio: float, terms: float, inflation: float, rows: float) -> float:
    """Mild inflation is known only roughly, so it leaves clear links as they rank."""
    if inflation > MILD_INFLATION:
        explained = -math.expm1(-2 * ratio / rows) * MILD_INFLATION / inflation
        ratio, inflation = -rows / 2 * math.log1p(-explained), MILD_INFLATION
    doubt = max(1 - ratio / (CLEAR_RATIO + 4 * terms), 0.0)
    return max(ratio / inflation, ratio - (inflation - 1) * (terms / 2 + 10) * doubt)


@inner
def _log_add(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))

"""Gaps that mean "does not apply", as after a survey's skip. They follow from other columns."""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Bools, Ints
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.data.transforms import with_gap_level

_FEWEST_ROWS = 20  # With a gap, and without one.
_MOST_ROWS = 10_000
_MOST_GATES = 3
_MOST_GATE_LEVELS = 100
_LEAST_GAIN = 0.1
_MOST_WRONG = 0.05  # As a share of the rarer of gaps and answers.


def with_skips_as_levels(dataset: Dataset) -> Dataset:
    """There is no answer to impute, so such gaps become a level. A warning names the reading."""
    gates = _gates(dataset.all_columns)
    gapped = [c.name for c in dataset.all_columns if not c.is_continuous and c.gaps.any()]
    skipped = [name for name in gapped if name in gates]
    warnings = [
        f"The gaps in {name!r} follow from {listed(gates[name])}. They are averaged over as "
        "missing. If they mean 'does not apply', fill them in, or use `missing='category'` "
        "with `bins`."
        for name in gates
        if name not in gapped
    ][:1]
    if skipped:
        example = skipped[0]
        if len(skipped) > 2 / 3 * len(gapped):  # Then that is what a gap means in this table.
            skipped = gapped
        warnings.append(
            f"Read the gaps in {listed(skipped)} as a level that means 'does not apply', since "
            f"those in {example!r} follow from {listed(gates[example])}. If they are missing "
            "answers, use `missing='impute'`."
        )
    return dataset.with_columns(
        (with_gap_level(own) if own.name in skipped else own for own in dataset.all_columns),
        missing_cells={n: count for n, count in dataset.missing_cells.items() if n not in skipped},
        warnings=(*dataset.warnings, *warnings),
    )


def _gates(columns: Sequence[Column]) -> dict[str, list[str]]:
    """For each column whose gaps follow from the levels of a few others, those others."""
    rows = slice(None, None, 1 + len(columns[0].values) // _MOST_ROWS)
    usable = [c for c in columns if 0 < len(c.levels) <= _MOST_GATE_LEVELS]
    gaps = {c.name: c.gaps[rows] for c in columns} if usable else {}
    gaps = {name: own for name, own in gaps.items() if min(own.sum(), (~own).sum()) >= _FEWEST_ROWS}
    if not gaps:
        return {}
    names = np.array([column.name for column in usable], object)
    codes = np.array([column.values[rows] + 1 for column in usable])
    totals = _counts(codes, codes.max() + 1)
    found: dict[str, list[str]] = {}
    while True:
        # A gate's own gaps say nothing, unless they are skips too.
        is_skipped = np.array([name in found for name in names])
        rules = {
            name: _rule(own, codes, totals, names != name, is_skipped)
            for name, own in gaps.items()
            if name not in found
        }
        if not any(rules.values()):
            return found
        found |= {name: list(names[rule]) for name, rule in rules.items() if rule}


def _rule(gaps: Bools, codes: Ints, totals: Ints, others: Bools, is_skipped: Bools) -> list[int]:
    """Gates, chosen greedily, in each of whose configurations all rows are gaps or none are."""
    width, rarer = totals.shape[1], min(gaps.sum(), (~gaps).sum())
    empty = _counts(codes[:, gaps], width)
    unseen = np.maximum(empty[:, 0] / gaps.sum(), (totals - empty)[:, 0] / (~gaps).sum())
    eligible = others & (is_skipped | (unseen < 0.1))
    chosen: list[int] = []
    before = gaps.sum() * (~gaps).mean()
    while True:
        # Gini's impurity. A row alone in its configuration would be told right by any rule.
        alone = (totals == 1).sum(axis=1)
        impurity = (empty * (totals - empty) / np.maximum(totals - 1, 1)).sum(axis=1) + alone / 2
        impurity[~eligible] = np.inf
        chosen.append(best := int(impurity.argmin()))
        if impurity[best] > (1 - _LEAST_GAIN) * before:
            return []
        if np.minimum(empty, totals - empty)[best].sum() + alone[best] <= _MOST_WRONG * rarer:
            return chosen
        if len(chosen) == _MOST_GATES:
            return []
        before = impurity[best]
        _, configuration = np.unique(codes[chosen], axis=1, return_inverse=True)
        joint, cells = configuration * width + codes, (configuration.max() + 1) * width
        totals, empty = _counts(joint, cells), _counts(joint[:, gaps], cells)


def _counts(codes: Ints, width: int) -> Ints:
    """How often each row of `codes` holds each number below `width`."""
    places = codes + int(width) * np.arange(len(codes))[:, None]
    return np.bincount(places.ravel(), minlength=int(width) * len(codes)).reshape(len(codes), -1)

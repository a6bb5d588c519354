"""Finding measurements that others determine."""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Column
from ordermcmc.models.gaussian.units import COLLINEAR_SHARE

SPARE_ROWS = 5
GROUPS_SHOWN = 10


def collinearity_warnings(columns: Sequence[Column], numbers: Floats) -> tuple[str, ...]:
    """`numbers` has a line for each column, with NaN in its gaps."""
    if len(columns) < 2:
        return ()
    groups = _collinear_groups(numbers[:, ~np.isnan(numbers).any(axis=0)])
    if not groups:
        return ()
    if len(groups) > GROUPS_SHOWN:  # As in a spectrum, whose sets all overlap.
        groups = _merged(groups)
    shown = "; ".join(
        listed(columns[place].name for place in group) for group in groups[:GROUPS_SHOWN]
    )
    more = f"; and {len(groups) - GROUPS_SHOWN} more sets" if len(groups) > GROUPS_SHOWN else ""
    return (
        f"These columns are collinear: {shown}{more}. The data cannot say which of them an edge "
        "belongs to. Leave one of each set out with `ignore`.",
    )


def _merged(groups: list[list[int]]) -> list[list[int]]:
    merged: list[set[int]] = []
    for group in map(set, groups):
        joined = group.union(*(own for own in merged if own & group))
        merged = [*(own for own in merged if not own & group), joined]
    return sorted(map(sorted, merged))


def _collinear_groups(numbers: Floats) -> list[list[int]]:
    """Each line that is a linear function of earlier ones, with those that it needs.

    Any line is a function of as many others as there are rows. So the basis stops short of that,
    and the lines beyond it are compared with the others only in pairs.
    """
    lines, rows = numbers.shape
    if rows <= SPARE_ROWS:
        return []
    unit = numbers - numbers.mean(axis=1, keepdims=True)
    unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), np.finfo(float).tiny)
    correlation = unit @ unit.T
    largest = min(lines, rows - SPARE_ROWS)
    whitener = np.zeros((largest, largest))  # The inverse Cholesky factor of the basis.
    basis: list[int] = []
    groups = []
    for line in np.flatnonzero(correlation.diagonal() > 0.5).tolist():
        size = len(basis)
        projection = whitener[:size, :size] @ correlation[line, basis]
        slopes = projection @ whitener[:size, :size]
        residual = 1 - projection @ projection
        twins = np.flatnonzero(1 - correlation[line, :line] ** 2 < COLLINEAR_SHARE)
        if len(twins):
            groups.append([int(twins[0]), line])
        elif residual < COLLINEAR_SHARE:
            groups.append([*(basis[place] for place in np.flatnonzero(abs(slopes) > 2e-3)), line])
        elif size < largest:
            whitener[size, : size + 1] = np.append(-slopes, 1) / np.sqrt(residual)
            basis.append(line)
    return groups

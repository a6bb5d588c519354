"""Forward selection: a quick regression of one term on those of all the other columns."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints

MOST_STEPS = 24
LEAST_LEFT = 1e-4
"""A term with less variance of its own than this adds only rounding error."""


class Selected(NamedTuple):
    """`gains` is what each of the chosen terms added to the log likelihood of a row."""

    terms: Ints
    slopes: Floats
    gains: Floats


def select(gram: Floats, response: int, is_barred: Bools, rows: float) -> Selected:
    """Terms join while one adds more than the best of so many would by chance."""
    left, shared = gram.diagonal() * ~is_barred, gram[response].copy()
    unexplained, steps = max(shared[response], 1e-9), int(min(MOST_STEPS, rows / 4))
    factor, chosen, gains = np.zeros((steps, len(gram))), [], []
    for step in range(steps):
        explained = (left > LEAST_LEFT) * shared**2 / np.maximum(left, LEAST_LEFT)
        best = int(explained.argmax())
        after = max(unexplained - explained[best], 1e-9)
        gain, unexplained = np.log(unexplained / after) / 2, after
        if gain * (rows - step - 2) <= np.log(len(gram)) + 1:
            break
        factor[step] = (gram[best] - factor[:, best] @ factor) / np.sqrt(left[best])
        left -= factor[step] ** 2
        shared -= factor[step] * factor[step, response]
        chosen.append(best)
        gains.append(gain)
    terms = np.array(chosen, int)
    slopes = np.linalg.solve(gram[np.ix_(terms, terms)], gram[terms, response])
    return Selected(terms, slopes, np.array(gains))

"""Forward selection: a quick regression of one term on those of all the other columns."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints


class Rule(NamedTuple):
    """For so many `steps`, a term joins if it adds more than the `penalty` to the log likelihood.

    It needs `least_left` variance of its own, and must leave `least_unexplained` of the response's.
    """

    steps: int
    penalty: float
    least_left: float
    least_unexplained: float = -np.inf


class Selected(NamedTuple):
    """`gains` is what each of the chosen terms added to the log likelihood of a row."""

    terms: Ints
    slopes: Floats
    gains: Floats


def select(gram: Floats, response: int, is_barred: Bools, rows: float, rule: Rule) -> Selected:
    left, shared = gram.diagonal() * ~is_barred, gram[response].copy()
    unexplained = max(shared[response], 1e-9)
    factor, chosen, gains = np.zeros((rule.steps, len(gram))), [], []
    for step in range(rule.steps):
        explained = (left > rule.least_left) * shared**2 / np.maximum(left, rule.least_left)
        explained[unexplained - explained < rule.least_unexplained] = 0
        best = int(explained.argmax())
        after = max(unexplained - explained[best], 1e-9)
        gain, unexplained = np.log(unexplained / after) / 2, after
        if gain * (rows - step - 2) <= rule.penalty:
            break
        factor[step] = (gram[best] - factor[:, best] @ factor) / np.sqrt(left[best])
        left -= factor[step] ** 2
        shared -= factor[step] * factor[step, response]
        chosen.append(best)
        gains.append(gain)
    terms = np.array(chosen, int)
    slopes = np.linalg.solve(gram[np.ix_(terms, terms)], gram[terms, response])
    return Selected(terms, slopes, np.array(gains))

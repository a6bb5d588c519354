"""What an exact method would cost, known from the number of columns alone."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from math import comb

from ordermcmc.core.errors import TooLargeError
from ordermcmc.core.machine import free_memory
from ordermcmc.options import SamplingOptions

MOST_ENUMERATED = 6
MOST_COLUMNS = {"order": 32, "dag": 23}

# R(U), and p(U) for two layers of blocks. Under DAG weighting tasks also hold terms and flows.
BYTES_PER_SUBSET = {"order": 20, "dag": 160}


def total_by_size(n: int, weights: Sequence[Fraction | int], weighting: str) -> Fraction | int:
    """The subset recursion when a parent set's size gives its weight, which is Robinson's."""
    rest: dict[int, Fraction | int] = {n: 1}
    for placed in reversed(range(n)):
        sets = sum(comb(placed, size) * weight for size, weight in enumerate(weights))
        most_roots = n - placed if weighting == "dag" else 1
        rest[placed] = -sum(
            comb(n - placed, roots) * (-sets) ** roots * rest[placed + roots]
            for roots in range(1, most_roots + 1)
        )
    return rest[0]


def count_dags(variables: int) -> int:
    return int(total_by_size(variables, [1] * variables, "dag"))


def memory_needed(variables: int, weighting: str) -> int:
    """The most bytes that the subset recursion holds, beside the table of parent sets."""
    return BYTES_PER_SUBSET[weighting] << variables


def check_enumeration(variables: int, options: SamplingOptions) -> None:
    if variables > MOST_ENUMERATED:
        dags = f"{Decimal(count_dags(variables)):.1e}" if variables <= 30 else "over 1e+150"
        better = (
            _sampling(options) if obstacle(variables, options.weighting) else "`method='exact'`"
        )
        raise TooLargeError(
            f"Enumerating {variables} columns would visit {dags} DAGs; "
            f"the limit is {MOST_ENUMERATED} columns. Use {better}."
        )


def check_recursion(variables: int, options: SamplingOptions) -> None:
    if need := obstacle(variables, options.weighting):
        raise TooLargeError(
            f"The exact answer for {variables} columns under {options.weighting} weighting would "
            f"need {need}. Use {_sampling(options)}, or leave columns out with `ignore`."
        )


def _sampling(options: SamplingOptions) -> str:
    return "`method='order'`" + " `weighting='dag'`" * (options.weighting == "dag")


def obstacle(variables: int, weighting: str | None) -> str | None:
    """What the recursion would need and cannot have."""
    weighting = weighting or "order"
    needed, available = memory_needed(variables, weighting), free_memory()
    size = f"{_gigabytes(needed)} of memory"
    if variables > MOST_COLUMNS[weighting]:
        steps = f" and {Decimal(3**variables):.1e} steps" if weighting == "dag" else ""
        return f"{size}{steps}; the limit is {MOST_COLUMNS[weighting]} columns"
    return f"{size}, and {_gigabytes(available)} is free" if needed > available else None


def _gigabytes(size: int) -> str:
    gigabytes = Decimal(size) / 10**9  # A float overflows on a thousand columns.
    return f"{gigabytes:,.1f} GB" if gigabytes < 10**6 else f"{gigabytes:.1e} GB"

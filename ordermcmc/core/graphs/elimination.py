"""An order in which to sum variables out of a product of factors."""

import math
from collections.abc import Iterable, Mapping, Sequence


def elimination_order(
    scopes: Iterable[Sequence[int]], levels: Mapping[int, int], keep: Sequence[int]
) -> tuple[list[int], int]:
    """Greedily, the variable whose factor is smallest. Also the cells of the largest factor."""
    cliques: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            cliques.setdefault(variable, set()).update(scope)

    def cells(variables: Iterable[int]) -> int:
        return math.prod(levels[variable] for variable in variables)

    sizes = {variable: cells(cliques[variable]) for variable in cliques if variable not in keep}
    order, largest = [], cells(keep)
    while sizes:
        variable = min(sizes, key=sizes.__getitem__)
        largest = max(largest, sizes.pop(variable))
        order.append(variable)
        neighbours = cliques.pop(variable) - {variable}
        for neighbour in neighbours:
            cliques[neighbour] = (cliques[neighbour] | neighbours) - {variable}
            if neighbour in sizes:
                sizes[neighbour] = cells(cliques[neighbour])
    return order, largest

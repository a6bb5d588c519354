"""Yes/no features of pairs of variables, for many DAGs at once.

| Feature      | [source, target] is true if                                   |
|--------------|---------------------------------------------------------------|
| `edge`       | source→target                                                 |
| `link`       | there is an edge either way                                   |
| `markov`     | they are linked or share a child                              |
| `path`       | a directed path leads from source to target                   |
| `class_edge` | source→target in every DAG of the equivalence class           |
| `class_path` | a path of such edges leads from source to target              |

The last two take `knowledge`: `Knowledge.of(variables, required=, forbidden=, intervened=)`.
"""

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Bools, Floats, Parents
from ordermcmc.core.compiled import kernel, lowest_bit
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.ancestry import add_member, kernel_ready, mark_ancestors
from ordermcmc.core.graphs.equivalence import Knowledge, compelled_parents

FEATURES = ("edge", "link", "markov", "path", "class_edge", "class_path")
SYMMETRIC_FEATURES = ("link", "markov")

_WORDS_AT_ONCE = 2**18


def dag_features(dags: Parents, feature: str, *, knowledge: Knowledge | None = None) -> Bools:
    """A feature by [draw, source, target], of DAGs given as (draws, variables, width)."""
    sources = _source_bitsets(dags, feature, knowledge).astype("<u8").view(np.uint8)
    present = np.unpackbits(sources, axis=2, count=dags.shape[1], bitorder="little")
    return present.view(bool).transpose(0, 2, 1)


def count_feature(
    dags: Parents,
    feature: str,
    *,
    knowledge: Knowledge | None = None,
    weights: Floats | None = None,
) -> Floats:
    """By [source, target], the number or total weight of the DAGs that have a feature.

    Memory does not grow with the draws. For batch means, call this on each batch.
    """
    draws, variables, _ = dags.shape
    weights = np.ones(draws) if weights is None else np.array(weights, float)
    totals = np.zeros((variables, variables))
    step = max(1, _WORDS_AT_ONCE // (variables * _words(variables)))
    for first in range(0, draws, step):
        part = slice(first, first + step)
        _add_members(_source_bitsets(dags[part], feature, knowledge), weights[part], totals)
    return totals.T


def _words(variables: int) -> int:
    return -(-variables // 64)


def _source_bitsets(dags: Parents, feature: str, knowledge: Knowledge | None) -> Bits:
    """By [draw, target], the set of sources."""
    if feature not in FEATURES:
        raise InputError(f"There is no feature {feature!r}. Use one of: {', '.join(FEATURES)}.")
    dags = compelled_parents(dags, knowledge) if feature.startswith("class") else kernel_ready(dags)
    sources = np.zeros((*dags.shape[:2], _words(dags.shape[1])), np.uint64)
    if feature.endswith("path"):
        mark_ancestors(dags, sources)
    else:
        _mark_neighbours(dags, feature in SYMMETRIC_FEATURES, feature == "markov", sources)
    return sources


@kernel
def _mark_neighbours(dags: Parents, children: bool, spouses: bool, neighbours: Bits) -> None:
    """Add each variable's parents to its bitset, and if asked its children and spouses."""
    draws, variables, width = dags.shape
    for draw in range(draws):
        for child in range(variables):
            for slot in range(width):
                parent = dags[draw, child, slot]
                if parent == NO_PARENT:
                    break
                add_member(neighbours[draw, child], parent)
                if children:
                    add_member(neighbours[draw, parent], child)
                for earlier in range(slot if spouses else 0):
                    spouse = dags[draw, child, earlier]
                    add_member(neighbours[draw, parent], spouse)
                    add_member(neighbours[draw, spouse], parent)


@kernel
def _add_members(bitsets: Bits, weights: Floats, totals: Floats) -> None:
    draws, variables, words = bitsets.shape
    for variable in range(variables):
        for draw in range(draws):
            for word in range(words):
                members = bitsets[draw, variable, word]
                while members:
                    totals[variable, 64 * word + lowest_bit(members)] += weights[draw]
                    members &= members - np.uint64(1)

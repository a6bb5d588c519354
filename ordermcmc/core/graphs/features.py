"""Yes/no features of pairs of variables, for many DAGs at once.

| Feature      | [source, target] is true if                                   |
|--------------|---------------------------------------------------------------|
| `edge`       | source→target                                                 |
| `link`       | there is an edge either way                                   |
| `markov`     | they are linked or share a child                              |
| `path`       | a directed path leads from source to target                   |
| `class_edge` | source→target in every DAG of the equivalence class           |
| `class_path` | a path of such edges leads from source to target              |
| `cause`      | a path leads there in every ancestral graph of the class      |

The last three take `knowledge`: `Knowledge.of(variables, required=, forbidden=, intervened=)`.
"""

from collections.abc import Iterator

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Bools, Floats, Ints, Parents
from ordermcmc.core.compiled import kernel, popcount
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.ancestral import causal_parents
from ordermcmc.core.graphs.ancestry import add_member, kernel_ready, mark_ancestors
from ordermcmc.core.graphs.equivalence import Knowledge, compelled_parents

FEATURES = ("edge", "link", "markov", "path", "class_edge", "class_path", "cause")
SYMMETRIC_FEATURES = ("link", "markov")
IN_CLASS = {
    "class_edge": (compelled_parents, "edge"),
    "class_path": (compelled_parents, "path"),
    "cause": (causal_parents, "path"),
}
"""Each is a plain feature of the edges that a DAG's whole class shares."""

_WORDS_AT_ONCE = 2**18


def dag_features(dags: Parents, feature: str, *, knowledge: Knowledge | None = None) -> Bools:
    """A feature by [draw, source, target], of DAGs given as (draws, variables, width)."""
    return _unpacked(_source_bitsets(dags, feature, knowledge)).transpose(0, 2, 1)


def ever_present(dags: Parents, feature: str) -> Bools:
    """By [source, target], whether any of the DAGs has a feature."""
    sources = np.zeros((dags.shape[1], _words(dags.shape[1])), np.uint64)
    for part in _parts(dags):
        sources |= np.bitwise_or.reduce(_source_bitsets(dags[part], feature))
    return _unpacked(sources).T


def count_feature(
    dags: Parents,
    feature: str,
    *,
    knowledge: Knowledge | None = None,
    weights: Floats | None = None,
) -> Floats:
    """By [source, target], the number or total weight of the DAGs that have a feature."""
    every = Pairs(np.ones((dags.shape[1],) * 2, bool))
    return every.as_matrix(every.count(dags, feature, knowledge, weights))


class Pairs:
    """Some pairs, and vectors with a value for each. A last value stands for all other pairs.

    On a wide table, few pairs ever have a feature.
    """

    def __init__(self, is_among: Bools) -> None:
        n = self.variables = len(is_among)
        by_target = np.zeros((n, 64 * _words(n)), bool)
        by_target[:, :n] = is_among.T
        places = np.flatnonzero(by_target)
        self.targets, self.sources = np.divmod(places, by_target.shape[1])
        self._bitsets = np.packbits(by_target, None, "little").view("<u8").astype(np.uint64)
        self._first = np.searchsorted(places, np.arange(0, by_target.size, 64))

    def take(self, matrix: Floats) -> Floats:
        """From a matrix that is 0 at all other pairs."""
        return np.append(matrix[self.sources, self.targets], 0)

    def as_matrix(self, values: Floats) -> Floats:
        matrix = np.full((self.variables,) * 2, values[-1])
        matrix[self.sources, self.targets] = values[:-1]
        return matrix

    def count(
        self,
        dags: Parents,
        feature: str,
        knowledge: Knowledge | None = None,
        weights: Floats | None = None,
    ) -> Floats:
        """The DAGs' total weight at each pair. Memory does not grow with the draws."""
        weights = np.ones(len(dags)) if weights is None else np.array(weights, float)
        totals = np.zeros(len(self.sources) + 1)
        for part in _parts(dags):
            bitsets = _source_bitsets(dags[part], feature, knowledge).reshape(-1, len(self._first))
            _add_members(bitsets, weights[part], self._bitsets, self._first, totals)
        return totals


def _parts(dags: Parents) -> Iterator[slice]:
    step = max(1, _WORDS_AT_ONCE // (dags.shape[1] * _words(dags.shape[1])))
    return (slice(first, first + step) for first in range(0, len(dags), step))


def _unpacked(bitsets: Bits) -> Bools:
    octets = bitsets.astype("<u8").view(np.uint8)
    return np.unpackbits(octets, -1, bitsets.shape[-2], "little").view(bool)


def _words(variables: int) -> int:
    return -(-variables // 64)


def _source_bitsets(dags: Parents, feature: str, knowledge: Knowledge | None = None) -> Bits:
    """By [draw, target], the set of sources."""
    if feature not in FEATURES:
        raise InputError(f"There is no feature {feature!r}. Use one of: {', '.join(FEATURES)}.")
    if feature in IN_CLASS:
        shared_edges, feature = IN_CLASS[feature]
        dags = shared_edges(dags, knowledge)
    dags = kernel_ready(dags)
    sources = np.zeros((*dags.shape[:2], _words(dags.shape[1])), np.uint64)
    if feature == "path":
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
def _add_members(bitsets: Bits, weights: Floats, among: Bits, first: Ints, totals: Floats) -> None:
    """The pairs `among` a word have the places in `totals` from its `first` on."""
    for draw in range(len(bitsets)):
        for word in range(len(among)):
            members = bitsets[draw, word] & among[word]
            while members:
                rest = members - np.uint64(1)
                totals[first[word] + popcount(among[word] & rest & ~members)] += weights[draw]
                members &= rest

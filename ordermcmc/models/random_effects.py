"""Each subject's own intercept and slopes, as normal deviations from a regression's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.design import Design
from ordermcmc.models.gaussian.terms import Regressor, features_of, places
from ordermcmc.models.interface import Values

MEANS_A_COVARIATE = 4
"""A covariate's slopes are no findings, so only its first few contrasts get means."""

ENOUGH_REPEATS = 0.25
"""With this share of the rows beyond each subject's first, slopes rest on those rows alone."""

CLEAR_SLOPES, MOST_SLOPES = 3.0, 4
"""A slope varies by subject if its score statistic passes this."""

LEAST_VARIANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Traits:
    """Features of the subject, whose code is the input `variable`. They are by [subject, _]."""

    variable: int
    table: Floats

    @property
    def width(self) -> int:
        return self.table.shape[1]

    def features(self, values: Values) -> Floats:
        return self.table[values[self.variable]]

    def times(self, values: Values, coefficients: Floats) -> Floats:
        return (self.table @ coefficients)[values[self.variable]]


def parents_means(terms: Sequence[Regressor], design: Design, clusters: Clusters) -> Traits:
    """Beside these, slopes rest on what happens within subjects (Mundlak 1978).

    A lagged column holds the child's own noise, so its first value stands for its mean
    (Wooldridge 2005). What a constant parent accounts for in the means stays that parent's.
    Where few rows repeat a subject, slopes within subjects are all but unknown. The means then
    fade out, and the slopes become those of independent rows.
    """
    dataset, means, constant = design.dataset, [], [np.ones((1, len(clusters.sizes)))]
    in_turn = np.arange(dataset.rows) if dataset.steps is None else dataset.steps.argsort()
    first = in_turn[np.unique(clusters.codes[in_turn], return_index=True)[1]]
    for term in terms:
        own, column = term.features(design.values).T.astype(float), design.columns[term.variable]
        if clusters.is_constant(column):
            constant.append(own[:, first])
        elif column.name.partition(" (")[0] not in dataset.time:
            most = None if term.variable < design.nodes else MEANS_A_COVARIATE
            own = own[: most if column.kind == "categorical" else 1]
            own /= own.std(axis=1, keepdims=True) + 1e-12
            means.append(own[:, first] if column.past[1] else clusters.means(own))
    known = np.vstack(constant).T
    table = np.vstack([known.T[:0], *means]).T
    table -= known @ np.linalg.lstsq(known, table, 1e-8)[0]
    return Traits(len(design.columns), table * repetition(clusters))


def repetition(clusters: Clusters) -> float:
    """From 0, where each subject has one row, to 1, where enough have more."""
    repeats = (clusters.sizes - 1).clip(0).sum() / (clusters.sizes.sum() or 1.0)
    return min(float(repeats) / ENOUGH_REPEATS, 1.0) ** 2


class Deviations(NamedTuple):
    """A subject adds `means` + `roots` @ e to the coefficients of the features at `places`.

    The first entries of e, a standard normal, are those that move the common coefficients.
    """

    subject: int
    places: Ints
    means: Floats
    roots: Floats

    def drawn(self, common: Floats, rng: np.random.Generator) -> "Deviations":
        shared, own = np.split(self.roots, [len(common)], axis=2)
        noise = rng.standard_normal((len(own), own.shape[2], 1))
        means = self.means + shared @ common + (own @ noise)[..., 0]
        return self._replace(means=means, roots=own[..., :0])

    def shift(self, x: Floats, values: Values) -> Floats:
        """What each row's subject adds to the centre."""
        return (x[..., self.places] * self.means[values[self.subject]]).sum(axis=-1)

    def loadings(self, x: Floats, values: Values, common: Floats) -> Floats:
        """The centre's loadings on e, given those of the common coefficients."""
        own = (x[..., None, self.places] @ self.roots[values[self.subject]])[..., 0, :]
        own[..., : common.shape[-1]] += common
        return own


class Henderson:
    """The subjects' part in the equations of a mixed model with the features `x`.

    It is eliminated subject by subject, so the cost is linear in their number. The variances
    follow MacKay's rule, which converges to their restricted maximum likelihood.
    """

    def __init__(self, terms: Sequence[Regressor], values: Values, clusters: Clusters) -> None:
        """The last term is `parents_means`."""
        self.x, self.subject = features_of(terms, values).T, terms[-1].variable
        firsts = [own.start for own in places(terms[:-1]) if own.stop > own.start]
        self.clusters, self.firsts = clusters, np.array(firsts, int)
        self.places, self.variances = np.zeros(1, int), np.ones(1)
        self.means = np.zeros((len(clusters.sizes), 1))

    def absorb(self, information: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """What the subjects take from the precision and the gradient, given those of each row."""
        z, sums = self.x[self.places], self.clusters.sums
        shared = np.stack([sums(self.x * (own * information)).T for own in z], axis=1)
        self.covariances = np.linalg.inv(shared[..., self.places] + np.diag(1 / self.variances))
        self.pulls = self.covariances @ shared
        self.gradient = sums(z * scores).T - self.means / self.variances
        taken = np.tensordot(shared, self.pulls, ([0, 1], [0, 1]))
        return taken, np.tensordot(self.gradient, self.pulls)

    def follow(self, step: Floats, covariance: Floats) -> tuple[Floats, float, float]:
        """After the common step: each row's shift, the freedom used, and how much that moved."""
        self.means = self.means + (self.covariances @ self.gradient[..., None])[..., 0]
        self.means -= self.pulls @ step
        doubt = np.einsum("sqq->q", self.covariances)
        doubt = doubt + np.einsum("sqp,sqp->q", np.tensordot(self.pulls, covariance, 1), self.pulls)
        used = np.maximum(len(self.means) - doubt / self.variances, 1e-9)
        squares = (self.means**2).sum(axis=0)
        self.occam = float(
            (squares / self.variances).sum()
            - np.linalg.slogdet(self.covariances / self.variances)[1].sum()
        )
        before, self.variances = self.variances, np.maximum(squares / used, LEAST_VARIANCE)
        shift = (self.x[self.places] * self.means[self.clusters.codes].T).sum(axis=0)
        return shift, float(used.sum()), float(used @ np.log(self.variances / before) ** 2)

    def add_slopes(self, information: Floats, scores: Floats) -> None:
        """Those whose rows' scores agree within subjects (Lin 1997), however uneven the noise."""
        z, sums = self.clusters.within(self.x[self.firsts]), self.clusters.sums
        squares = sums((by_row := z * scores) ** 2)
        excess = (sums(by_row) ** 2 - squares).sum(axis=1)
        clarity = excess / np.sqrt(2 * (squares**2).sum(axis=1) + 1e-6)
        chosen = np.argsort(-clarity)[: min(MOST_SLOPES, (clarity > CLEAR_SLOPES).sum())]
        variances = excess[chosen] / (sums(z[chosen] ** 2 * information) ** 2).sum(axis=1)
        self.places = np.append(self.places, self.firsts[chosen])
        self.variances = np.append(self.variances, variances)
        self.means = np.pad(self.means, [(0, 0), (0, len(chosen))])

    def deviations(self, root: Floats) -> Deviations:
        roots = np.concatenate([-self.pulls @ root, np.linalg.cholesky(self.covariances)], axis=2)
        return Deviations(self.subject, self.places, self.means, roots)

"""The mixed score's predictive: of the forms that a family's types allow, the likeliest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.models.dirichlet.configurations import Configurations
from ordermcmc.models.dirichlet.table import DirichletTable
from ordermcmc.models.gaussian.posterior import NormalWishart, Regression
from ordermcmc.models.interface import LocalPosterior, Values
from ordermcmc.models.plain import _NOISE_SHARES, PlainScorer

MOST_REGRESSIONS = 64


@dataclass(frozen=True, eq=False)
class Switching(LocalPosterior):
    """A regression for each configuration of the discrete parents."""

    child: int
    parents: tuple[int, ...]
    configurations: Configurations
    parts: list[Regression]
    log_evidence: float

    def log_density(self, values: Values) -> Floats:
        return self._own([part.log_density(values) for part in self.parts], values)

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        return self._own([part.sample(values, rows, rng) for part in self.parts], values)

    def draw(self, rng: np.random.Generator) -> "Switching":
        return replace(self, parts=[part.draw(rng) for part in self.parts])

    def _own(self, by_part: list[Floats], values: Values) -> Floats:
        number = self.configurations.of(values)
        return np.select([number == place for place in range(len(by_part))], by_part)


class Likeliest(PlainScorer):
    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        forms = self._forms(child, self.design.regressors(child, parents))
        return max(forms, key=lambda form: form.log_evidence)

    def _forms(self, child: int, parents: tuple[int, ...]) -> Iterator[LocalPosterior]:
        columns, values = self.design.columns, self.design.values
        discrete = tuple(parent for parent in parents if not columns[parent].is_continuous)
        given = Configurations.among(columns, discrete)
        if columns[child].is_continuous:
            if discrete and given.possible <= MOST_REGRESSIONS:
                terms = self._terms([parent for parent in parents if parent not in discrete])
                weights = self.design.dataset.row_weights(child)
                own = [weights * (given.of(values) == place) for place in range(len(given))]
                for share in _NOISE_SHARES:
                    prior = [NormalWishart().expecting(share)]
                    response = self.numbers[child]
                    parts = [Regression.fitted(response, terms, values, w, prior) for w in own]
                    evidence = sum(part.log_evidence for part in parts)
                    yield Switching(child, parents, given, parts, evidence)
        elif discrete == parents:
            yield DirichletTable.fitted(self.design, child, parents, self.dirichlet)
            if not parents or not self.numbers.keys() & {child, *parents}:
                return
        yield self._best_linear(child, parents)

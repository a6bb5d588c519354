"""Which links differ between groups, from one model of all the rows."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from ordermcmc.api.pipeline import sample
from ordermcmc.api.posterior import Posterior
from ordermcmc.core.arrays import Floats, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable
from ordermcmc.data.dataset import tidy
from ordermcmc.effects.networks import drawn_dags
from ordermcmc.models.flexible.scorer import FlexibleScorer
from ordermcmc.models.moderation import moderation
from ordermcmc.options.fields import names

DRAWS, MOST_GROUPS, SHOWN = 32, 12, 15
SHARES = np.geomspace(0.002, 0.7, 30)
"""The share of the links that differ has a log-uniform prior, which the links then weigh."""


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """`posterior` is the joint network, in which every variable is adjusted for the group."""

    by: str
    posterior: Posterior
    _table: pd.DataFrame

    def table(self) -> pd.DataFrame:
        """Source, target, the probability that the link differs, and that of the link itself.

        Then comes each group's slope of the target on the source, in standard deviations.
        """
        return self._table.copy()

    def __repr__(self) -> str:
        shown = self._table.head(SHOWN).to_string(index=False, float_format="{:.3f}".format)
        lines = shown.splitlines() if len(self._table) else ["No link is probable."]
        lines = [f"Links that may differ by {self.by}:", *lines, "", self.posterior.verdict]
        return "\n".join(map(printable, lines))


def difference(data: Any, by: Hashable, **options: Any) -> Difference:
    """The probability that each link differs, in presence or size, between the groups of `by`.

    The options are those of `sample`.
    """
    if options.pop("score", "mixed") not in ("auto", "mixed"):
        raise InputError("Differences need the flexible model. Leave out `score`.")
    name = tidy(str(by))
    options |= {own: [*names(options.get(own)), name] for own in ("covariate", "categorical")}
    post = sample(data, score="mixed", **options)
    columns = [column.name for column in post.dataset.all_columns]
    group = columns.index(name) if name in columns else None
    if group is None or not 2 <= len(post.dataset.all_columns[group].levels) <= MOST_GROUPS:
        raise InputError(f"`by` needs a column with 2 to {MOST_GROUPS} groups, unlike {name!r}.")
    return Difference(name, post, _differences(post, group))


def _differences(post: Posterior, group: int) -> pd.DataFrame:
    scorer, dags, n = post.model.scorer, drawn_dags(post), len(post.labels)
    assert isinstance(scorer, FlexibleScorer)
    regressions = scorer.regressions
    levels = np.take(
        regressions.design.columns[group].levels, np.unique(regressions.design.values[group])
    )
    chosen = dags.dags[dags.spread(dags.weights > 0, DRAWS, np.random.default_rng(0))]
    families = Counter(own for dag in chosen for own in enumerate(unpack_parents(dag)) if own[1])
    seen, slopes, edges, factors = np.zeros((n, n)), np.zeros((n, n, len(levels))), [], []
    for (child, parents), count in families.items():
        found = moderation(regressions, child, parents, group)
        seen[parents, child] += count
        slopes[parents, child] += count * found.slopes
        edges += [(parent, child, count) for parent in parents]
        factors += found.log_factors.tolist()
    sources, targets, counts = np.reshape(edges, (-1, 3)).astype(int).T
    differs = np.zeros((n, n))
    np.add.at(differs, (sources, targets), counts * _chances(np.array(factors), counts / DRAWS))
    link = post.feature("link").probability
    sources, targets = np.nonzero((seen > seen.T) | np.triu((seen == seen.T) & (seen > 0)))
    table = pd.DataFrame(
        {
            "source": [post.labels[own] for own in sources],
            "target": [post.labels[own] for own in targets],
            "probability": ((differs + differs.T) / (seen + seen.T).clip(1) * link)[
                sources, targets
            ],
            "link": link[sources, targets],
        }
    )
    sizes = slopes[sources, targets] / seen[sources, targets, None]
    table[[f"size in {level}" for level in levels]] = sizes
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def _chances(log_factors: Floats, weights: Floats) -> Floats:
    """That each edge differs. Among many links that agree, one needs more evidence to stand out."""
    differs = np.log(SHARES)[:, None] + log_factors
    either = np.logaddexp(np.log1p(-SHARES)[:, None], differs)
    return np.asarray(softmax(either @ weights) @ np.exp(differs - either))

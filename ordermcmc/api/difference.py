"""Which links differ between groups, from one model of all the rows."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from ordermcmc.api.pipeline import sample
from ordermcmc.api.posterior import Posterior
from ordermcmc.core.arrays import Floats, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable
from ordermcmc.data.dataset import tidy
from ordermcmc.effects.networks import DrawnDags, drawn_dags
from ordermcmc.models.flexible.scorer import FlexibleScorer
from ordermcmc.models.moderation import moderation
from ordermcmc.options.fields import names
from ordermcmc.options.spelling import repeat_command
from ordermcmc.views.differences import Differences

MOST_GROUPS, SHOWN = 12, 15
DRAWS, MOST_FAMILIES = (32, 16, 8, 4), 200
"""Each distinct family costs a fit, so a dense table gets fewer DAGs."""
SHARES = np.geomspace(0.002, 0.7, 30)
"""The share of the links that differ has a log-uniform prior on this grid."""


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """`posterior` is the joint network, in which every variable is adjusted for the group."""

    by: str
    posterior: Posterior
    _found: Differences

    @property
    def probability(self) -> float:
        """That the networks differ: that at least one link does."""
        return self._found.probability

    def table(self) -> pd.DataFrame:
        """Source, target, the probability that the link differs, and that of the link itself.

        Then comes each group's slope of the target on the source, in standard deviations.
        """
        return self._found.table.copy()

    def write_report(self, path: str | Path) -> None:
        """Write a page with the overall probability, each link's slopes and the joint network."""
        from ordermcmc.views.report import write_difference

        write_difference(self.posterior, self._found, path)

    def __repr__(self) -> str:
        found = self._found
        lines, more = [found.overall, found.tally], len(found.listed) - SHOWN
        if len(shown := found.listed.head(SHOWN)):
            lines += shown.to_string(index=False, float_format="{:.3f}".format).splitlines()
        lines += [f"and {more} more with a probability of 0.1 or above"] * (more > 0)
        return "\n".join(map(printable, [*lines, "", self.posterior.verdict]))


def difference(data: Any, by: Hashable, **options: Any) -> Difference:
    """The probability that each link differs, in presence or size, between the groups of `by`.

    The options are those of `sample`.
    """
    if options.pop("score", "mixed") not in ("auto", "mixed"):
        raise InputError("Differences need the flexible model. Leave out `score`.")
    if options.pop("hidden", 0) not in (0, "auto"):
        raise InputError("Differences are between links of measured columns. Leave out `hidden`.")
    name, given = tidy(str(by)), {k: v for k, v in options.items() if k != "quiet"}
    options |= {own: [*names(options.get(own)), name] for own in ("covariate", "categorical")}
    post = sample(data, score="mixed", hidden=0, **options)
    columns = [column.name for column in post.dataset.all_columns]
    group = columns.index(name) if name in columns else None
    if group is None or not 2 <= len(post.dataset.all_columns[group].levels) <= MOST_GROUPS:
        raise InputError(f"`by` needs a column with 2 to {MOST_GROUPS} groups, unlike {name!r}.")
    command = repeat_command(data, {"by": name} | given | {"seed": post.options.sampling.seed})
    command = re.sub(r"^(ordermcmc |om\.)(run|sample)", r"\1difference", command)
    return Difference(name, post, Differences(name, *_differences(post, group), command))


def _differences(post: Posterior, group: int) -> tuple[pd.DataFrame, float, float]:
    """The table of links, and the posterior and prior probabilities that any of them differs."""
    scorer, dags, n = post.model.scorer, drawn_dags(post), len(post.labels)
    assert isinstance(scorer, FlexibleScorer)
    regressions = scorer.regressions
    levels = np.take(
        regressions.design.columns[group].levels, np.unique(regressions.design.values[group])
    )
    by_dag = _some_dags(dags)
    families, of_family = Counter(own for dag in by_dag for own in dag), {}
    seen, slopes, edges, factors = np.zeros((n, n)), np.zeros((n, n, len(levels))), [], []
    for (child, parents), count in families.items():
        found = moderation(regressions, child, parents, group)
        seen[parents, child] += count
        slopes[parents, child] += count * found.slopes
        edges += [(parent, child, count) for parent in parents]
        factors += found.log_factors.tolist()
        of_family[child, parents] = found.log_factors
    sources, targets, counts = np.reshape(edges, (-1, 3)).astype(int).T
    differs = np.zeros((n, n))
    np.add.at(
        differs, (sources, targets), counts * _chances(np.array(factors), counts / len(by_dag))
    )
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
    table = table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    in_dags = [np.concatenate([[], *(of_family[own] for own in dag)]) for dag in by_dag]
    overall, prior = _any_differs(in_dags), _any_differs([np.zeros_like(own) for own in in_dags])
    # A link's figure uses all the run's draws, so it could exceed a mean over these few.
    return table, float(max([overall, *table["probability"]])), prior


def _some_dags(dags: DrawnDags) -> list[list[tuple[int, tuple[int, ...]]]]:
    """Each as its children that have parents, with those."""
    for count in DRAWS:
        chosen = dags.dags[
            dags.systematic_sample(dags.weights > 0, count, np.random.default_rng(0))
        ]
        by_dag = [[own for own in enumerate(unpack_parents(dag)) if own[1]] for dag in chosen]
        if len({own for dag in by_dag for own in dag}) <= MOST_FAMILIES:
            break
    return by_dag


def _log_weights(log_factors: Floats) -> tuple[Floats, Floats]:
    """By [share, edge]: the log weight that the edge differs, and that it differs or not."""
    differs = np.log(SHARES)[:, None] + log_factors
    return differs, np.logaddexp(np.log1p(-SHARES)[:, None], differs)


def _any_differs(dags: list[Floats]) -> float:
    """That at least one edge differs, given the log Bayes factors of each drawn DAG's edges.

    The DAGs were drawn without differences, so one that shows a difference gains weight.
    """
    none = [len(own) * np.log1p(-SHARES) for own in dags]
    either = [_log_weights(own)[1].sum(axis=1) for own in dags]
    return float(1 - np.exp(logsumexp(none) - logsumexp(either)))


def _chances(log_factors: Floats, weights: Floats) -> Floats:
    """That each edge differs. Among many links that agree, one needs more evidence to stand out."""
    differs, either = _log_weights(log_factors)
    return np.asarray(softmax(either @ weights) @ np.exp(differs - either))

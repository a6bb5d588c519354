"""Model-averaged prediction: P(y | x, D) = E[P(y, x | G, D)] / E[P(x | G, D)]."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats, Ints, heaviest_rows, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.subsampling import subsample
from ordermcmc.families import build_table
from ordermcmc.models.dirichlet.prior import STRENGTHS
from ordermcmc.models.scorer import Scorer
from ordermcmc.networks.inference.mixture import Mixture
from ordermcmc.networks.inference.summing import Rows
from ordermcmc.networks.local_fits import fit_family
from ordermcmc.networks.predictor import Predictor
from ordermcmc.options.fields import whole
from ordermcmc.queries.parameters import paired_draws, predictive_scorers
from ordermcmc.queries.prediction.forecasts import with_forecasts
from ordermcmc.queries.prediction.orders import OrderMixture, order_probabilities
from ordermcmc.result import Result
from ordermcmc.result.drawn import orders_of

# Up to this many variables every order is summed, and nothing is pruned.
EVERY_ORDER = 6
# The closed form scores the families again, with less pruning. Past this width that costs too much.
WIDEST_CLOSED_FORM = 64
# Past this width it also gains nothing on drawn DAGs, once there are so many rows a variable.
NARROW, ROWS_A_VARIABLE = 20, 20


class AveragedPredictor(Predictor):
    """Averages over at most `draws` DAGs or, `over="orders"`, over all DAGs of as many orders.

    The closed form serves complete rows and discrete targets. All else is averaged over DAGs.
    """

    def __init__(self, post: Result, draws: int | None = None, over: str = "auto") -> None:
        variables = len(post.labels)
        self.dataset, self._post = post.dataset, post
        self._scorers = predictive_scorers(post)
        self._draws = (
            max(256, 4096 // variables) if draws is None else whole("draws", draws, least=1)
        )
        if over not in ("auto", "orders", "dags"):
            raise InputError(f"`over` is {over!r}. Use one of: auto, orders, dags.")
        obstacle = _obstacle_to_closed_form(post)
        if over == "orders" and obstacle:
            raise InputError(f"There is no closed form {obstacle}. Use `over='dags'`.")
        has_few_rows = post.dataset.rows < ROWS_A_VARIABLE * variables
        widest = WIDEST_CLOSED_FORM if has_few_rows else NARROW
        affordable = variables <= widest and post.account.score != "mixed"
        self.over = over if over != "auto" else "orders" if affordable and not obstacle else "dags"

    def predict(
        self, rows: Any, target: Any, *, interval: float = 0.95, **form: Any
    ) -> pd.DataFrame:
        """As any predictor's, and rows past the end of a table with lags are forecast in turn."""
        table = super().predict(rows, target, interval=interval, **form)
        return with_forecasts(self._post, table, rows, target, interval, form)

    @cached_property
    def mixture(self) -> Mixture:
        return self._drawn(is_within=False)

    @cached_property
    def _within(self) -> Mixture | None:
        return None if self.dataset.subjects is None else self._drawn(is_within=True)

    def _drawn(self, is_within: bool) -> Mixture:
        dags, fit_of = paired_draws(self._post, len(self._scorers))
        fits = [cache(partial(fit_family, scorer, is_within)) for scorer in self._scorers]
        described = np.column_stack([fit_of.astype(dags.dtype), dags.reshape(len(dags), -1)])
        chosen, weights = thinned(described, self._post.dag_weights, self._draws)
        covariates = [()] * len(self.dataset.covariates)
        networks = [
            [fits[fit_of[d]](*family) for family in enumerate(unpack_parents(dags[d]) + covariates)]
            for d in chosen
        ]
        return Mixture.of(self.dataset, networks, weights, is_within)

    @cached_property
    def _closed_form(self) -> OrderMixture:
        post, scorer = self._post, self._scorers[0]
        variables, weights = len(post.labels), None
        if variables <= EVERY_ORDER:
            orders, negligible = np.array(list(permutations(range(variables)))), 0.0
        else:
            orders = orders_of(post.estimates.draws)
            chosen, weights = thinned(orders, post.dag_weights, self._draws)
            orders, negligible = orders[chosen], _negligible_share(scorer)
        table = build_table(post.model, prune=min(negligible, post.options.model.prune))
        if table.coarse and weights is None:
            weights = order_probabilities(table.coarse, orders)
            orders, weights = orders[weights > 0], weights[weights > 0]
        return OrderMixture(table, orders, weights, scorer.fit, negligible)

    def _log_joint(self, rows: Rows, targets: Sequence[int]) -> Floats:
        """Given the covariates, whose own distribution serves only to fill their gaps."""
        closed = rows.gaps.sum(axis=0) == len(targets)
        closed &= self.over == "orders" and len(targets) < 2
        closed &= len(rows.levels) == len(self.dataset.all_columns)
        logs = np.empty((math.prod(rows.levels[target] for target in targets), len(rows)))
        if closed.any():
            logs[:, closed] = self._closed_form.log_joint(rows[closed], next(iter(targets), None))
        if not closed.all():
            rest = rows[~closed]
            logs[:, ~closed] = super()._log_joint(rest, targets) - self._log_covariates(rest)
        return logs

    def _log_covariates(self, rows: Rows) -> Floats:
        variables = len(self.dataset.columns)
        gaps = rows.gaps | (np.arange(len(rows.gaps)) < variables)[:, None]
        if gaps[: len(self.dataset.all_columns)].all():
            return np.zeros(1)
        sides = rows.sides * (np.arange(len(gaps)) >= variables)[:, None]
        return super()._log_joint(replace(rows, gaps=gaps, sides=sides), ())


def thinned(draws: Ints, weights: Floats, most: int) -> tuple[Ints, Floats]:
    """At most `most` distinct rows of `draws`, and weights that give any average without bias."""
    first, weights = heaviest_rows(draws, weights / weights.sum())
    chosen, chances = subsample(weights, most)
    return first[chosen], weights[chosen] / chances


def _obstacle_to_closed_form(post: Result) -> str | None:
    if post.options.sampling.weighting != "order":
        return "under DAG weighting"
    if post.account.score_has_changed:
        return "for a score that has changed since the run"
    if post.hidden_draws is not None:
        return "with hidden causes"
    if post.completions:
        return "for a table with missing cells"
    if not post.account.rebuildable:
        return "for a score of your own"
    if post.estimates.draws.orders is None and len(post.labels) > EVERY_ORDER:
        return "without drawn orders"
    return None


def _negligible_share(scorer: Scorer) -> float:
    """A level never seen has probability near ess / rows, and a light set may give it far more."""
    weakest = STRENGTHS[0] if scorer.options.ess == "auto" else float(scorer.options.ess)
    return 1e-4 * min(weakest, 1) / max(scorer.design.dataset.row_weights().sum(), 1)

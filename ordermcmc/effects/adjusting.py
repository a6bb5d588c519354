"""Effects by adjustment: a drawn network says what came first, and a regression does the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents
from ordermcmc.core.deadline import check
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.data.values import column_number
from ordermcmc.effects.networks import Networks
from ordermcmc.effects.outcome_models import with_intercept
from ordermcmc.effects.population import Population
from ordermcmc.effects.precedence import Precedence
from ordermcmc.effects.questions import Outcome, Question
from ordermcmc.effects.regressors import Adjustment, TableTerms
from ordermcmc.effects.standardised import OutcomeRegression, Standardised

MOST_FAINT_TERMS, ROWS_PER_TERM, EVENTS_PER_TERM = 40, 5, 8
REGRESSIONS_KEPT = 128
LARGEST_SHIFT = 0.8
"""In standard errors, how far untimed covariates may move an estimate. They may be faint results
of the source after all, as in the `mediated` trials of `benchmarks/effects/trials.py`."""

CHANCE = 0.01
"""An imbalance, or a pattern in the gaps, counts as chance down to this p-value."""


class AdjustmentPlan(NamedTuple):
    """The estimate is `adjusted` for these, and its error only for what is `known` to be first."""

    table: int
    adjusted: Adjustment
    known: Adjustment


class Adjuster:
    def __init__(
        self,
        networks: Networks,
        precedence: Precedence,
        populations: Sequence[Population],
        given: Mapping[Any, Any],
    ) -> None:
        self.dataset, self.precedence, self.populations = networks.dataset, precedence, populations
        self.tables = [TableTerms(own.design, self.dataset.columns) for own in networks.scorers]
        self.subgroup = {column_number(self.dataset, name) for name in given}
        self._regression = lru_cache(REGRESSIONS_KEPT)(self._regress)
        self.weights, self._squares = lru_cache(64)(self._weights), cache(self._squares_with)

    def can_answer(self, question: Question) -> bool:
        """Experiments, lags, detection limits and effects within clusters need the networks."""
        (changes, shown, *_), outcome = question
        dataset, target = self.dataset, self.dataset.columns[outcome.variable]
        if len(changes) != 1 or shown or question.experiment.held:
            return False
        if outcome.measure or target.spells is not None:
            return True
        has_limit = target.censored is not None and not target.is_survival
        has_limit |= dataset.columns[changes[0].variable].censored is not None
        is_plain = dataset.intervened is None and dataset.subjects is None and not dataset.lags
        is_seen = self.seen(changes[0].variable, outcome.variable).any()
        return bool(is_plain and is_seen and not has_limit)

    def plan(
        self, source: int, target: int, dag: Parents, positions: Ints, table: int
    ) -> AdjustmentPlan | None:
        """None if the network rules the effect out."""
        is_ancestor = dag_features(dag[None], "path")[0]
        ends = is_ancestor[source, target], is_ancestor[target, source]
        if not self.precedence.may_act(source, target, positions, *ends):
            return None
        known = self.precedence.before(source, target, is_ancestor, positions)
        untimed = self.precedence.untimed(source, target, is_ancestor)
        if untimed.any():
            widths = self.tables[0].widths
            untimed &= chdtrc((widths * widths[source]).clip(1), self._squares(source)) > CHANCE
        sets = (
            self._adjustment(source, target, dag, is_ancestor, own)
            for own in (known | untimed, known)
        )
        return AdjustmentPlan(table, *sets)

    def estimates(
        self, question: Question, counts: Mapping[AdjustmentPlan, int]
    ) -> dict[AdjustmentPlan, Standardised]:
        """Plans that differ only in untimed covariates share their mean.

        The error without those covariates already holds all that they can move the estimate.
        """
        ends = question.sources[0], question.outcome.variable
        found: dict[AdjustmentPlan, Standardised] = {}
        groups: dict[tuple[int, Adjustment], list[AdjustmentPlan]] = defaultdict(list)
        for plan in counts:
            uses_fills = self.weights(*ends, plan.adjusted)[self._gaps(*ends)].any()
            groups[plan.table * bool(uses_fills), plan.known].append(plan)
        for (_, known), plans in groups.items():
            each = [self.standardised(question, own.table, own.adjusted) for own in plans]
            if all(own.adjusted == known for own in plans):
                found |= dict(zip(plans, each, strict=True))
                continue
            means = np.average([own.means for own in each], 0, [counts[own] for own in plans])
            shared = self.standardised(question, plans[0].table, known)
            found |= dict.fromkeys(plans, shared.moved_towards(means, LARGEST_SHIFT))
        return found

    def standardised(self, question: Question, table: int, adjustment: Adjustment) -> Standardised:
        [change], outcome = question.experiment.changes, question.outcome
        fitted = outcome
        if self.dataset.columns[outcome.variable].is_survival and outcome.measure != "hazard":
            fitted = outcome._replace(level=None)  # One fit serves every time.
        regression = self._regression(table, change.variable, fitted, adjustment)
        return regression.standardised(change, outcome)

    def unadjusted(self, question: Question, table: int) -> Standardised:
        """In the population's own rows, from the source alone."""
        [change], outcome = question.experiment.changes, question.outcome
        population = self.populations[table]
        weights = self.seen(change.variable, outcome.variable)
        if change.variable not in self.subgroup:
            weights = weights * np.isin(np.arange(len(weights)), population.rows)
        asked = change.variable, outcome, Adjustment(()), weights, population
        return OutcomeRegression(self.tables[table], *asked).standardised(change, outcome)

    def forget(self) -> None:
        """Regressions hold their rows, and serve only the questions about one pair."""
        self._regression.cache_clear()

    def work(self, question: Question, plan: AdjustmentPlan) -> float:
        """About the milliseconds that its regressions take."""
        terms = 10 + 8 * len(plan.adjusted.clear) + 3 * len(plan.adjusted.faint)
        is_survival = self.dataset.columns[question.outcome.variable].is_survival
        return 1 + terms / 30 + self.dataset.rows * (terms + 200 * is_survival) / 20_000

    def _regress(
        self, table: int, source: int, outcome: Outcome, adjustment: Adjustment
    ) -> OutcomeRegression:
        check()
        rows = self.weights(source, outcome.variable, adjustment), self.populations[table]
        return OutcomeRegression(self.tables[table], source, outcome, adjustment, *rows)

    def _adjustment(
        self, source: int, target: int, dag: Parents, is_ancestor: Bools, is_before: Bools
    ) -> Adjustment:
        """The parents of the source and of what follows it, then the rest as far as rows allow.

        The rest are ranked by their ties to either end, as in double selection.
        """
        table, nodes = self.tables[0], len(dag)
        on_way = is_ancestor[:, target] & ~is_before
        on_way[[source, target]] = True
        parents = set(dag[on_way].ravel().tolist()) - {NO_PARENT}
        ties = np.maximum(
            *(
                self._squares(end) / (table.widths * table.widths[end]).clip(1)
                for end in (source, target)
            )
        )
        ranked = [own for own in np.argsort(-ties, kind="stable").tolist() if is_before[own]]
        always = {*table.design.regressors(target, ()), *table.design.regressors(source, ())}
        modifiers = {own for own in self.subgroup if own >= nodes or is_before[own]}
        clear = [*sorted(modifiers), *(own for own in ranked if own in parents), *sorted(always)]
        clear = list(dict.fromkeys(clear))
        faint = [own for own in ranked if own not in clear]
        room = self._room(source, target) - sum(table.margin(own).main for own in clear)
        fits = table.widths[faint].cumsum() <= min(room, MOST_FAINT_TERMS)
        return Adjustment(tuple(clear), tuple(faint[: int(fits.sum())]))

    def _room(self, source: int, target: int) -> float:
        """How many terms the rows can bear or, if the target is an event, its rarer side."""
        column, weights = self.tables[0].design.columns[target], self.seen(source, target)
        events = np.inf
        if column.is_survival:
            events = float(weights @ (column.sides <= 0))
        elif not column.is_continuous:
            events = weights.sum() - np.bincount(column.values, weights).max()
        return float(min(weights.sum() / ROWS_PER_TERM, events / EVENTS_PER_TERM))

    def _squares_with(self, variable: int) -> Floats:
        return self.tables[0].squares(self.tables[0].main(variable))

    def seen(self, source: int, target: int) -> Floats:
        """The weights of the rows in which both ends were seen, and the target was not set."""
        return self.dataset.row_weights(target) * ~self._gaps(source, target)

    def _gaps(self, source: int, target: int) -> Bools:
        return self.dataset.columns[source].gaps | self.dataset.columns[target].gaps

    def _weights(self, source: int, target: int, adjustment: Adjustment) -> Floats:
        """Imputed cells know only the clear links, so they would dilute a faint effect.

        Rows with a gap at either end are thus left out. That is sound unless the gaps follow some
        column beyond the regressors.
        """
        table, is_gap = self.tables[0], self._gaps(source, target)
        if is_gap.any():
            given = [table.main(own) for own in (source, *adjustment.clear, *adjustment.faint)]
            x, root = with_intercept(np.vstack(given)), np.sqrt(table.weights)
            left: Floats = is_gap - np.linalg.lstsq((x * root).T, is_gap * root)[0] @ x
            sd = np.sqrt(np.average(left**2, weights=table.weights)) + 1e-9
            squares = table.squares(left[None] / sd)
            if chdtrc(table.widths.clip(1), squares).min() < CHANCE / len(squares):
                return self.dataset.row_weights(target)
        return self.seen(source, target)

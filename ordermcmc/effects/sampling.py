"""Joint draws of a DAG, its parameters, the missing cells and the population, within a budget."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Ints, Parents
from ordermcmc.core.deadline import check
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column
from ordermcmc.data.values import column_number
from ordermcmc.effects.adjusting import Adjuster, AdjustmentPlan
from ordermcmc.effects.g_formula import Arms, DrawnFamily, Experiments, outcome_of_values
from ordermcmc.effects.networks import Family, drawn_dags, networks_of, quick_networks_of
from ordermcmc.effects.population import Population
from ordermcmc.effects.precedence import Precedence, random_positions
from ordermcmc.effects.questions import Outcome, Question
from ordermcmc.inference.counting import BATCHES
from ordermcmc.models.flexible.scorer import FlexibleScorer
from ordermcmc.models.gaussian.terms import Number
from ordermcmc.models.registry import has_ess
from ordermcmc.networks.predictor import tails_of
from ordermcmc.options.fields import whole
from ordermcmc.result import Result

FEWEST_DAGS = 32
LEAST_PRIOR_SHARE = 0.02
"""A subgroup is refused if the source reaches it in all but this share of the networks."""


class Effort(NamedTuple):
    """The range of the draws, the most rows in each, and the work on fits and on rows alike.

    Work is counted, not timed, so that a seed gives one result. A unit is about a millisecond.
    """

    fewest: int
    most: int
    rows: int
    work: float
    fewest_dags: int = FEWEST_DAGS


ONE_EFFECT = Effort(200, 1000, 4096, 300)
ONE_READING = Effort(64, 64, 1024, 30, fewest_dags=12)
MANY_EFFECTS: Effort = Effort(100, 250, 1024, 1200, fewest_dags=16)


def has_default_score(post: Result) -> bool:
    """Whether the user left the model to us, and so asked for no textbook's posterior."""
    options = post.options.model
    is_chosen = (options.score, options.ess, post.account.score) == ("auto", "auto", "bdeu")
    return is_chosen or post.account.score == "mixed"


class Drawn(NamedTuple):
    """`arms` are by [draw, question]. Each draw is of the DAG at its place in those offered.

    The draws of one of the `batches` may be correlated.
    """

    places: Ints
    batches: Ints
    arms: Arms


class _Plan(NamedTuple):
    """The `steps` by the place of each DAG that is used, and the work that they take."""

    experiments: Experiments
    steps: dict[int, list[DrawnFamily]]
    fits: float
    per_draw: float
    per_row: float


@dataclass(eq=False)
class EffectSampler:
    """The options that all questions about effects share."""

    post: Result
    given: Mapping[Any, Any] | None = None
    interval: float = 0.95
    draws: int | None = None
    seed: int | None = None
    weak_parents: bool | None = None

    def __post_init__(self) -> None:
        self.post = self.post.whole
        if not isinstance(self.given or {}, Mapping):
            raise InputError("Give the subgroup as a dictionary, as in {'sex': 'f'}.")
        if self.draws is not None:
            whole("draws", self.draws, least=2)
        self.tails, self.rng = tails_of(self.interval), np.random.default_rng(self.seed or 0)
        named = self.post.options.model
        needs_all_rows = self.draws or self.given or named.treatment or named.root
        is_quick = has_default_score(self.post) and not needs_all_rows
        self.dags = drawn_dags(self.post)
        self.networks = (quick_networks_of if is_quick else networks_of)(self.post)
        designs = [scorer.design for scorer in self.networks.scorers]
        self.populations = [Population.of(design, self.given or {}) for design in designs]
        self.is_continuous = (
            has_default_score(self.post) if self.weak_parents is None else self.weak_parents
        )
        has_weak = self.is_continuous and not has_ess(self.post.account.score)
        self.weak = self.networks.weak_parents if has_weak else None
        self.further_edges: list[tuple[int, int]] = []
        self._errors: dict[bytes, float] = {}
        self.sd_of = cache(self._sd_of)

    @cached_property
    def precedence(self) -> Precedence:
        return Precedence(self.post)

    @cached_property
    def adjuster(self) -> Adjuster:
        return Adjuster(self.networks, self.precedence, self.populations, self.given or {})

    def is_open(self, question: Question) -> bool:
        """Whether its prior is continuous. The networks have no hazards to put a spike on."""
        is_total = bool(question.experiment.changes)
        return is_total and (self.is_continuous or bool(question.outcome.measure))

    def adjusts(self, question: Question) -> bool:
        return self.is_open(question) and self.adjuster.can_answer(question)

    def may_act(self, question: Question) -> Bools:
        """By draw, whether the effect may differ from none."""
        within = self.precedence.allows if self.is_open(question) else self.dags.has_path
        return within(question.sources, question.outcome.variable)

    def _sd_of(self, outcome: Outcome) -> float:
        """The outcome's standard deviation in the table."""
        dataset = self.networks.scorers[0].design.dataset
        column, weights = dataset.columns[outcome.variable], dataset.row_weights()
        values = outcome_of_values(column, outcome.level, column.values)
        return Number.standardised(0, Column(column.name, "continuous", values), weights).scale

    def admissible(self, sources: Sequence[int]) -> Bools:
        """The draws in which the subgroup is no result of the sources. Only there is it one."""
        dataset, admitted = self.post.dataset, np.ones(len(self.dags.weights), bool)
        for name in self.given or ():
            variable = column_number(dataset, name)
            if variable < len(dataset.columns) and variable not in sources:
                admitted &= ~self.dags.has_path(sources, variable)
                if self.dags.weights @ admitted < LEAST_PRIOR_SHARE:
                    raise InputError(
                        f"{name!r} is a result of the source in nearly every network, so it marks "
                        "no subgroup. Leave it out, or set it too, as a second source."
                    )
        return admitted

    def error_of(self, holds: Bools, among: Bools) -> float:
        """The Monte Carlo error of the share of those draws in which it holds."""
        if (key := np.packbits([holds, among]).tobytes()) not in self._errors:
            weights = self.dags.weights * among
            residuals = (holds - np.average(holds, weights=weights)) * among
            self._errors[key] = self.post.mean_of(residuals).mcse / weights.sum()
        return self._errors[key]

    def from_posterior(self, questions: Sequence[Question], among: Bools, effort: Effort) -> Drawn:
        """Its `places` are among the run's draws."""
        chosen = self.dags.systematic_sample(among, self.draws or effort.most, self.rng)
        tables, dags = self.networks.table_of[chosen], self.dags.dags[chosen]
        positions = self.precedence.positions[chosen] if self.is_open(questions[0]) else None
        slots, batches, arms = self.from_dags(questions, dags, tables, effort, positions)
        if all(map(self.adjusts, questions)):
            batches = chosen[slots]
        elif (draws := self.post.estimates.draws).weights is None:
            batches = chosen[slots]
            batches = batches if draws.independent else batches * BATCHES // len(among)
        return Drawn(chosen[slots], batches, arms)

    def from_dags(
        self,
        questions: Sequence[Question],
        dags: Parents,
        tables: Ints,
        effort: Effort,
        positions: Ints | None = None,
    ) -> Drawn:
        """Where fits are costly, a random few of the DAGs serve for several draws each.

        Questions that are answered by adjustment have one source and one target among them.
        """
        if positions is None and self.is_open(questions[0]):
            positions = random_positions(dags, self.rng)
        if positions is not None and all(map(self.adjusts, questions)):
            return self._adjusted(questions, dags, tables, effort, positions)
        plan = self._plan(questions, dags, tables, effort, positions)
        experiments, plans, _, per_draw, per_row = plan
        affordable = max(effort.work / effort.fewest / per_row, effort.rows // 32)
        wanted = np.clip(2 * self.populations[0].size, effort.rows // 4, effort.rows)
        rows = int(min(wanted, affordable))
        count = effort.work / (per_draw + rows * per_row)
        count = self.draws or int(np.clip(count, effort.fewest, effort.most))
        places = np.sort(np.resize(list(plans), count))
        parts = (self._run(experiments, plans[place], int(tables[place]), rows) for place in places)
        return Drawn(places, places, Arms.stacked(parts))

    def _adjusted(
        self,
        questions: Sequence[Question],
        dags: Parents,
        tables: Ints,
        effort: Effort,
        positions: Ints,
    ) -> Drawn:
        [source], target = questions[0].sources, questions[0].outcome.variable
        alike: dict[AdjustmentPlan | None, list[int]] = {}
        work, used = 0.0, 0
        for place in _golden_order(len(dags)).tolist():
            if work > effort.work and used >= effort.fewest_dags // 4 and not self.draws:
                break
            plan = self.adjuster.plan(source, target, dags[place], positions[place], tables[place])
            work += 0.5
            if plan and plan not in alike:
                work += self.adjuster.work(questions[0], plan) * (1 + len(questions) / 20)
            alike.setdefault(plan, []).append(place)
            used += 1
        repeats = 1 if self.draws else -(-4 * effort.most // used)
        counts = {plan: repeats * len(own) for plan, own in alike.items() if plan}
        places = np.concatenate([np.tile(own, repeats) for own in alike.values()])
        arms = np.full((len(places), len(questions), 2), np.nan)
        plan_of = np.repeat(range(len(alike)), [repeats * len(own) for own in alike.values()])
        for column, question in zip(arms.swapaxes(0, 1), questions, strict=True):
            found = self.adjuster.estimates(question, counts)
            for number, plan in enumerate(alike):
                if plan:
                    drawn = found[plan].draws(counts[plan], question.outcome, self.rng)
                    column[plan_of == number] = drawn
        self.adjuster.forget()
        return Drawn(places, places, Arms(arms, np.zeros((*arms.shape, 2))))

    def expected_work(self, questions: Sequence[Question], effort: Effort) -> float:
        """It passes twice the effort's own where the fewest DAGs, draws and rows need more."""
        chosen = self.dags.systematic_sample(self.dags.weights > 0, effort.most, self.rng)
        dags, tables = self.dags.dags[chosen], self.networks.table_of[chosen]
        positions, work = self.precedence.positions[chosen], 0.0
        for own in filter(self.adjusts, questions):
            ends, few = (own.sources[0], own.outcome.variable), effort.fewest_dags // 4
            places = self.dags.systematic_sample(self.may_act(own), few, self.rng)
            work += sum(
                self.adjuster.work(own, plan)
                for plan in {
                    self.adjuster.plan(*ends, self.dags.dags[at], self.precedence.positions[at], 0)
                    for at in places
                }
                if plan
            )
        if rest := [own for own in questions if not self.adjusts(own)]:
            plan = self._plan(rest, dags, tables, effort, positions)
            least = effort.fewest * (plan.per_draw + effort.rows // 32 * plan.per_row)
            work += plan.fits + max(effort.work, least)
        return float(work)

    def _plan(
        self,
        questions: Sequence[Question],
        dags: Parents,
        tables: Ints,
        effort: Effort,
        positions: Ints | None,
    ) -> _Plan:
        """With the `positions` in their orders, the DAGs gain the edges that are asked about."""
        pairs = list(dict.fromkeys(pair for own in questions for pair in own.edges))
        lags: dict[int, tuple[int, ...]] = defaultdict(tuple)
        for source, target in pairs if positions is not None else ():
            lags[target] += self.precedence.lags([source], target)
        pairs += self.further_edges
        design = self.networks.scorers[0].design
        experiments = Experiments(questions, design.columns, design.nodes)
        plans: dict[int, list[DrawnFamily]] = {}
        fitted: set[Family] = set()
        known, work = {}, 0.0
        for place in self.rng.permutation(len(dags)).tolist():
            if work > effort.work and len(plans) >= effort.fewest_dags and not self.draws:
                break
            dag = dags[place]
            if positions is not None:
                dag, work = self.precedence.opened(dag, positions[place], pairs), work + 0.3
            if (key := (dag.tobytes(), tables[place])) not in known:
                known[key] = steps = experiments.steps(dag, int(tables[place]), self.weak, lags)
                new = {step.family for step in steps} - fitted
                work += len(steps) / 5 + sum(map(self._fit_work, new))
                fitted |= new
            plans[place] = known[key]
        return _Plan(experiments, plans, work, *np.mean([*map(self._work, plans.values())], axis=0))

    def _fit_work(self, family: Family) -> float:
        """A regression's categories have a term for each contrast."""
        _, child, parents = family
        if isinstance(scorer := self.networks.scorers[0], FlexibleScorer):
            return scorer.fit_work(child, parents)
        members = child, *scorer.design.regressors(child, parents)
        own, *others = (max(len(scorer.design.columns[v].levels) - 1, 1) for v in members)
        terms = (
            1 + len(parents) if has_ess(self.post.account.score) else own**0.5 * (1 + sum(others))
        )
        return terms * (0.5 + self.networks.dataset.rows / 1000)

    def _run(
        self, experiments: Experiments, steps: list[DrawnFamily], table: int, rows: int
    ) -> Arms:
        check()
        population, rng, fit = self.populations[table], self.rng, self.networks.fit
        chosen = population.sample(rows, rng)
        return experiments.run(
            steps, lambda own: fit(own).draw(rng), population.values, chosen, rng
        )

    def _work(self, steps: Sequence[DrawnFamily]) -> tuple[float, float]:
        """For each draw, and for each of its rows. A table is cheaper than a regression."""
        terms = sum(
            len(step.experiments) + len(step.family.parents) * (1 + len(step.experiments)) / 2
            for step in steps
        )
        is_table = has_ess(self.post.account.score)
        return 0.15 + 0.2 * len(steps), 1e-4 + terms * (5e-5 if is_table else 2e-4)


def _golden_order(count: int) -> Ints:
    """Places in an order whose every beginning is spread evenly over them all."""
    return np.argsort((np.arange(count) + 0.5) * (np.sqrt(5) - 1) / 2 % 1)

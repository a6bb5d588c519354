"""Before the chains start: plausible completions, and the parent sets that matter under them.

Values drawn at random weaken every link, so the first tables allow only small parent sets and
serve to impute better. Full tables follow, each on a completion that those before it led to.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.deadline import OutOfTimeError, cut_off
from ordermcmc.core.progress import Progress
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import Workers
from ordermcmc.families import FamilyTable, build_table
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.missing.chances import Listing, list_sets
from ordermcmc.inference.mcmc.missing.counts import CountImputer
from ordermcmc.inference.mcmc.missing.engines import OrderEngine
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.gaussian import GaussianImputer
from ordermcmc.inference.mcmc.missing.imputer import Imputer
from ordermcmc.inference.mcmc.missing.metropolis import MetropolisImputer
from ordermcmc.inference.mcmc.missing.sampler import GapChain, GapSampler
from ordermcmc.inference.mcmc.missing.shortlist import Shortlist
from ordermcmc.inference.mcmc.order.settings import PILOT_STEPS
from ordermcmc.inference.method import SCORING_SHARE
from ordermcmc.models.dirichlet.scorer import CategoricalScorer
from ordermcmc.models.gaussian.scorer import GaussianScorer
from ordermcmc.options import SamplingOptions

PILOT_STREAM = 1 << 20
WIDEST_FOR_PAIRS = 120
MOST_PILOTS = 4
MANY_SETS, MUCH_SCORING = 60_000, 1e8
FEW_ROWS = 0.02
CHAINS, ITERATIONS = 2, 10
PRUNING_MARGIN = 0.01
SMALL_DRIFT = 2.0


class Pilots(NamedTuple):
    """`table` is that of the last pilot with the largest bound."""

    imputer: Imputer
    shortlist: Shortlist
    table: FamilyTable
    starts: list[Floats]


def run_pilots(
    model: Model, gaps: Gaps, seed: int, keep_subsets: bool, workers: Workers, progress: Progress
) -> Pilots:
    imputer, rng = new_imputer(model, gaps), np.random.default_rng([seed, PILOT_STREAM])
    starts = [gaps.first_imputed(rng) for _ in range(CHAINS)]

    def listed(imputed: Floats, bound: int | str, prune: float) -> tuple[Model, Listing]:
        completed = _completed(imputer, imputed, bound)
        table = build_table(
            completed,
            prune=prune,
            keep_subsets=keep_subsets,
            workers=workers,
            progress=progress,
            time_share=SCORING_SHARE,
        )
        return completed, list_sets(table, workers)

    def improved(shortlist: Shortlist) -> list[Floats]:
        progress.stage("Filling the missing cells")
        with cut_off(SCORING_SHARE):
            return _anneal(imputer, shortlist, starts, int(rng.integers(2**32)), workers)

    bound, prune = model.options.max_parents, model.options.prune
    small = max(1 + (gaps.variables <= WIDEST_FOR_PAIRS), int(model.required.sum(axis=0).max()))
    completed, first = listed(
        starts[0], small if bound == "auto" else min(small, int(bound)), prune
    )
    shortlist = Shortlist([first], completed, gaps.has_gaps)
    listings: list[Listing] = []
    try:
        starts = improved(shortlist)
        for pilot in range(MOST_PILOTS):
            completed, listing = listed(starts[pilot % CHAINS], bound, PRUNING_MARGIN * prune)
            had_all = pilot > 0 and shortlist.has_sure_sets_of(listing)
            listings.append(listing)
            shortlist = Shortlist(listings, completed, gaps.has_gaps)
            starts = improved(shortlist)
            is_last = pilot + 1 >= _affordable_pilots(listing.table, completed, gaps)
            if had_all or is_last or _drift(imputer, shortlist, starts, rng) < SMALL_DRIFT:
                break
        is_cut_short = False
    except OutOfTimeError:
        is_cut_short = True
    tables = [table for table, _ in reversed(listings or [first])]
    widest = max(tables, key=lambda table: table.max_parents)
    return Pilots(imputer, shortlist, widest.cut_short() if is_cut_short else widest, starts)


def new_imputer(model: Model, gaps: Gaps) -> Imputer:
    scorer = model.bound
    if isinstance(scorer, CategoricalScorer):
        return CountImputer(model, gaps, scorer)
    if isinstance(scorer, GaussianScorer) and scorer.name == "bge" and not scorer.groupings:
        return GaussianImputer(model, gaps, scorer.coding)
    return MetropolisImputer(model, gaps)


def _affordable_pilots(table: FamilyTable, completed: Model, gaps: Gaps) -> int:
    scoring = table.account["sets_scored"] * completed.scorer.cost
    if len(table.log_weight) <= MANY_SETS and scoring <= MUCH_SCORING:
        return MOST_PILOTS
    return 1 + (len(np.unique(gaps.rows)) > FEW_ROWS * gaps.dataset.rows)


def _completed(imputer: Imputer, imputed: Floats, bound: int | str) -> Model:
    model = imputer.model.with_data(imputer.gaps.completed(imputed))
    return replace(model, options=replace(model.options, max_parents=bound))


def _drift(
    imputer: Imputer, shortlist: Shortlist, starts: list[Floats], rng: np.random.Generator
) -> float:
    """In nats, how far new values move a set against its child's others: all but 1% move less."""
    rows, _ = shortlist.pick(shortlist.sure[:0], shortlist.full, rng)
    child, drifts = shortlist.child[rows], []
    for imputed in starts:
        change = (
            shortlist.log_weights(rows, imputer.scorer(imputed)) - shortlist.table.log_weight[rows]
        )
        change -= (np.bincount(child, change) / np.bincount(child))[child]
        drifts.append(np.quantile(np.abs(change), 0.99))
    return float(max(drifts))


def _anneal(
    imputer: Imputer, shortlist: Shortlist, starts: list[Floats], seed: int, workers: Workers
) -> list[Floats]:
    """The imputed values of short order chains that are annealed again in every iteration."""
    options = SamplingOptions(weighting="order")
    sampler = GapSampler(imputer, OrderEngine(shortlist, options), options, starts, is_rough=True)
    chains = [sampler.start(new_stream(seed, number)) for number in range(CHAINS)]
    for chain in chains:
        chain.state.due = PILOT_STEPS
    chains = [chain._replace(params=chain.params._replace(steps=PILOT_STEPS)) for chain in chains]
    sampler.compile(chains[0])
    for _ in range(ITERATIONS):
        chains = list(workers.map(_one_iteration, sampler, chains))
    return [chain.state.imputed for chain in chains]


def _one_iteration(sampler: GapSampler, chain: GapChain) -> GapChain:
    return sampler.advanced(chain, PILOT_STEPS)[0]

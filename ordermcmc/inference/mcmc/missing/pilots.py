"""Before the chains start: plausible completions, and the parent sets that matter under them.

Values drawn at random weaken every link, so the first tables allow only small parent sets and
serve to impute better. Full tables follow, each on a completion that those before it led to.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.progress import Progress
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import Workers
from ordermcmc.families import FamilyTable, build_table
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.chain import State
from ordermcmc.inference.mcmc.missing.cells import Cells
from ordermcmc.inference.mcmc.missing.chances import Listing, list_sets
from ordermcmc.inference.mcmc.missing.counts import CountCells
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.gaussian import GaussianCells
from ordermcmc.inference.mcmc.missing.metropolis import MetropolisCells
from ordermcmc.inference.mcmc.missing.sampler import GapSampler
from ordermcmc.inference.mcmc.missing.shortlist import Shortlist
from ordermcmc.models.dirichlet.scorer import CategoricalScorer
from ordermcmc.models.gaussian.scorer import GaussianScorer
from ordermcmc.options import SamplingOptions

PILOT_STREAM = 1 << 20
WIDEST_FOR_PAIRS = 120
MOST_PILOTS = 4
MANY_SETS, MUCH_SCORING = 60_000, 1e8
FEW_ROWS = 0.02
SCOUTS = 2
SCOUT_CYCLES, SCOUT_STEPS = 10, 4
PRUNING_MARGIN = 0.01
SMALL_DRIFT = 2.0


class Pilots(NamedTuple):
    """`table` is that of the last pilot with the largest bound."""

    cells: Cells
    shortlist: Shortlist
    table: FamilyTable
    starts: list[Floats]


def run_pilots(
    model: Model, gaps: Gaps, options: SamplingOptions, workers: Workers, progress: Progress
) -> Pilots:
    assert options.seed is not None
    cells, rng = new_cells(model, gaps), np.random.default_rng([options.seed, PILOT_STREAM])
    starts = [gaps.first_fills(rng) for _ in range(SCOUTS)]

    def scout(shortlist: Shortlist) -> list[Floats]:
        progress.stage("Filling the missing cells")
        return _scout(cells, shortlist, starts, int(rng.integers(2**32)), workers)

    bound = model.options.max_parents
    small = max(1 + (gaps.variables <= WIDEST_FOR_PAIRS), int(model.required.sum(axis=0).max()))
    completed = _completed(cells, starts[0], small if bound == "auto" else min(small, int(bound)))
    first = list_sets(build_table(completed, workers=workers), workers)
    starts = scout(Shortlist([first], completed, gaps.has_gaps))

    listings: list[Listing] = []
    shortlist = None
    for pilot in range(MOST_PILOTS):
        completed = _completed(cells, starts[pilot % SCOUTS], bound)
        table = build_table(
            completed,
            prune=PRUNING_MARGIN * model.options.prune,
            keep_subsets=options.method == "structure",
            workers=workers,
            progress=progress,
        )
        listings.append(list_sets(table, workers))
        had_all = shortlist is not None and shortlist.has_sure_sets_of(listings[-1])
        shortlist = Shortlist(listings, completed, gaps.has_gaps)
        starts = scout(shortlist)
        is_last = pilot + 1 >= _affordable_pilots(table, completed, gaps)
        if had_all or is_last or _drift(cells, shortlist, starts, rng) < SMALL_DRIFT:
            break
    assert shortlist is not None
    widest = max((table for table, _ in reversed(listings)), key=lambda table: table.max_parents)
    return Pilots(cells, shortlist, widest, starts)


def new_cells(model: Model, gaps: Gaps) -> Cells:
    scorer = model.bound
    if isinstance(scorer, CategoricalScorer):
        return CountCells(model, gaps, scorer)
    if isinstance(scorer, GaussianScorer) and scorer.name == "bge" and not scorer.groupings:
        return GaussianCells(model, gaps, scorer.coding)
    return MetropolisCells(model, gaps)


def _affordable_pilots(table: FamilyTable, completed: Model, gaps: Gaps) -> int:
    scoring = table.account["sets_scored"] * completed.scorer.cost
    if len(table.log_weight) <= MANY_SETS and scoring <= MUCH_SCORING:
        return MOST_PILOTS
    return 1 + (len(np.unique(gaps.rows)) > FEW_ROWS * gaps.dataset.rows)


def _completed(cells: Cells, fills: Floats, bound: int | str) -> Model:
    model = cells.model.with_data(cells.gaps.completed(fills))
    return replace(model, options=replace(model.options, max_parents=bound))


def _drift(
    cells: Cells, shortlist: Shortlist, starts: list[Floats], rng: np.random.Generator
) -> float:
    """In nats, how far new fills move a set against its child's others: all but 1% move less."""
    rows, _ = shortlist.pick(shortlist.sure[:0], shortlist.wide, rng)
    child, drifts = shortlist.child[rows], []
    for fills in starts:
        change = shortlist.log_weights(rows, cells.scorer(fills)) - shortlist.table.log_weight[rows]
        change -= (np.bincount(child, change) / np.bincount(child))[child]
        drifts.append(np.quantile(np.abs(change), 0.99))
    return float(max(drifts))


def _scout(
    cells: Cells, shortlist: Shortlist, starts: list[Floats], seed: int, workers: Workers
) -> list[Floats]:
    """The fills of short order chains that are annealed again in every cycle."""
    sampler = GapSampler(cells, shortlist, SamplingOptions(), starts, is_rough=True)
    states = [sampler.start(new_stream(seed, scout)) for scout in range(SCOUTS)]
    for state in states:
        state.update(cycle=np.array(SCOUT_STEPS), due=np.array(SCOUT_STEPS))
    sampler.compile(states[0])
    for _ in range(SCOUT_CYCLES):
        states = list(workers.map(_one_cycle, sampler, states))
    return [state["fills"] for state in states]


def _one_cycle(sampler: GapSampler, before: State) -> State:
    state = {name: array.copy() for name, array in before.items()}
    sampler.advance(state, sampler.new_block(SCOUT_STEPS, np.zeros(0, np.int64)))
    return state

"""What each mechanism of the order sampler gains: the sampler without it, against all of it.

A run's cost is its CPU seconds times an edge's largest squared standard error, when all errors
first fall within the tolerance or time runs out. A cell is the geometric mean, over seeds, of the
cost without the mechanism over the cost with it. A star marks each run that was called converged
and is off by over 0.05. Last come the microseconds of each kind of work, fitted to timed steps.
"""

import sys
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show, table_path
from ordermcmc.core.arrays import Floats
from ordermcmc.core.vectors import LANES
from ordermcmc.core.workers import SERIAL
from ordermcmc.data import read_dataset
from ordermcmc.families import FamilyTable, build_table
from ordermcmc.families.model import build_model
from ordermcmc.inference.exact.answers import exact_edges
from ordermcmc.inference.mcmc.order.adaptation.costs import MICROSECONDS, Costs, Work
from ordermcmc.inference.mcmc.order.sampler import OrderSampler
from ordermcmc.inference.mcmc.order.settings import SUBSAMPLE_PERIOD, Mechanisms
from ordermcmc.inference.mcmc.run import Run
from ordermcmc.inference.mcmc.tally import EDGE
from ordermcmc.options import ModelOptions, SamplingOptions

WRONG = 0.05
WIDEST_EXACT = 18


def scored(frame: pd.DataFrame, max_parents: int = 3, score: str = "bdeu") -> FamilyTable:
    options = ModelOptions(score=score, ess=1, max_parents=max_parents)
    return build_table(build_model(read_dataset(frame), options))


def simulated(columns: int, rows: int) -> pd.DataFrame:
    network = om.examples.random_network(columns, edges=round(1.6 * columns), seed=columns)
    return network.simulate(rows, seed=1).astype(str)


def near_deterministic() -> FamilyTable:
    """Each column is a function of two or three earlier ones, but for one row in 200."""
    rng, columns, rows = np.random.default_rng(1), 17, 3000
    codes = rng.integers(3, size=(columns, rows))
    for child in range(4, columns):
        parents = rng.choice(child, rng.integers(2, 4), replace=False)
        function = rng.integers(3, size=[3] * len(parents))[tuple(codes[parents])]
        codes[child] = np.where(rng.random(rows) < 0.005, codes[child], function)
    return scored(pd.DataFrame(np.array(list("abc"))[codes.T]).add_prefix("x"), 4)


def twin_modes() -> FamilyTable:
    """Every row also stands with its columns reversed, so every mode has a twin."""
    half = simulated(16, 30_000)
    return scored(pd.concat([half, half.iloc[:, ::-1].set_axis(half.columns, axis=1)]))


def hidden_mode(strength: float = 300.0, length: int = 10) -> FamilyTable:
    """Half the posterior lies in one order, which annealing seldom ends in.

    There each variable has the next two as parents. In the other mode, which fits any order that
    begins with the first variable, each has that as its parent.
    """

    def table(surplus: float) -> FamilyTable:
        sets: list[dict[tuple[int, ...], float]] = [{(): 0.0} for _ in range(length)]
        for child in range(length - 1):
            sets[child][tuple(range(child + 1, min(child + 3, length)))] = strength
            sets[child + 1][(0,)] = strength
        sets[0][1, 2] += surplus
        return FamilyTable.from_sets(sets)

    share = exact_edges(table(0.0), "order")[1, 0]
    return table(np.log((1 - share) / share))


def public(path: Path) -> FamilyTable:
    return build_table(build_model(read_dataset(path)))


TABLES: dict[str, Callable[[], FamilyTable]] = {
    "easy": lambda: scored(simulated(16, 1000)),
    "weak": lambda: scored(simulated(40, 60), 4),
    "wide": lambda: scored(simulated(120, 1000)),
    "near-deterministic": near_deterministic,
    "twin modes": twin_modes,
    "hidden mode": hidden_mode,
}


class Outcome(NamedTuple):
    cost: float
    is_wrong: bool
    converged: bool
    seconds: float


@cache
def case(name: str, weighting: str) -> tuple[FamilyTable, Floats | None]:
    table = TABLES[name]() if weighting == "order" else case(name, "order")[0]
    return table, exact_edges(table, weighting) if table.variables <= WIDEST_EXACT else None


def outcome(name: str, options: SamplingOptions, uses: Mechanisms) -> Outcome:
    """Of a run that stops when it has converged, or at `max_time` CPU seconds."""
    table, exact = case(name, str(options.weighting))
    began, cost = time.thread_time(), None
    run = Run(OrderSampler(table, options, uses), options)

    def cost_so_far() -> float:
        tally = run.reportable
        error = max(tally.as_matrices(tally.errors())[EDGE].max(), options.tolerance / 5)
        return (time.thread_time() - began) * error**2

    while not run.converged and time.thread_time() - began < options.max_time:
        run.absorb(run.compute(SERIAL))
        if (
            cost is None
            and run.largest_error is not None
            and run.largest_error <= options.tolerance
        ):
            cost = cost_so_far()
    is_wrong = run.converged and exact is not None and np.abs(run.edges() - exact).max() > WRONG
    seconds = time.thread_time() - began
    return Outcome(cost or cost_so_far(), is_wrong, run.converged, seconds)


def fitted_microseconds(names: list[str], weighting: str) -> dict[str, float]:
    """By least squares on the relative errors, over plain and restricted steps and jumps."""
    work = []
    for name, restricts in product(names, (False, True)):
        options = SamplingOptions(weighting=weighting, seed=0)
        uses = Mechanisms(restricted_sweeps=restricts)
        sampler = OrderSampler(case(name, "order")[0], options, uses)
        run = Run(sampler, options)
        while run.window < 2:
            run.absorb(run.compute(SERIAL))
        chain, adaptation = run.chains[0], sampler.adaptation
        plan = chain.params.plan
        costs = Costs(sampler.target, plan.active, options) if plan.full_period > 1 else None
        costs = costs or adaptation.full_costs
        full = adaptation.full_costs.sweep(plan.moves, period=1)
        blocks = np.split(plan.jumps.variables, plan.jumps.start[1:-1])
        full = np.multiply(full, (plan.full_period > 1) / plan.full_period)
        for times in (0, 8):
            sweep = costs.sweep(plan.moves, SUBSAMPLE_PERIOD)
            jumps = plan.jumps._replace(rate=times * plan.jumps.rate)
            own = chain.params._replace(plan=plan._replace(jumps=jumps))
            sweeps = int(max(2e4 / chain.params.cost, 32))
            job = partial(sampler.advanced, chain._replace(params=own), sweeps * LANES)
            planned = full + sweep + jumps.rate @ [*map(costs.jump, blocks)]
            work.append(planned * sweeps / cpu_seconds(job)[0] / 1e6)
    fit = nnls(np.array(work), np.ones(len(work)))[0]
    low, high = np.percentile(np.array(work) @ MICROSECONDS[weighting], [0, 100])
    return Work(*fit)._asdict() | {"planned / measured: from": low, "to": high}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3.0, help="the longest run")
    parser.add_argument("--tables", nargs="+", default=list(TABLES), help="or public ones")
    parser.add_argument("--without", nargs="*", default=Mechanisms._fields)
    parser.add_argument("--weightings", nargs="+", default=["order", "dag"])
    given = parser.parse_args()
    for name in {*given.tables} - {*TABLES}:
        TABLES[name] = partial(public, table_path(given.shared, name))

    def runs(name: str, weighting: str, uses: Mechanisms) -> pd.DataFrame:
        settings = {"weighting": weighting, "max_time": given.seconds}
        every = [SamplingOptions(seed=seed, **settings) for seed in range(given.seeds)]
        return pd.DataFrame([outcome(name, options, uses) for options in every])

    def stars(found: pd.DataFrame) -> str:
        return "*" * int(found.is_wrong.sum())

    for weighting in given.weightings:
        outcome(
            "hidden mode", SamplingOptions(weighting=weighting, seed=0, max_time=1), Mechanisms()
        )
        cells: dict[str, dict[str, str]] = {}
        for name in given.tables:
            whole, own = runs(name, weighting, Mechanisms()), cells.setdefault(name, {})
            for mechanism in given.without:
                less = runs(name, weighting, Mechanisms()._replace(**{mechanism: False}))
                own[mechanism] = f"{np.exp(np.log(less.cost / whole.cost).mean()):.3g}{stars(less)}"
            own["with all: seconds"] = f"{whole.seconds.mean():.2f}{stars(whole)}"
            own["converged"] = f"{whole.converged.sum()} of {len(whole)}"
            print(weighting, name, own, file=sys.stderr)
        show(
            pd.DataFrame(cells)
            .rename_axis(f"{weighting} weighting")
            .reset_index()
            .to_dict("records")
        )
    show([fitted_microseconds(given.tables, weighting) for weighting in given.weightings])


if __name__ == "__main__":
    main()

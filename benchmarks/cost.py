"""What a trustworthy edge posterior costs, by order-MCMC, structure-MCMC and Gibby.

Cost is CPU seconds times the mean, over seeds, of the squared largest edge error. It is averaged
over the part of the runs in which the error is near 0.01, or taken at their end if they never get
there. The seconds include scoring, warm-up and tempering. The model is BDeu with an equivalent
sample size of 1, the fair prior and at most 3 parents.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import gibby
from benchmarks.common import cpu_seconds, new_parser, show, table_path
from ordermcmc.api.trials import Trial, rehearse, run_trial
from ordermcmc.core.arrays import Floats
from ordermcmc.core.progress import SILENT
from ordermcmc.data import Dataset, read_dataset
from ordermcmc.examples import random_network
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model, build_model
from ordermcmc.inference.registry import estimate, method_of
from ordermcmc.options import ModelOptions, ReadOptions, SamplingOptions

TABLES = ("votes", "child-1000", "insurance-1000", "alarm-1000", "hailfinder-1000")
MAX_PARENTS = 3
COMPARABLE_ERRORS = 0.007, 0.014
WIDEST_EXACT = 20
REFERENCE_SEED, REFERENCE_TOLERANCE = 1000, 0.0015


class Outcome(NamedTuple):
    seconds: float
    error: float
    cost: float


def reference(model: Model, weighting: str) -> Floats:
    """The exact edges, or those of a long run with a seed of its own."""
    is_small = len(model.dataset.columns) <= WIDEST_EXACT
    options = SamplingOptions(
        method="exact" if is_small else "order",
        weighting=weighting,
        seed=REFERENCE_SEED,
        tolerance=REFERENCE_TOLERANCE,
    )
    estimates = estimate(method_of(options).table(model), options)
    if not estimates.converged:
        error = estimates.features["edge"].mcse.max()
        print(f"The reference under {weighting} weighting has a standard error of {error:.2g}.")
    return estimates.features["edge"].probability


def scored_afresh(model: Model, options: SamplingOptions) -> FamilyTable:
    """From a new model, since one that has been used keeps its scorer."""
    return method_of(options).table(build_model(model.dataset, model.options))


def our_trials(model: Model, method: str, weighting: str, seeds: int, budget: float) -> list[Trial]:
    trials = []
    for seed in range(seeds):
        options = SamplingOptions(method=method, weighting=weighting, seed=seed)
        if seed == 0:
            rehearse(method_of(options).table(model), options)
        scoring, table = cpu_seconds(partial(scored_afresh, model, options))
        trial = run_trial(table, options, budget, SILENT)
        trials.append(trial._replace(seconds=trial.seconds + scoring))
    return trials


def judge(trials: list[Trial], exact: Floats) -> Outcome:
    """Each run is charged the time at which the estimate used was made."""
    end = min(trial.seconds[-1] for trial in trials)
    outcomes = []
    for moment in np.geomspace(max(trial.seconds[0] for trial in trials), end, 40):
        nearest = [np.abs(trial.seconds - moment).argmin() for trial in trials]
        seconds = np.mean([trial.seconds[at] for trial, at in zip(trials, nearest, strict=True)])
        square = np.mean([np.abs(trial.edges_at(moment) - exact).max() ** 2 for trial in trials])
        outcomes.append(Outcome(seconds, np.sqrt(square), seconds * square))
    low, high = COMPARABLE_ERRORS
    comparable = [outcome for outcome in outcomes if low <= outcome.error <= high]
    if not comparable:
        comparable = [next((o for o in outcomes if o.error < low), outcomes[-1])]
    return Outcome(*np.exp(np.log(comparable).mean(axis=0)))


def contest(
    dataset: Dataset, seeds: int, budget: float, peer: Path | None
) -> Iterator[tuple[str, Outcome]]:
    model = build_model(dataset, ModelOptions(score="bdeu", ess=1, max_parents=MAX_PARENTS))
    exact = {weighting: reference(model, weighting) for weighting in ("order", "dag")}
    for name, method, weighting, share in (
        ("order-MCMC, order weighting", "order", "order", 0.25),
        ("order-MCMC, DAG weighting", "order", "dag", 0.4),
        ("structure-MCMC", "structure", "dag", 0.5),
    ):
        trials = our_trials(model, method, weighting, seeds, share * budget)
        yield name, judge(trials, exact[weighting])
    if peer:
        with gibby.open_gibby(peer, dataset, MAX_PARENTS) as program:
            for name in ("default", "tuned"):
                mix = program.tuned_mix(budget) if name == "tuned" else gibby.DEFAULT_MIX
                trials = [program.trial(mix, seed + 1, budget) for seed in range(seeds)]
                yield f"Gibby, {name} {'/'.join(map(str, mix[:3]))}", judge(trials, exact["dag"])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--generated", nargs="+", type=int, metavar="COLUMNS", help="not --tables")
    parser.add_argument("--rows", type=int, help="use only so many rows of each table")
    parser.add_argument("--gibby", type=Path, help="path of the Gibby program")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=10, help="of sampling, in each Gibby run")
    arguments = parser.parse_args()
    if arguments.generated:
        sources = {
            f"generated-{columns}": random_network(columns, seed=1).simulate(1000, seed=1)
            for columns in arguments.generated
        }
    else:
        as_text = partial(pd.read_csv, dtype=str, keep_default_na=False, nrows=arguments.rows)
        sources = {name: as_text(table_path(arguments.shared, name)) for name in arguments.tables}
    reading = ReadOptions(missing="category")
    datasets = {name: read_dataset(source, reading) for name, source in sources.items()}

    first = build_model(next(iter(datasets.values())), ModelOptions(ess=1, max_parents=1))
    options = SamplingOptions(seed=0)
    loading, _ = cpu_seconds(lambda: rehearse(method_of(options).table(first), options))
    print(f"Loading or compiling the kernels, not counted below: {loading:.1f} CPU s")
    for name, dataset in datasets.items():
        outcomes = dict(contest(dataset, arguments.seeds, arguments.seconds, arguments.gibby))
        peer = min((o.cost for who, o in outcomes.items() if "Gibby" in who), default=np.nan)
        show(
            [
                {"table": name, "sampler": who, **o._asdict(), "times cheaper": peer / o.cost}
                for who, o in outcomes.items()
            ]
        )


if __name__ == "__main__":
    main()

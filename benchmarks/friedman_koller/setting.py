"""What the experiments share: the model, the tables and the methods."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import table_path
from ordermcmc.core.arrays import Floats, Ints, Parents, pack_parents
from ordermcmc.core.workers import SERIAL
from ordermcmc.data import read_dataset
from ordermcmc.data.dataset import Dataset
from ordermcmc.families import build_table
from ordermcmc.families.model import build_model
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.order.sampler import OrderSampler
from ordermcmc.inference.mcmc.run import Run
from ordermcmc.inference.mcmc.structure.sampler import StructureSampler
from ordermcmc.options import ModelOptions, ReadOptions, SamplingOptions

MAX_PARENTS = 3
ESS = 1.0
MODEL = ModelOptions(score="bdeu", ess=ESS, prior="fair", max_parents=MAX_PARENTS)
ALARM_ROWS = (100, 500, 1000)
ALARM_FEATURES = {"markov": "Markov", "class_path": "path"}


class Setting(NamedTuple):
    shared: Path
    out: Path
    effort: float
    seed: int

    def repeats(self, usual: int) -> int:
        return max(2, round(usual * self.effort))


class Method(NamedTuple):
    """The colours are Okabe and Ito's."""

    name: str
    colour: str
    options: SamplingOptions


PLAIN = Method("structure, plain", "#E69F00", SamplingOptions(method="structure", tempering=False))
TEMPERED = Method("structure, tempered", "#D55E00", SamplingOptions(method="structure"))
SWAPS = Method("order, swaps only", "#56B4E9", SamplingOptions(moves="swap", tempering=False))
DEFAULT = Method("order, default", "#0072B2", SamplingOptions())
DAG_WEIGHTED = Method("order, DAG weighting", "#CC79A7", SamplingOptions(weighting="dag"))
CLIMBS = Method("hill-climbing set", "#666666", SamplingOptions(method="hillclimb"))
CHAINS = (PLAIN, TEMPERED, SWAPS, DEFAULT)


def score(dataset: Dataset, options: SamplingOptions) -> FamilyTable:
    return build_table(build_model(dataset, MODEL), keep_subsets=options.method != "order")


def new_run(table: FamilyTable, options: SamplingOptions) -> Run:
    if options.method == "order":
        return Run(OrderSampler(table, options), options)
    sampler = StructureSampler(table, options)
    sampler.mix = sampler.mix._replace(redrawing_reversals=0)  # The paper's moves alone.
    return Run(sampler, options)


def after_warm_up(table: FamilyTable, options: SamplingOptions, keep: Ints) -> list[Block]:
    """Each chain's sweeps up to the last one kept, with no stopping rule."""
    run = new_run(table, options)
    while run.warming_up:
        run.absorb(run.compute(SERIAL))
    return [run.sampler.advanced(chain, int(keep[-1]) + 1, keep)[1] for chain in run.chains]


def take_rows(dataset: Dataset, rows: Ints) -> Dataset:
    """Columns keep all their levels, even those that these rows lack."""
    return Dataset(tuple(replace(each, values=each.values[rows]) for each in dataset.columns))


@cache
def public_table(shared: Path, name: str, columns: int | None = None) -> Dataset:
    frame = pd.read_csv(table_path(shared, name), dtype=str, keep_default_na=False)
    return read_dataset(frame.iloc[:, :columns].astype("category"), ReadOptions())


def alarm_sample(setting: Setting, rows: int, repeat: int = 0) -> Dataset:
    """The samples of one size share no rows, until the table runs out."""
    whole = public_table(setting.shared, "alarm-20000")
    shuffled = np.random.default_rng([setting.seed, rows]).permutation(whole.rows)
    return take_rows(whole, shuffled.take(np.arange(rows) + repeat * rows, mode="wrap"))


def alarm_dag(shared: Path) -> Parents:
    names = public_table(shared, "alarm-20000").names
    edges = pd.read_csv(table_path(shared, "truth/alarm-20000")).to_numpy()
    return pack_parents(
        [[names.index(source) for source, target in edges if target == name] for name in names]
    )


def by_pair(matrix: Floats, feature: str) -> Floats:
    """The last two axes as one, with each feature once."""
    variables = matrix.shape[-1]
    once = np.tri(variables, dtype=bool) if feature == "markov" else np.eye(variables, dtype=bool)
    return matrix[..., ~once]

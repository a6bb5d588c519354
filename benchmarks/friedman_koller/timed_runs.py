"""A run of four chains against this thread's CPU clock, with every draw noted."""

import time
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.friedman_koller.setting import (
    Method,
    Setting,
    alarm_sample,
    by_pair,
    new_run,
    score,
)
from ordermcmc.api.trials import rehearse
from ordermcmc.core.arrays import Floats
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.tally import Report
from ordermcmc.options import SamplingOptions

# Shorter than the library's own blocks, so that runs end on time.
BLOCK_MICROSECONDS = 10_000
MIXING_SECONDS = 3.0
MOST_COUNTED_DAGS = 1000


class TimedRun(NamedTuple):
    """`log_score` is (chains, draws), drawn at `seconds`. `features` are (chains, pairs), from the
    second half of the time. `sweeps` is for one chain."""

    seconds: Floats
    log_score: Floats
    features: dict[str, Floats]
    sweeps: int


class Round(NamedTuple):
    """One block of each chain."""

    began: float
    ended: float
    blocks: list[Block]


def timed_run(table: FamilyTable, options: SamplingOptions, budget: float) -> TimedRun:
    """Set-up, warm-up and tuning count. The run goes on after it has converged."""
    _load_kernels(table, options)
    start = time.thread_time()
    run = new_run(table, options)
    rounds: list[Round] = []
    while (began := time.thread_time() - start) < budget or not rounds:
        most_steps = max(1, int(BLOCK_MICROSECONDS / run.sampler.step_cost(run.chains[0])))
        steps, keep = run.tally.plan(most_steps)
        results = [run.sampler.advanced(chain, steps, keep) for chain in run.chains]
        rounds.append(Round(began, time.thread_time() - start, [block for _, block in results]))
        run.absorb([(chain, Report.of(block)) for chain, block in results])
    late = [each.blocks for each in rounds if each.ended > rounds[-1].ended / 2]
    chains = [_features(list(blocks)) for blocks in zip(*late, strict=True)]
    return TimedRun(
        np.concatenate([_times_of_draws(each) for each in rounds]),
        np.hstack([[block.log_score for block in each.blocks] for each in rounds]),
        {feature: np.array([chain[feature] for chain in chains]) for feature in chains[0]},
        sum(each.blocks[0].steps for each in rounds),
    )


@cache
def from_both_starts(setting: Setting, rows: int, method: Method) -> tuple[TimedRun, TimedRun]:
    """Runs on Alarm from the empty graph or a random order, and from greedy search."""
    table = score(alarm_sample(setting, rows), method.options)
    uninformed = replace(method.options, start="empty", seed=2 * setting.seed)
    greedy = replace(method.options, start="greedy", seed=2 * setting.seed + 1)
    budget = MIXING_SECONDS * setting.effort
    return timed_run(table, uninformed, budget), timed_run(table, greedy, budget)


_loaded: set[SamplingOptions] = set()


def _load_kernels(table: FamilyTable, options: SamplingOptions) -> None:
    if (kind := replace(options, seed=0)) not in _loaded:
        rehearse(table, kind)
        _loaded.add(kind)


def _times_of_draws(each: Round) -> Floats:
    block = each.blocks[0]
    return each.began + (each.ended - each.began) * (block.keep + 1) / block.steps


def _features(blocks: list[Block]) -> dict[str, Floats]:
    markov = sum(block.markov for block in blocks) / sum(block.steps for block in blocks)
    dags = np.concatenate([block.dags for block in blocks])
    # Draws thin out as a run grows, so each stands for its share of its block's steps.
    weights = np.concatenate([np.full(len(b.keep), b.steps) / len(b.keep) for b in blocks])
    counted = slice(None, None, -(-len(dags) // MOST_COUNTED_DAGS))
    weights = weights[counted] / weights[counted].sum()
    paths = count_feature(dags[counted], "class_path", weights=weights)
    return {"markov": by_pair(markov, "markov"), "class_path": by_pair(paths, "class_path")}

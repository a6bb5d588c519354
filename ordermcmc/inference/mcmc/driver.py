"""Runs chains until they converge, time runs out or the user interrupts, and keeps checkpoints."""

import time
from dataclasses import replace

from ordermcmc.core.deadline import time_is_up, time_limit
from ordermcmc.core.interrupts import uninterrupted
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.inference.checkpoint import Checkpoint
from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.mcmc.chain import Sampler
from ordermcmc.inference.mcmc.run import Run
from ordermcmc.inference.method import PLAIN, Context
from ordermcmc.options import SamplingOptions

CHECKPOINT_SECONDS = 2.0
CHECKPOINT_TIME_SHARE = 0.03


def drive(
    sampler: Sampler, options: SamplingOptions, context: Context = PLAIN
) -> tuple[Run, Estimates]:
    workers, progress, checkpoint = context.workers, context.progress, context.checkpoint
    run = Run(sampler, options, checkpoint.read() if checkpoint else None, workers)
    sampler.compile(run.chains[0])
    interrupted = False
    try:
        with time_limit(options.max_time):
            _sample(run, workers, progress, checkpoint)
    except KeyboardInterrupt:
        interrupted = True
    if checkpoint:
        with uninterrupted():
            checkpoint.write(run.to_arrays())
    if run.reportable.steps == 0:
        raise KeyboardInterrupt
    return run, replace(run.estimates(), interrupted=interrupted)


def _sample(run: Run, workers: Workers, progress: Progress, checkpoint: Checkpoint | None) -> None:
    next_save = time.monotonic()
    shown = None
    while not run.converged:
        title = "Warming up" if run.warming_up else "Sampling"
        if title != shown:
            progress.stage(shown := title)
        results = run.compute(workers)
        with uninterrupted():
            run.absorb(results)
        _show(run, progress)
        if time_is_up():
            return
        now = time.monotonic()
        if checkpoint and now >= next_save:
            checkpoint.write(run.to_arrays())
            spent = time.monotonic() - now
            next_save = now + max(CHECKPOINT_SECONDS, spent / CHECKPOINT_TIME_SHARE)


def _show(run: Run, progress: Progress) -> None:
    if run.largest_error is None:
        progress.advance(None, f"{run.discarded + run.tally.steps:,} sweeps")
    else:
        # The error falls with the square root of the work.
        fraction = (run.tolerance / max(run.largest_error, run.tolerance)) ** 2
        progress.advance(fraction, f"largest error {run.largest_error:.4f}")

"""Runs Gibby, a DAG sampler in C++ (arXiv 2510.25254), from a program that the user has built."""

import resource
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from ordermcmc.api.trials import Trial
from ordermcmc.data import Dataset

SNAPSHOTS = 40
BURN_IN_SHARE = 0.1
PILOT_SHARE = 0.2
FIRST_ITERATIONS = 10


class Mix(NamedTuple):
    """Moves of each kind in an iteration, and the way of pruning."""

    basic: int
    reversals: int
    blankets: int
    pruning: int

    @property
    def work(self) -> float:
        """Roughly, in reversals."""
        return self.basic / 100 + self.reversals + 4 * self.blankets


# The program prunes bottom-up unless told otherwise, though its README names no pruning.
DEFAULT_MIX = Mix(10_000, 200, 100, 2)
OTHER_MIXES = (
    Mix(1000, 20, 10, 2),
    Mix(1000, 100, 5, 2),
    Mix(1000, 10, 40, 2),
    Mix(3000, 10, 2, 2),
)


class Gibby:
    def __init__(self, program: Path, folder: Path, variables: int, max_parents: int) -> None:
        self.folder, self.variables = folder, variables
        self.command = [program.resolve(), "table.dat", *f"-d {max_parents} -e 1 -p 1".split()]
        self.iteration_seconds: dict[Mix, float] = {}

    def trial(self, mix: Mix, seed: int, budget: float) -> Trial:
        """Its running estimates. Each is charged a burn-in of a tenth of its own length."""
        spacing = max(1, round(budget / self._expected_seconds(mix) / SNAPSHOTS))
        scoring, seconds = self._run(mix, spacing * SNAPSHOTS, f"-R {seed} -iPPE {spacing}")
        (snapshots,) = self.folder.glob("results/*iPPE*")
        edges = np.loadtxt(snapshots).reshape(-1, self.variables, self.variables)
        snapshots.unlink()
        return Trial(scoring + seconds * np.arange(1, len(edges) + 1) / SNAPSHOTS, [*edges], np.nan)

    def tuned_mix(self, budget: float) -> Mix:
        """The mix whose batch means vary least, for their time, in a short run."""

        def variance(mix: Mix) -> float:
            trial = self.trial(mix, seed=1000, budget=PILOT_SHARE * budget)
            sums = np.array(trial.edges) * np.arange(1, len(trial.edges) + 1)[:, None, None]
            worst = np.sort(np.diff(sums, axis=0).var(axis=0), axis=None)[-5:].mean()
            return worst * (trial.seconds[1] - trial.seconds[0])

        return min(OTHER_MIXES, key=variance)

    def scoring_seconds(self, pruning: int) -> float:
        return sum(self._run(Mix(0, 0, 0, pruning), 0))

    def _expected_seconds(self, mix: Mix) -> float:
        if DEFAULT_MIX not in self.iteration_seconds:
            self._run(DEFAULT_MIX, FIRST_ITERATIONS, "-R 1")
        by_work = self.iteration_seconds[DEFAULT_MIX] * mix.work / DEFAULT_MIX.work
        return self.iteration_seconds.get(mix, by_work)

    def _run(self, mix: Mix, iterations: int, more: str = "") -> tuple[float, float]:
        """The CPU seconds before it announces sampling, and after."""
        flags = "-FBM {} -REV {} -MBR {} -P {}".format(*mix)
        flags += f" -iter {iterations} -burnin {int(BURN_IN_SHARE * iterations)} {more}"
        command, before, scoring = [*self.command, *flags.split()], _children_seconds(), 0.0
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with psutil.Popen(command, cwd=self.folder, **pipes) as process:
            for line in process.stdout:
                if b"Starting burn-in" in line:
                    scoring = sum(process.cpu_times()[:2])
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        sampling = _children_seconds() - before - scoring
        self.iteration_seconds[mix] = sampling / max(iterations, 1)
        return scoring, sampling


@contextmanager
def open_gibby(program: Path, dataset: Dataset, max_parents: int) -> Iterator[Gibby]:
    header = [range(len(dataset.columns)), [len(column.levels) for column in dataset.columns]]
    rows = np.transpose([column.values for column in dataset.columns])
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "table.dat"), np.vstack([header, rows]), fmt="%d")
        yield Gibby(program, Path(folder), len(dataset.columns), max_parents)


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

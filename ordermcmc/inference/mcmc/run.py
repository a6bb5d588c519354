"""Independent chains, advanced block by block through warm-up and sampling.

Nothing here reads a clock or counts cores, so a seed fixes the result.
"""

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.inference.checkpoint import Arrays, flattened, restored
from ordermcmc.inference.estimates import Draws, Estimates
from ordermcmc.inference.features import beyond_links
from ordermcmc.inference.mcmc.chain import Chain, Position, Sampler, Window
from ordermcmc.inference.mcmc.convergence import Assessment, assess, slowness
from ordermcmc.inference.mcmc.tally import EDGE, Report, Tally, standard_error
from ordermcmc.options import SamplingOptions

# A block's matrices cost time too, so on a wide table blocks are longer.
BLOCK_MICROSECONDS, MICROSECONDS_A_PAIR = (150_000, 2_000_000), 0.3
WARM_UP_BATCHES = 4
FEWEST_BATCH_MICROSECONDS = 1_000
BATCHES_BETWEEN_CHECKS = 2
# At so many times the tolerance, giving up the draws so far costs at most a quarter of the run.
FAR = 2
# Paths are only counted, in the kept draws. A run goes on for their sake up to this much work.
PATH_MICROSECONDS = 10e6

STARTED_AGAIN = "This table now gets another sampler than the saved chains', so they started again."


class Run:
    """Call `absorb(compute(workers))` until `converged`; `edges` can be read at any time."""

    def __init__(
        self,
        sampler: Sampler,
        options: SamplingOptions,
        saved: dict[str, Arrays] | None = None,
        workers: Workers = SERIAL,
    ) -> None:
        assert options.seed is not None
        self.sampler = sampler
        self.tolerance = options.tolerance
        self.largest_error: float | None = None
        self.verdict: Assessment | None = None
        streams = [new_stream(options.seed, number) for number in range(options.chains)]
        self.chains = list(workers.map(_start, sampler, streams))
        self.starts_again = bool(saved) and not _are_like(saved or {}, self.chains[0])
        saved = None if self.starts_again else saved
        if saved is None or "tally" not in saved:
            for chain, position in zip(self.chains, (saved or {}).values(), strict=False):
                sampler.move_to(chain, Position(**position))
            self.tally = Tally(options.chains, sampler.variables, sampler.shortest_batch)
            self.window, self.warming_up, self.discarded = 0, True, 0
        else:
            self.chains = [restored(new, saved[f"chain{n}"]) for n, new in enumerate(self.chains)]
            self.tally = Tally.from_arrays(saved["tally"], sampler.variables)
            self.window, self.warming_up, self.discarded = saved["run"]["counts"].tolist()
        # Just after a window of warm-up the tally is empty, and the one before it is reported.
        self.reportable = self.tally
        if self._check_is_due():
            self._check()

    @property
    def converged(self) -> bool:
        return self.verdict is not None and not self.verdict.doubts

    def compute(self, workers: Workers) -> list[tuple[Chain, Report]]:
        """Each chain's next block. The run itself is unchanged, so this may be interrupted."""
        longest = np.clip(MICROSECONDS_A_PAIR * self.sampler.variables**2, *BLOCK_MICROSECONDS)
        most_steps = max(1, int(longest / self.sampler.step_cost(self.chains[0])))
        steps, keep = self.tally.plan(most_steps)
        tasks = [(chain, steps, keep) for chain in self.chains]
        return list(workers.map(_advance, self.sampler, tasks))

    def absorb(self, results: list[tuple[Chain, Report]]) -> None:
        self.chains = [chain for chain, _ in results]
        self.tally.add([report for _, report in results])
        self.verdict = None
        self.reportable = self.tally
        if self.warming_up and self.tally.steps == self.sampler.shortest_batch << self.window:
            self._next_window(self._summary())
        elif self._check_is_due():
            self._check()

    def edges(self) -> Floats:
        return self.reportable.as_matrices(self.reportable.chain_means().mean(axis=0))[EDGE]

    def estimates(self) -> Estimates:
        tally = self.reportable
        features = tally.features()
        verdict = self.verdict or self._assess()
        doubts = verdict.doubts
        if self.warming_up or tally is not self.tally:
            doubts = ["warm-up was not over", *doubts]
        elif not doubts and not self.converged:
            doubts = ["it stopped between two checks"]
        orders = tally.draws("orders") if self.sampler.has_orders else None
        return Estimates(
            features,
            Draws(tally.draws("dags"), orders),
            converged=not doubts,
            traces=verdict.traces,
            diagnostics={
                **verdict.diagnostics,
                "sweeps": tally.steps,
                "warm_up_sweeps": self.discarded,
                **self.sampler.diagnostics(self.chains),
                "doubts": doubts,
            },
            warnings=(STARTED_AGAIN,) * self.starts_again,
        )

    def to_arrays(self) -> dict[str, Arrays]:
        return {
            "run": {"counts": np.array([self.window, self.warming_up, self.discarded])},
            "tally": self.tally.to_arrays(),
            **{f"chain{n}": flattened(chain) for n, chain in enumerate(self.chains)},
        }

    def _next_window(self, window: Window) -> None:
        tally, shortest = self.tally, self.sampler.shortest_batch
        self.chains, is_over = self.sampler.adapt(self.chains, window)
        self.warming_up = not is_over
        self.window += 1
        self.largest_error = None
        self.discarded += tally.steps
        if self.warming_up:
            batch_steps = max(shortest, (shortest << self.window) // WARM_UP_BATCHES)
        else:
            batch_steps = max(
                shortest,
                int(FEWEST_BATCH_MICROSECONDS / self.sampler.step_cost(self.chains[0])),
                self.discarded // tally.fewest_batches,
            )
        self.tally = Tally(len(self.chains), self.sampler.variables, batch_steps)

    def _summary(self) -> Window:
        tally = self.tally
        means, errors = map(tally.as_matrices, (tally.chain_means().mean(axis=0), slowness(tally)))
        dags = tally.draws("dags").reshape(-1, self.sampler.variables, self.sampler.width)
        orders = np.concatenate(tally.draws("orders")) if self.sampler.has_orders else None
        return Window(means, errors, tally.steps * len(self.chains), dags, self.window, orders)

    def _check_is_due(self) -> bool:
        batches = len(self.tally.batches)
        return (
            not self.warming_up
            and self.tally.open_steps == 0
            and batches >= self.tally.fewest_batches
            and batches % BATCHES_BETWEEN_CHECKS == 0
        )

    def _check(self) -> None:
        batches, self.largest_error = self.tally.batches, float(self.tally.errors().max())
        if slowness(self.tally).max() > FAR * self.tolerance and self.sampler.wants_adapting(
            self.chains, window := self._summary()
        ):
            self._next_window(window)
        elif self.largest_error <= self.tolerance:
            self.verdict = self._assess()
        elif len(batches) == self.tally.fewest_batches:
            # Half the draws should have a larger error. If not, the first half was still warm-up.
            later_error = standard_error(batches[len(batches) // 2 :]).max()
            if later_error < 0.75 * self.largest_error:
                self.discarded += self.tally.steps // 2
                self.tally.drop_first_half()

    def _assess(self) -> Assessment:
        verdict = assess(self.reportable, self.tolerance)
        doubts = verdict.doubts + self.sampler.doubts(self.chains)
        return verdict._replace(doubts=doubts or self._doubts_of_paths())

    def _doubts_of_paths(self) -> list[str]:
        tally, chains = self.reportable, len(self.chains)
        work = tally.steps * chains * self.sampler.step_cost(self.chains[0])
        # The store may be half full, and the largest of many noisy errors overstates a coin's.
        keeps_too_few = 0.3 / (chains * tally.most_draws / 2) > self.tolerance**2
        if keeps_too_few or work > PATH_MICROSECONDS:
            return []
        features = tally.features()
        error = beyond_links("path", Draws(tally.draws("dags")), features.__getitem__).mcse.max()
        if error <= self.tolerance or work * (error / self.tolerance) ** 2 > PATH_MICROSECONDS:
            return []
        return [f"a path's standard error is {error:.3g}, above {self.tolerance:g}"]


def _are_like(saved: dict[str, Arrays], chain: Chain) -> bool:
    """Positions alone suit any sampler."""
    return "tally" not in saved or saved["chain0"].keys() == flattened(chain).keys()


def _start(sampler: Sampler, stream: Bits) -> Chain:
    return sampler.start(stream.copy())


def _advance(sampler: Sampler, task: tuple[Chain, int, NDArray[np.int64]]) -> tuple[Chain, Report]:
    chain, block = sampler.advanced(*task)
    return chain, Report.of(block)

"""Who was at risk when: rows are followed from their entry, exclusive, to their exit."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats


class FollowUp(NamedTuple):
    """`events` is 1 where the exit was the event, and `competing` where it was another kind."""

    entries: Floats
    exits: Floats
    events: Floats
    competing: Floats
    weights: Floats

    def take(self, rows: np.ndarray) -> "FollowUp":
        return FollowUp(*(own[rows] for own in self))

    def until(self, end: float) -> "FollowUp":
        entries, exits = np.minimum([self.entries, self.exits], end)
        events, competing = np.array([self.events, self.competing]) * (self.exits <= end)
        return FollowUp(entries, exits, events, competing, self.weights)

    def risk_sets(self, ended: Floats) -> tuple[Floats, Floats, Floats]:
        """Every time of entry or exit, the weight at risk then, and its share that `ended`."""
        times, places = np.unique([self.entries, self.exits], return_inverse=True)
        (entered, left), count = places.reshape(2, -1), len(times)
        # A row that leaves as it enters is at risk for that instant.
        first = np.minimum(entered + 1, left)
        arrivals = np.bincount(first, self.weights, count + 1)
        at_risk = (arrivals - np.bincount(left + 1, self.weights, count + 1)).cumsum()[:-1]
        ends = np.bincount(left, self.weights * ended, count)
        return times, at_risk, ends / np.maximum(at_risk, 1e-9)

    def martingale_residuals(self) -> Floats:
        """The events, less Nelson and Aalen's cumulative hazard while at risk."""
        times, _, hazard = self.risk_sets(self.events)
        at_entry, at_exit = np.interp([self.entries, self.exits], times, hazard.cumsum())
        return np.asarray(self.events - (at_exit - at_entry))

    def restarted(self) -> Floats:
        """H⁻¹(H(exit) − H(entry)), with H the cumulative hazard, made strictly increasing.

        On the scale of H a lifetime is exponential, and so has no memory of when its row entered.
        These times thus serve as those of rows that were all followed from the start.
        """
        times, _, hazard = self.risk_sets(self.events)
        is_knot = (hazard > 0) | np.isin(times, times[[0, -1]])
        steps = hazard[is_knot][1:].clip(1e-9)
        times, cumulative = times[is_knot], np.append(0, steps.cumsum())
        at_entry, at_exit = np.interp([self.entries, self.exits], times, cumulative)
        return np.asarray(np.interp(at_exit - at_entry, cumulative, times))

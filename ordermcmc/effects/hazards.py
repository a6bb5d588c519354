"""A survival time's hazard: free in each piece of follow-up, and log-linear in the regressors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.follow_up import FollowUp
from ordermcmc.effects.outcome_models import Fit, newton, prior_of_logs, with_intercept

MOST_PIECES, EVENTS_PER_PIECE = 24, 12


@dataclass(frozen=True, eq=False)
class Hazards:
    """log h(t) = a_k + b'x + c_k'm in the piece k, where m are the terms whose effect may change.

    The `fit` has b, and then a and each term's c, by piece. Times are in units of the last of
    the `cuts`, which is `longest`. The first is the earliest entry.
    """

    cuts: Floats
    longest: float
    fit: Fit

    @classmethod
    def fitted(
        cls, features: Floats, changing: Floats, rows: FollowUp, variances: Floats
    ) -> "Hazards":
        """Rows that a competing event ended stay at risk, for as long as they might have been
        followed. That makes it Fine and Gray's hazard of the cumulative incidence."""
        longest, events, weights = float(rows.exits.max()) or 1.0, rows.events, rows.weights
        times, count = np.maximum(rows.exits / longest, 1e-9), events @ weights
        rows = rows._replace(entries=rows.entries / longest, exits=times)
        pieces = int(np.clip(count / EVENTS_PER_PIECE, 1, MOST_PIECES))
        cuts = _cuts(rows.entries.min(), times[events > 0], pieces)
        exposure = _time_in_pieces(cuts, times) - _time_in_pieces(cuts, rows.entries)
        by_piece = with_intercept(changing)
        if rows.competing.any():
            exposure += rows.competing * _time_uncensored(cuts, rows)
        pieces, terms = len(exposure), len(features)
        happened = events * (cuts[1:-1].searchsorted(times) == np.arange(pieces)[:, None])
        prior = np.concatenate(
            [
                prior_of_logs(variances, count / weights.sum()),
                np.full(pieces, 1e-3),
                np.full(pieces * len(changing), 0.25),
            ]
        )

        def derivatives(free: Floats) -> tuple[float, Floats, Floats]:
            logs = _log_hazards(free, features, by_piece)
            expected = exposure * np.exp(logs) * weights
            excess = happened * weights - expected
            across = np.vstack([(expected * own) @ features.T for own in by_piece])
            within = np.einsum("ar,br,kr->abk", by_piece, by_piece, expected, optimize=True)
            within = np.einsum("abk,kl->akbl", within, np.eye(pieces)).reshape(len(across), -1)
            slopes = (features * expected.sum(axis=0)) @ features.T
            return (
                np.vdot(happened * weights, logs) - expected.sum(),
                np.append(features @ excess.sum(axis=0), by_piece @ excess.T),
                np.block([[slopes, across.T], [across, within]]),
            )

        start = np.zeros(len(prior))
        start[terms : terms + pieces] = np.log(
            (happened @ weights + 0.1) / (exposure @ weights + 1e-9)
        )
        mode, inverse = newton(derivatives, start, prior)
        excess = happened - exposure * np.exp(_log_hazards(mode, features, by_piece))
        scores = np.vstack([features * excess.sum(axis=0), *(own * excess for own in by_piece)])
        return cls(cuts, longest, Fit(mode, inverse, prior, scores))

    def predict(
        self, features: Floats, changing: Floats, measure: str, horizon: float, shares: Floats
    ) -> tuple[Floats, Floats]:
        """Each row's measure, and the gradient of its mean.

        The measure is survival past the horizon, the incidence or the mean time up to it, or the
        log hazard.
        """
        if measure == "hazard":
            gradient = np.zeros(len(self.fit.mode))
            gradient[: len(features)] = features @ shares
            return self.fit.mode[: len(features)] @ features, gradient
        by_piece = with_intercept(changing)
        spans = _time_in_pieces(self.cuts, np.array([horizon / self.longest]))
        gathered = np.exp(_log_hazards(self.fit.mode, features, by_piece)) * spans + 1e-12
        at_end = np.exp(-gathered.cumsum(axis=0))
        if measure == "restricted_mean":
            at_start = np.vstack([np.ones(len(shares)), at_end[:-1]])
            lived = at_start * -np.expm1(-gathered) / gathered * spans * self.longest
            later = lived[::-1].cumsum(axis=0)[::-1] - lived
            by_row, slopes = lived.sum(axis=0), at_end * spans * self.longest - lived
            slopes -= gathered * later
        else:
            by_row, slopes = at_end[-1], -at_end[-1] * gathered
        if measure == "incidence":
            by_row, slopes = 1 - by_row, -slopes
        slopes = slopes * shares
        return by_row, np.append(features @ slopes.sum(axis=0), by_piece @ slopes.T)


def _cuts(start: float, event_times: Floats, pieces: int) -> Floats:
    """Pieces with equally many events. They end at an event, so that ties stay together."""
    shares = np.arange(1, pieces) / pieces
    inner: Iterable[float] = np.quantile(event_times, shares, method="lower") if pieces > 1 else []
    return np.unique([start, *inner, 1])


def _time_in_pieces(cuts: Floats, times: Floats) -> Floats:
    return (times - cuts[:-1, None]).clip(0, np.diff(cuts)[:, None])


def _time_uncensored(cuts: Floats, rows: FollowUp) -> Floats:
    """By [piece, row], the time after the row's exit that it could expect to be under observation.

    The chance of that is as the number at risk over the share that no kind of event has ended.
    """
    times, at_risk, ended = rows.risk_sets(rows.events + rows.competing)
    followed = at_risk / np.append(1, np.cumprod(1 - ended.clip(0, 1 - 1e-9))[:-1])
    area = np.append(0, np.cumsum(followed[1:] * np.diff(times)))
    by_piece = np.diff(np.interp(np.maximum(cuts[:, None], rows.exits), times, area), axis=0)
    return np.asarray(by_piece / followed[times.searchsorted(rows.exits)])


def _log_hazards(free: Floats, features: Floats, by_piece: Floats) -> Floats:
    """By [piece, row]."""
    own = free[len(features) :].reshape(len(by_piece), -1)
    return (free[: len(features)] @ features + own.T @ by_piece).clip(-50, 50)

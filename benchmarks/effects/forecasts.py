"""Forecasts of five steps from the table alone, beside a forecast of no change."""

import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import ordermcmc as om
from benchmarks.common import new_parser, show, table_path

STEPS = 5


def panel(seed: int, subjects: int = 30, times: int = 35, shocks: float = 0) -> pd.DataFrame:
    """Each subject has its own level, and `x` moves `y` one step later.

    `shocks` is the standard deviation of what all subjects share at a time, in both columns.
    """
    rng = np.random.default_rng(seed)
    (x, y), level = rng.normal(size=(2, times + 20, subjects)), rng.normal(size=subjects)
    shared = shocks * lfilter([1], [1, -0.5], rng.normal(size=len(x)))[:, None]
    x, y = x + shared, y + shared
    for time in range(1, len(x)):
        x[time] += 0.7 * x[time - 1]
        y[time] += level + 0.5 * y[time - 1] + 0.6 * x[time - 1]
    time, subject = np.indices((times, subjects)).reshape(2, -1)
    return pd.DataFrame({"id": subject, "time": time, "x": x[20:].ravel(), "y": y[20:].ravel()})


def errors(table: pd.DataFrame, subject: str, time: str, target: str, end: int) -> pd.DataFrame:
    past, later = table[table[time] <= end], table[table[time].between(end + 1, end + STEPS)]
    post = om.sample(past, cluster=subject, time=time, seed=1, tolerance=0.03, quiet=True, jobs=1)
    found, truth = post.predict(later[[subject, time]], target), later[target]
    last = past[past[time] == end].set_index(subject)[target]
    return pd.DataFrame(
        {
            "step": later[time] - end,
            "error": (found["mean"] - truth) ** 2,
            "no change": (later[subject].map(last) - truth) ** 2,
            "covered": truth.between(found.lower, found.upper),
        }
    )


def report(name: str, found: pd.DataFrame) -> None:
    means = found.groupby("step", as_index=False).mean()
    means[["error", "no change"]] **= 0.5
    show([{"table": name, **row} for _, row in means.iterrows()])


def main() -> None:
    given = new_parser(__doc__).parse_args()
    with warnings.catch_warnings(action="ignore"):
        for name, shocks in {"simulated": 0, "with shared shocks": 0.7}.items():
            panels = (panel(seed, shocks=shocks) for seed in range(12))
            report(name, pd.concat(errors(own, "id", "time", "y", 29) for own in panels))
        cigar = pd.read_csv(table_path(given.shared, "real/cigar"))
        for end in (1977, 1982, 1987):
            report(f"cigar to {end}", errors(cigar, "state", "year", "lsales", end))


if __name__ == "__main__":
    main()

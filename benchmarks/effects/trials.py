"""Modest effects in randomised trials, beside a regression with robust errors and Cox's model."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import ordermcmc as om
from benchmarks.common import new_parser, show
from benchmarks.effects.peers import cox, regression

KINDS = ("normal", "zero-heavy", "rare", "labels", "survival", "mediated")
COVARIATES = ["a", "b", "c", "d", "e", "f"]


def trial(kind: str, rows: int, size: float, seed: int, arm: int | None = None) -> pd.DataFrame:
    """Three of the six covariates are prognostic. The `size` is on the scale of the noise."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    table = pd.DataFrame(rng.normal(size=(rows, len(COVARIATES))), columns=COVARIATES)
    drawn, noise, share = rng.integers(2, size=rows), rng.normal(size=rows), rng.random(rows)
    table = 1 * (table > 0) if kind == "labels" else table
    table["arm"] = drawn if arm is None else arm
    if kind == "mediated":  # The worst case: a strong "covariate" is a faint result of the arm.
        table["a"], size = table.a + size * table.arm, 0
    score = 0.6 * table.a + 0.4 * table.b - 0.3 * table.c + size * table.arm
    if kind == "survival":
        death, end = (-np.log(share) / np.exp(score)) ** 0.7, rng.uniform(0, 3, rows)
        return table.assign(y=np.minimum(death, end), event=1 * (death < end))
    outcomes = {
        "normal": score + noise,
        "mediated": score + table.a + noise,
        "zero-heavy": (share < expit(score)) * np.exp(score / 2 + 0.8 * noise),
        "rare": 1 * (share < expit(2 * score - 4)),
        "labels": 1 * (share < expit(2 * score - 1)),
    }
    return table.assign(y=outcomes[kind])


def estimates(kind: str, rows: int, seed: int, has_tiers: bool) -> dict[str, float]:
    size = np.random.default_rng(seed).uniform(0.08, 0.25)
    table = trial(kind, rows, size, seed)
    options = {"root": "arm", "outcome": "y", "seed": 1, "quiet": True, "jobs": 1}
    options |= {"tiers": [COVARIATES, ["arm"]]} if has_tiers else {}
    if kind == "survival":
        post = om.exact(table, survival=("y", "event"), **options)
        found = post.effect("arm", "y", scale="hazard")
        ours, truth = np.log([found.mean, found.lower, found.upper]), size
        adjusted, plain = (
            np.log(cox(own, "arm", "y", "event")) for own in (table, table.drop(columns=COVARIATES))
        )
    else:
        found = om.exact(table, **options).effect("arm", "y")
        low, high = (trial(kind, 200_000, size, seed, arm).y.mean() for arm in (0, 1))
        ours, truth = np.array([found.mean, found.lower, found.upper]), high - low
        adjusted, plain = (regression(table, "arm", "y", given) for given in (COVARIATES, []))
    error = (adjusted[2] - adjusted[1]) / 3.92
    return {
        "covered": ours[1] <= truth <= ours[2],
        "peer covered": adjusted[1] <= truth <= adjusted[2],
        "within half an error": abs(ours[0] - adjusted[0]) < error / 2,
        "width / plain": (ours[2] - ours[1]) / (plain[2] - plain[1]),
        "squared error": ((ours[0] - truth) / error) ** 2,
        "peer's": ((adjusted[0] - truth) / error) ** 2,
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--trials", type=int, default=60, help="of each kind")
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    parser.add_argument("--tiers", action="store_true", help="say that the covariates came first")
    given, rows = parser.parse_args(), []
    with warnings.catch_warnings(action="ignore", category=om.RunWarning):
        for kind in given.kinds:
            found = pd.DataFrame(
                estimates(kind, given.rows, seed, given.tiers) for seed in range(given.trials)
            )
            rows.append({"outcome": kind, **found.mean(), "widest": found["width / plain"].max()})
    show(rows)


if __name__ == "__main__":
    main()

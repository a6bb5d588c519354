"""What a first run compiles with time to spare, so that the common options find it ready."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

from ordermcmc.core.compiling_ahead import Job, compiling_ahead
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.machine import usable_cores
from ordermcmc.data import read_dataset
from ordermcmc.families.model import Model, build_model
from ordermcmc.inference.mcmc.missing.structural_em import scored_model
from ordermcmc.inference.method import Method


@contextmanager
def preparing(method: Method, jobs: int) -> Iterator[None]:
    """Surrounds a run. With one job, it compiles only what it needs, when it needs it."""
    cores = min(jobs, usable_cores())
    if method.largest_kernel is None or cores == 1:
        yield
        return
    kernel, use = method.largest_kernel
    scores = [partial(use_score, kind) for kind in (float, str)]
    meanwhile: list[Job] = [use_features, *scores, use_gaps]
    with compiling_ahead(kernel, use, meanwhile, [use_gaps][: cores - 2]):
        yield


def use_features() -> None:
    for feature in ("link", "class_path"):
        count_feature(np.full((1, 2, 1), -1, np.int16), feature)


def use_score(kind: type) -> None:
    scorer, nobody = _model(kind).scorer, np.full((1, 1), -1, np.int16)
    scorer.score(np.zeros(1, np.int64), nobody)
    scorer.extend(0, nobody, np.arange(3))


def use_gaps() -> None:
    scored_model(_model(str, has_gaps=True))


def _model(kind: type, has_gaps: bool = False) -> Model:
    values = np.random.default_rng(0).normal(size=(40, 3)).cumsum(axis=1)
    frame = pd.DataFrame(values if kind is float else np.where(values > 0, "yes", "no"))
    return build_model(read_dataset(frame.mask(np.eye(40, 3, dtype=bool) & has_gaps)))

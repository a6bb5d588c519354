"""Survival curves under each value of a source, adjusted as its effect is."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.data.values import decoded, encoded
from ordermcmc.effects import questions as ask
from ordermcmc.effects.distribution import Size
from ordermcmc.effects.questions import Change, Experiment, Outcome, Question
from ordermcmc.effects.sampling import ONE_EFFECT, EffectSampler
from ordermcmc.result import Result

TIMES, LAST_SHARE = 25, 0.98
"""The usual times end where few rows are still followed."""


def survival_curves(
    post: Result,
    source: Hashable,
    target: Hashable,
    values: Any = None,
    *,
    times: Any = None,
    incidence: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """The probability of surviving past each of the `times`, with the source set to each value.

    With `incidence`, that of the event by then, where other kinds of event compete with it. The
    `values` are by default the source's labels, or its quartiles. Intervals are pointwise.
    It takes the options of `effect`.
    """
    dataset, sampler = post.dataset, EffectSampler(post, **options)
    (variable,), measured = ask.sources_and_target(dataset, [source], target)
    cause, column = dataset.columns[variable], dataset.columns[measured]
    if not column.is_survival:
        raise InputError(f"{column.name!r} is no survival time. Name one with `survival`.")
    usual = [value for change in ask.usual_changes(dataset, variable) for value in change[1:]]
    doses = usual if values is None else [encoded(cause, value) for value in as_names(values)]
    if times is None:
        last = decoded(column, ask.quantiles(dataset, measured, [LAST_SHARE])[0])
        times = np.linspace(0, last, TIMES).tolist()
    ends = [ask.outcome_of(dataset, measured, time).level for time in as_names(times)]
    if not (doses and ends):
        raise InputError("Give at least one value and one time.")
    measure = "incidence" if incidence else "survival"
    questions = [
        Question(Experiment((Change(variable, dose, dose),)), Outcome(measured, end, measure))
        for dose in dict.fromkeys(doses)
        for end in ends
    ]
    among = sampler.admissible([variable]) & sampler.may_act(questions[0])
    if not sampler.dags.weights @ among:
        raise InputError(f"No network lets {cause.name!r} act on {column.name!r}.")
    effort = ONE_EFFECT._replace(most=ONE_EFFECT.most // 4)
    drawn = sampler.from_posterior(questions, among, effort).arms.means[..., 1]
    table = pd.DataFrame(
        np.column_stack([drawn.mean(axis=0), *np.quantile(drawn, sampler.tails, axis=0)]),
        columns=Size._fields,
    )
    table.insert(0, "value", [decoded(cause, own.experiment.changes[0].after) for own in questions])
    table.insert(1, "time", np.resize(np.array(as_names(times), float), len(table)))
    # Monte Carlo error alone could turn a curve back where no event happens.
    by_value = table.sort_values("time", kind="stable").groupby("value")[list(Size._fields)]
    table[list(Size._fields)] = by_value.cummax() if incidence else by_value.cummin()
    return table

"""The design of a study: whose each row is, what else groups the rows, and when each was taken."""

from dataclasses import replace
from typing import NamedTuple

from ordermcmc.core.arrays import Ints
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.panel import Clock, followers, in_time
from ordermcmc.options.reading import ReadOptions


class Study(NamedTuple):
    """With `names_series`, the cluster serves only with the clock. The rest is as in `Dataset`."""

    cluster: str | None = None
    subjects: Ints | None = None
    subject_labels: tuple[str, ...] = ()
    cluster_within: str | None = None
    groupings: tuple[str, ...] = ()
    clock: Clock | None = None
    names_series: bool = False


def with_study(dataset: Dataset, study: Study, options: ReadOptions, warns: bool) -> Dataset:
    """With its clusters and its past. What was said of those columns as variables is withdrawn."""
    clustered = replace(
        dataset.without([study.cluster]),
        cluster=study.cluster,
        subjects=study.subjects,
        subject_labels=study.subject_labels,
        cluster_within=study.cluster_within,
    )
    timed = study.clock and in_time(clustered, study.clock, options.lags, bool(options.cluster))
    is_series_only = study.names_series and not timed
    dataset = timed or (dataset if is_series_only else clustered)
    about = tuple(f"The column {name!r} " for name in (dataset.cluster, *dataset.time))
    warnings = [warning for warning in dataset.warnings if not warning.startswith(about)]
    if options.lags not in ("auto", 0) and not timed:
        raise InputError("`lags` needs a column that orders the rows. Name it with `time`.")
    if warns and not (timed or dataset.cluster) and len(names := followers(dataset)) > 1:
        warnings.append(
            f"Rows follow their neighbours in {listed(names)}, yet count as independent, which "
            "can invent links. If they are a series or come in groups, add a column that says so, "
            "and name it with `time` or `cluster`."
        )
    for grouping in (own for own in dataset.covariates if own.name in study.groupings):
        groups = Clusters(grouping.values)
        if names := [column.name for column in dataset.columns if groups.is_constant(column)]:
            warnings.append(
                f"Rows are compared within each {grouping.name!r}, so no link can be found for "
                f"what is constant there: {listed(names)}. For those, name it first with `cluster`."
            )
    return replace(dataset, warnings=tuple(warnings))

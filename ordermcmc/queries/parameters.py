"""The parameters' posterior that goes with a run: its rows, under its score's own prior."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from ordermcmc.core.arrays import Parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_named_dag, numbered
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.data.stacking import stacked
from ordermcmc.models.dirichlet.prior import DirichletPrior
from ordermcmc.models.plain import PlainScorer
from ordermcmc.models.registry import MODELS
from ordermcmc.models.scorer import Scorer
from ordermcmc.networks.fitting import dirichlet_prior
from ordermcmc.networks.local_fits import textbook
from ordermcmc.networks.network import Network
from ordermcmc.options import ModelOptions
from ordermcmc.queries.consensus import consensus
from ordermcmc.result import Result
from ordermcmc.result.drawn import dags_of

MOST_COMPLETIONS = 32
MOST_REFITS, SHARE_PER_REFIT = 8, 0.01
"""Completions that differ in few of any column's cells add little doubt, and each costs fits."""


def tables_of(post: Result) -> list[Dataset]:
    """The table or, if its gaps were imputed, some evenly spaced completions."""
    if not post.dataset.rows:
        raise InputError("This run was made from scores, and has no rows. Run it from the table.")
    if post.account.rebuildable and not post.model.needs_imputation:
        return post.model.scorer.tables()
    if post.dataset.has_gaps and not post.completions:
        raise InputError(
            "A score of your own imputes nothing, so no network can be fitted to this table's "
            "missing cells. Run with `missing='drop'` or `missing='category'`."
        )
    tables = post.completions or [post.dataset]
    count = min(len(tables), MOST_COMPLETIONS)
    return [tables[int(place)] for place in (np.arange(count) + 0.5) * len(tables) / count]


def _with_causes(post: Result) -> list[Dataset]:
    """Those tables or, given hidden causes, one for each imputation of their values."""
    if post.hidden_draws is None:
        return tables_of(post)
    tables = []
    for values, table in zip(post.hidden_draws[1:], cycle(post.completions or tables_of(post))):
        drawn, columns = iter(values), table.all_columns
        tables.append(
            table.with_columns(c.with_values(next(drawn)) if c.is_hidden else c for c in columns)
        )
    return tables


def plain_scorers(post: Result) -> list[PlainScorer]:
    """For each of the tables, what fits its families as tables and regressions."""
    tables = _with_causes(post)
    if post.account.rebuildable:
        design, options = post.model.design, post.model.options
    else:
        design, options = Design.of(post.dataset), post.options.model
    plain = MODELS[post.account.score].plain(design, options)
    return [plain.with_data(table) for table in tables]


def predictive_scorers(post: Result) -> Sequence[Scorer]:
    """For each of the tables, what predicts from its families."""
    local = MODELS.get(post.account.score)
    if local is None or not local.has_prior:
        return plain_scorers(post)
    scorer = post.model.predictive()
    if post.model.needs_imputation or post.hidden_draws is not None:
        return [scorer.with_data(table) for table in _with_causes(post)]
    return [scorer]


def scorers_by_table(post: Result) -> Sequence[Scorer]:
    """One for each table, also where the model pools its tables to predict. Intervals need that."""
    scorers, tables = predictive_scorers(post), _with_causes(post)
    if len(scorers) == len(tables) and not scorers[0].design.dataset.has_gaps:
        return scorers
    pairs = zip(tables[0].all_columns, tables[-1].all_columns, strict=True)
    share = max(np.mean(one.values != other.values) for one, other in pairs)
    refits = min(1 + int(share / SHARE_PER_REFIT), MOST_REFITS)
    return [scorers[0].with_data(table) for table in tables[:refits]]


def paired_draws(post: Result, tables: int) -> tuple[Parents, np.ndarray]:
    """The DAGs of all chains, and for each which of the tables was drawn nearest to it."""
    dags = dags_of(post.estimates.draws)
    return dags, np.arange(len(dags)) * tables // len(dags)


def has_own_fits(post: Result) -> bool:
    """Whether the run's model has more than tables and lines, so that no textbook form will do."""
    local = MODELS.get(post.account.score)
    return local is not None and local.has_prior and local.reads_censoring


def fitted_network(
    post: Result, dag: Any = None, *, prior: Any = None, ess: float | str | None = None
) -> Network:
    """A DAG, by default the consensus, with the run's own fits. A `prior` or `ess` gives tables."""
    if dag is None or {*as_named_dag(dag)} & {*post.hidden_names}:
        post = post.whole
    tables = tables_of(post)
    if has_own_fits(post) and prior is None and ess is None:
        scorer = post.model.predictive()
    else:
        plain = plain_scorers(post)[0]
        if len(tables) > 1:
            plain = plain.with_data(stacked(tables, 1 / len(tables)))
        strength = post.options.model.ess if ess is None else ModelOptions(ess=ess).ess
        if prior is not None:
            plain.dirichlet = dirichlet_prior(post.dataset, prior, strength)
        else:
            plain.dirichlet = DirichletPrior(post.dataset, plain.dirichlet.rule, strength)
        scorer = textbook(plain) if has_own_fits(post) else plain
    dag = consensus(post) if dag is None else dag
    parents = numbered(dag, post.dataset.index, len(post.labels))
    network = Network.fitted(scorer, parents, post.options.reading)
    network.completions = tables
    return network

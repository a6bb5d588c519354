"""The parameters' posterior that goes with a run: its rows, under its score's own prior."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import numbered
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.dirichlet.prior_network import PriorJoint
from ordermcmc.models.gaussian.posterior import NormalWishart
from ordermcmc.networks.fitting import dirichlet_prior
from ordermcmc.networks.local.fitter import Fitter, stacked
from ordermcmc.networks.network import Network
from ordermcmc.options.fields import positive
from ordermcmc.posterior.drawn import dags_of

if TYPE_CHECKING:
    from ordermcmc.posterior.result import Posterior

MOST_COMPLETIONS = 32


def fitters_of(post: "Posterior") -> list[Fitter]:
    """One for the table or, if it has gaps, one for each of some evenly spaced completions."""
    if not post.dataset.rows:
        raise InputError("This run was made from scores, and has no rows. Run it from the table.")
    if post.dataset.has_gaps and not post.completions:
        raise InputError("This run stopped before it had filled the table's gaps. Resume it.")
    tables = post.completions or [post.dataset]
    count = min(len(tables), MOST_COMPLETIONS)
    fitter = _with_prior(post, tables[0])
    places = (np.arange(count) + 0.5) * len(tables) / count
    return [replace(fitter, dataset=tables[int(place)]) for place in places]


def paired_draws(post: "Posterior", fitters: int) -> tuple[Parents, np.ndarray]:
    """The DAGs of all chains, and for each the fitter whose completion was drawn nearest to it."""
    dags = dags_of(post.estimates.draws)
    return dags, np.arange(len(dags)) * fitters // len(dags)


def fitted_network(post: "Posterior", dag: Any, prior: Any, ess: float | None) -> Network:
    fitters = fitters_of(post)
    fitter = fitters[0]
    if len(fitters) > 1:
        fitter = replace(fitter, dataset=stacked([f.dataset for f in fitters], 1 / len(fitters)))
    if prior is not None:
        fitter = replace(fitter, dirichlet=dirichlet_prior(post.dataset, prior))
    if ess is not None:
        fitter = replace(fitter, ess=positive("ess", ess))
    dag = post.consensus() if dag is None else dag
    return Network.fitted(fitter, numbered(dag, post.dataset.index, len(post.labels)))


def _with_prior(post: "Posterior", table: Dataset) -> Fitter:
    """A score without a prior, such as BIC, gets that of BDeu or BGe."""
    score = post.account.score
    dirichlet = score if score in ("k2", "bds") else "bdeu"
    fitter = Fitter.of(table, post.options.reading, dirichlet, post.options.model.ess)
    if score == "bde":
        prior_joint = PriorJoint(table, post.model.options.prior_network)
        return replace(fitter, dirichlet=partial(_shared_out, prior_joint, fitter.ess))
    if score != "bge":
        return fitter
    coding = post.model.coding
    assert coding is not None
    numbers = dict(fitter.numbers)
    for variable, column in enumerate(fitter.columns):
        if column.is_continuous:
            axis = coding.axes[column.name]
            numbers[variable] = replace(numbers[variable], centre=axis.centre, scale=axis.scale)
    prior = NormalWishart(coding.am, coding.t, coding.freedom)
    return replace(fitter, numbers=numbers, gaussian=prior)


def _shared_out(prior: PriorJoint, ess: float, child: int, parents: tuple[int, ...]) -> Floats:
    joint = prior.joint((*parents, child))
    return ess * joint.reshape(-1, joint.shape[-1])

"""A paragraph for a paper's methods section."""

from ordermcmc.models.registry import CUSTOM, MODELS
from ordermcmc.result import Result
from ordermcmc.views.names import counted
from ordermcmc.views.report import prose
from ordermcmc.views.summary import BY_SHAPE, on_hidden

_WEIGHTINGS = {
    "order": "Each directed acyclic graph (DAG) was further weighted by the number of variable "
    "orders that it fits.",
    "dag": "Each directed acyclic graph (DAG) counted once, whatever the orders that it fits.",
}
_ROBUST = (
    "To allow for faint effects, variable orders were drawn from a coarsened posterior (Miller and "
    "Dunson, 2019) worth {:,} rows, with edge odds set by the network's density; parent sets given "
    "each order followed the posterior of all the rows."
)
_EFFECTS = (
    "Total effects were estimated by the g-formula and averaged over networks and parameters, "
    "with 95% credible intervals; they assume no {}unmeasured confounding."
)
_HIDDEN = (
    "Unmeasured common causes were chosen by a penalised likelihood, and their imputed values "
    "joined the network as parents."
)
_FLEXIBLE = (
    "Under it each variable is an additive function of its parents, expanded in orthonormal "
    "bases, with products and changes of variance whose prior variances were set by automatic "
    "relevance determination (MacKay, 1994). Each link's evidence was averaged over its two "
    "directions, so that Markov-equivalent networks tie; this is an empirical Bayes approximation "
    "to the marginal likelihood."
)


def paragraph(post: Result, *, has_effects: bool = False) -> str:
    account, sampling = post.account, post.options.sampling
    score = prose.score_of(post)[0]
    if source := MODELS.get(account.score, MODELS[CUSTOM]).citation:
        score = f"{score[:-1]}; {source})" if score.endswith(")") else f"{score} ({source})"
    knowledge = prose.knowledge_of(post)
    sentences = [
        "We computed posterior probabilities of the features of a Bayesian network by model "
        f"averaging over its structures, with ordermcmc {account.version} (seed {sampling.seed}).",
        *prose.reading(post),
        f"Structures were judged by {score}, with at most "
        f"{counted(account.max_parents, 'parent')} for each variable.",
        *_model(post),
        BY_SHAPE * (post.options.model.directions == "shape"),
        prose.candidates_of(post),
        f"The structure prior {prose.prior_of(post)}.",
        _WEIGHTINGS[str(sampling.weighting)],
        _ROBUST.format(post.order_rows) * post.is_coarsened,
        _HIDDEN * bool(post.with_hidden),
        on_hidden(post),
        knowledge and f"Prior knowledge was imposed ({knowledge}).",
        prose.pruning_of(post),
        post.method.describe(sampling, post.estimates),
        _EFFECTS.format("further " * bool(post.with_hidden)) * has_effects,
    ]
    return " ".join(filter(None, sentences))


def _model(post: Result) -> list[str]:
    """What the score does beyond the textbook: curves, gaps, clusters and time."""
    dataset, said = post.dataset, []
    if post.account.score == "mixed" and not post.account.score_has_changed:
        said.append(_FLEXIBLE)
        if dataset.has_gaps:
            said.append(
                "Missing cells were multiply imputed within structural EM (Friedman, 1997), and "
                "the completed tables were pooled."
            )
    if dataset.subjects is not None:
        clusters = counted(len(set(dataset.subjects)), "cluster")
        said.append(f"Each family had a random intercept for {dataset.cluster} ({clusters}).")
    if dataset.time:
        said.append(
            f"Rows were ordered by {' and '.join(dataset.time)}; each family had a smooth trend."
        )
    if dataset.lags:
        said.append(
            f"Each variable could take any variable's past as a parent, up to "
            f"{counted(dataset.lags, 'step')} back; its own past had even prior odds."
        )
    return said

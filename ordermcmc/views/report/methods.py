"""A paragraph for a paper's methods section."""

from ordermcmc.models.registry import CUSTOM, MODELS
from ordermcmc.result import Result
from ordermcmc.views.report import prose
from ordermcmc.views.summary import BY_SHAPE

_WEIGHTINGS = {
    "order": "Each directed acyclic graph (DAG) was further weighted by the number of variable "
    "orders that it fits.",
    "dag": "Each directed acyclic graph (DAG) counted once, whatever the orders that it fits.",
}


def paragraph(post: Result) -> str:
    account, sampling = post.account, post.options.sampling
    score = prose.score_of(post)[0]
    if source := MODELS.get(account.score, MODELS[CUSTOM]).citation:
        score = f"{score[:-1]}; {source})" if score.endswith(")") else f"{score} ({source})"
    knowledge = ", ".join(prose.knowledge_of(post))
    sentences = [
        "We computed posterior probabilities of the features of a Bayesian network by model "
        f"averaging over its structures, with ordermcmc {account.version} (seed {sampling.seed}).",
        *prose.reading(post),
        f"Structures were judged by {score}, with at most "
        f"{prose.counted(account.max_parents, 'parent')} for each variable.",
        BY_SHAPE * (post.options.model.directions == "shape"),
        prose.candidates_of(post),
        f"The structure prior {prose.prior_of(post)}.",
        _WEIGHTINGS[str(sampling.weighting)],
        knowledge and f"Prior knowledge entered as {knowledge}.",
        prose.pruning_of(post),
        post.method.describe(sampling, post.estimates),
    ]
    return " ".join(filter(None, sentences))

"""A paragraph for a paper's methods section."""

from ordermcmc.models.registry import CUSTOM, MODELS
from ordermcmc.posterior.result import Posterior
from ordermcmc.posterior.wording import BY_SHAPE, sampled_gaps
from ordermcmc.report import prose

_WEIGHTINGS = {
    "order": "Each directed acyclic graph (DAG) was further weighted by the number of variable "
    "orders that it fits.",
    "dag": "Each directed acyclic graph (DAG) counted once, whatever the orders that it fits.",
}
_ORDER_MOVES = {
    "relocate": "Gibbs relocation of single variables",
    "swap": "swaps of two variables",
    "adjacent": "swaps of neighbours",
}


def paragraph(post: Posterior) -> str:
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
        _inference(post),
    ]
    return " ".join(filter(None, sentences))


def _inference(post: Posterior) -> str:
    sampling, checks = post.options.sampling, post.diagnostics
    chains, length = post.estimates.draws.dags.shape[:2]
    if sampling.method == "enumerate":
        return "All probabilities were computed exactly, by enumerating the DAGs."
    if sampling.method == "exact":
        source = "Koivisto and Sood, 2004" if sampling.weighting == "order" else "Tian and He, 2009"
        return (
            f"Edge probabilities were computed exactly, by recursion over subsets ({source}); "
            f"other features were counted in {chains * length:,} independent draws."
        )
    if sampling.method == "hillclimb":
        return (
            f"Probabilities were averaged over {length:,} high-scoring DAGs found in "
            f"{sampling.restarts:,} hill-climbing searches. This approximation is biased, and its "
            "error was not estimated."
        )
    space = "variable orders (Friedman and Koller, 2003)"
    if sampling.method == "structure":
        space = "DAGs (Madigan and York, 1995)"
    figures = (
        "The largest Monte Carlo standard error of an edge or Markov probability was "
        f"{checks['largest_mcse']:.2g}"
    )
    if checks["rhat"] is not None:
        figures += (
            f"; over the log score and the least certain features, split R-hat was at most "
            f"{checks['rhat']:.3f} and the effective sample size at least {checks['ess']:,.0f}"
        )
    doubts = f" The run did not converge: {'; '.join(checks['doubts'])}." * (not post.converged)
    return (
        f"We ran {sampling.chains} independent Markov chains over {space}, for "
        f"{checks['sweeps']:,} sweeps each after {checks['warm_up_sweeps']:,} of warm-up. "
        f"{_moves(post)} {figures}.{doubts}"
    )


def _moves(post: Posterior) -> str:
    sampling, checks = post.options.sampling, post.diagnostics
    if sampling.method == "structure":
        moves = ["additions, deletions and reversals of single edges"]
        if checks.get("levels", 1) > 1:
            moves.append(f"parallel tempering at {checks['levels']} temperatures")
    else:
        moves = [_ORDER_MOVES[move] for move, share in sampling.move_mix.items() if share]
        if sampling.weighting == "dag":
            moves.append("moves on a DAG that fits the order")
        if checks.get("round_trips"):
            moves.append("tempered transitions (Neal, 1996)")
        if checks.get("jumps"):
            moves.append("Metropolis–Hastings jumps guided by the modes found in warm-up")
    listed = " and ".join(filter(None, [", ".join(moves[:-1]), moves[-1]]))
    gaps = " The missing cells were sampled along with the structure." * sampled_gaps(post)
    return f"The chains moved by {listed}.{gaps}"

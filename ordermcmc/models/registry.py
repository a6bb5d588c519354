"""The family scores: which columns each can read, and which one `auto` picks."""

from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.custom import CustomScorer
from ordermcmc.models.dirichlet.scorer import LIKELIHOODS, CategoricalScorer
from ordermcmc.models.gaussian.coding import Coding, gaussian_coding, has_numbers, mixed_coding
from ordermcmc.models.gaussian.scorer import GaussianScorer
from ordermcmc.models.mixed import MixedScorer
from ordermcmc.models.scorer import Scorer
from ordermcmc.options.model import ModelOptions

CUSTOM = "custom"
DIRICHLET = ("bdeu", "bde", "bds", "k2")
SCORES = (*DIRICHLET, *LIKELIHOODS, "bge", "mixed")


def choose_score(dataset: Dataset, options: ModelOptions) -> str:
    """The name of the score, once it is known to fit the columns and the other options."""
    if callable(options.score):
        _check_custom(dataset)
        score = CUSTOM
    else:
        score = _automatic(dataset, options) if options.score == "auto" else options.score
        _check_columns(dataset, score)
    if score == "bde" and options.prior_network is None:
        raise InputError("--score bde needs a prior network. Give --prior-network, or use bdeu.")
    if score != "bde" and options.prior_network is not None:
        raise InputError(f"--prior-network is for --score bde, not {score}. Leave one out.")
    if score != "bge" and options.bge_convention != "standard":
        raise InputError(f"--bge-convention is for --score bge, not {score}. Leave one out.")
    return score


def new_coding(dataset: Dataset, options: ModelOptions, score: str) -> Coding | None:
    if score == "mixed":
        return mixed_coding(dataset, options)
    if score == "bge" or (score in LIKELIHOODS and _measurements(dataset)):
        return gaussian_coding(dataset, options)
    return None


def new_scorer(
    dataset: Dataset, options: ModelOptions, score: str, coding: Coding | None
) -> Scorer:
    if score == CUSTOM and callable(options.score):
        return CustomScorer(dataset, options.score)
    if score not in SCORES:
        raise InputError(
            "These scores came from a .jkl file or from your own function, so no more can be "
            "computed. Run again on the table itself."
        )
    if coding is None:
        return CategoricalScorer(dataset, options, score)
    if score == "mixed":
        return MixedScorer(dataset, coding, options)
    return GaussianScorer(dataset, coding, score)


def _automatic(dataset: Dataset, options: ModelOptions) -> str:
    kinds = {column.kind for column in dataset.columns}
    if options.prior_network is not None:
        return "bde"
    if kinds == {"continuous"} or options.bge_convention != "standard":
        return "bge"
    return "bdeu" if kinds == {"categorical"} and not _measurements(dataset) else "mixed"


def _measurements(dataset: Dataset) -> list[str]:
    return [c.name for c in dataset.all_columns if c.is_continuous]


def _check_columns(dataset: Dataset, score: str) -> None:
    measurements = _measurements(dataset)
    if score in DIRICHLET and measurements:
        raise InputError(
            f"--score {score} needs categories, but these columns are continuous: "
            f"{listed(measurements)}. Use --score auto, cut them with --bins, "
            "or name them with --categorical or --ignore."
        )
    if score != "bge" and not (score in LIKELIHOODS and measurements):
        return
    if labelled := [column.name for column in dataset.columns if not has_numbers(column)]:
        beside = "" if score == "bge" else f" beside the continuous {listed(measurements)}"
        raise InputError(
            f"--score {score} needs numbers{beside}, but these columns are categories: "
            f"{listed(labelled)}. Use --score mixed, or name them with --covariate or --ignore."
        )


def _check_custom(dataset: Dataset) -> None:
    """The function sees only names, so these options would be lost without a word."""
    given = {
        "weights": dataset.weights is not None,
        "interventions": dataset.intervened is not None,
        "covariate": bool(dataset.covariates),
    }
    for name in filter(given.get, given):
        raise InputError(
            f"The option {name} cannot reach your own score. Allow for it inside your function, "
            "and name its column with ignore."
        )

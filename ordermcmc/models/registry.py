"""The one registry of local models, and which of them `auto` picks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.custom import CustomScorer, check_roles
from ordermcmc.models.dirichlet.prior import DirichletPrior
from ordermcmc.models.dirichlet.scorer import CategoricalScorer
from ordermcmc.models.flexible.scorer import FlexibleScorer
from ordermcmc.models.gaussian.coding import gaussian_coding, has_numbers
from ordermcmc.models.gaussian.scorer import GaussianScorer
from ordermcmc.models.plain import PlainScorer
from ordermcmc.models.scorer import Scorer
from ordermcmc.options.model import BGE_SETTINGS, ModelOptions

CUSTOM = "custom"


@dataclass(frozen=True)
class LocalModel:
    """How a variable depends on its parents.

    Attributes
    ----------
    name, title, assumptions, citation
        The value of the option `score`, its name in a sentence, what it takes for granted, and
        where it is defined.
    bind
        Makes the scorer of a design.
    check
        Given a dataset and the model's name, it refuses the columns that the model cannot read.
    settings
        The options that set its prior.
    is_exact
        With those fixed, its score is the marginal likelihood of a model of independent rows, and
        so it predicts by a ratio of evidences.
    is_approximate
        Its score only approximates what its fits' evidence gains over no parents.
    is_equivalent
        Markov-equivalent DAGs get the same score.
    reads_gaps
        It scores a table with missing cells as it stands, so none are imputed.
    reads_panels
        It allows for clusters and for the past.
    plain
        Makes the textbook tables and regressions that are reported for a run, under this model's
        prior as far as they have one.
    reads_censoring
        It takes a censored cell for a range of values.
    has_prior
        If not, its scorer has no `fit`, and it predicts by the `plain` forms.
    """

    name: str
    title: str
    assumptions: str
    citation: str
    bind: Callable[[Design, ModelOptions], Scorer]
    check: Callable[[Dataset, str], None] = lambda dataset, name: None
    settings: tuple[str, ...] = ()
    is_exact: bool = False
    is_approximate: bool = False
    is_equivalent: bool = False
    reads_gaps: bool = False
    reads_panels: bool = False
    reads_censoring: bool = False
    plain: Callable[[Design, ModelOptions], PlainScorer] = PlainScorer
    has_prior: bool = True


MODELS: dict[str, LocalModel] = {}


def register(model: LocalModel) -> None:
    MODELS[model.name] = model


def has_ess(score: str) -> bool:
    return score in MODELS and "ess" in MODELS[score].settings


def choose_model(dataset: Dataset, options: ModelOptions) -> LocalModel:
    """The model that the options ask for, once it is known to fit them and the columns."""
    names = ["auto", *(name for name in MODELS if name != CUSTOM)]
    if callable(options.score):
        name = CUSTOM
    elif options.score not in names:
        raise InputError(f"`score` is {options.score!r}. Use one of: {', '.join(names)}.")
    else:
        name = _automatic(dataset, options) if options.score == "auto" else options.score
    model = MODELS[name]
    if (dataset.cluster or dataset.time) and not model.reads_panels:
        raise InputError(
            f"The score {name} takes rows to be independent. Leave out `score`, or `cluster` "
            "and `time`."
        )
    model.check(dataset, name)
    if "prior_network" in model.settings and options.prior_network is None:
        raise InputError(
            f"`score={name!r}` needs a prior network. Give `prior_network`, or use bdeu."
        )
    if "prior_network" not in model.settings and options.prior_network is not None:
        raise InputError(f"`prior_network` is for `score='bde'`, not {name}. Leave one out.")
    if unused := [own for own in options.set_for_bge if own not in model.settings]:
        raise InputError(f"`{unused[0]}` is for `score='bge'`, not {name}. Leave one out.")
    if "directions" not in model.settings and options.directions == "shape":
        raise InputError(
            f"`directions='shape'` needs measurements and `score='mixed'`, not {name}. "
            "Leave one out."
        )
    return model


def check_censoring(dataset: Dataset, score: str) -> None:
    """A run under a score that would take limits for values is refused before it starts."""
    censored = [column for column in dataset.all_columns if column.censored is not None]
    if censored and not MODELS[score].reads_censoring:
        raise InputError(
            f"The score {score} would take the censored cells of "
            f"{listed(column.name for column in censored)} for exact values. Use `score='mixed'`, "
            "or leave those columns out with `ignore`."
        )


def may_be_flexible(options: ModelOptions) -> bool:
    """Whether the options leave room for a model of dependent rows."""
    if options.score == "auto":
        return not options.implies_score
    return options.score in MODELS and MODELS[str(options.score)].reads_panels


def _automatic(dataset: Dataset, options: ModelOptions) -> str:
    kinds = {column.kind for column in dataset.columns}
    if options.prior_network is not None:
        return "bde"
    if options.set_for_bge:
        return "bge"
    if dataset.cluster or dataset.time:
        return "mixed"
    return "bdeu" if kinds == {"categorical"} and not _measurements(dataset) else "mixed"


def _measurements(dataset: Dataset) -> list[str]:
    return [column.name for column in dataset.all_columns if column.is_continuous]


def _needs_categories(dataset: Dataset, name: str) -> None:
    if measurements := _measurements(dataset):
        raise InputError(
            f"`score={name!r}` needs categories, but these columns are continuous: "
            f"{listed(measurements)}. Use `score='auto'`, cut them with `bins`, "
            "or name them with `categorical` or `ignore`."
        )


def _needs_numbers(dataset: Dataset, name: str, beside: str = "") -> None:
    if labelled := [column.name for column in dataset.columns if not has_numbers(column)]:
        raise InputError(
            f"`score={name!r}` needs numbers{beside}, but these columns are categories: "
            f"{listed(labelled)}. Use `score='mixed'`, or name them with `covariate` or `ignore`."
        )


def _needs_one_kind(dataset: Dataset, name: str) -> None:
    if measurements := _measurements(dataset):
        _needs_numbers(dataset, name, f" beside the continuous {listed(measurements)}")


def _dirichlet(name: str, title: str, citation: str, *settings: str) -> LocalModel:
    def plain(design: Design, options: ModelOptions) -> PlainScorer:
        return PlainScorer(design, options, DirichletPrior.of(name, design.dataset, options))

    return LocalModel(
        name,
        title,
        "A variable's probabilities may differ freely between combinations of its parents.",
        citation,
        bind=partial(CategoricalScorer, score=name),
        check=_needs_categories,
        settings=settings,
        is_exact=name != "bds",  # Its prior depends on which configurations were seen.
        is_equivalent=name in ("bdeu", "bde"),
        plain=plain,
    )


def _likelihood(name: str, title: str, citation: str) -> LocalModel:
    def bind(design: Design, options: ModelOptions) -> Scorer:
        scorer = GaussianScorer if _measurements(design.dataset) else CategoricalScorer
        return scorer(design, options, name)

    return LocalModel(
        name,
        title,
        "Categories follow tables of probabilities, and measurements linear regressions.",
        citation,
        bind=bind,
        check=_needs_one_kind,
        is_equivalent=True,
        has_prior=False,
    )


def _plain_bge(design: Design, options: ModelOptions) -> PlainScorer:
    coding = gaussian_coding(design.dataset, options)
    plain = PlainScorer(design, options, gaussian=coding.prior)
    plain.numbers |= {
        v: own for v, own in coding.numbers.items() if design.columns[v].is_continuous
    }
    return plain


register(_dirichlet("bdeu", "the BDeu score", "Buntine, 1991", "ess"))
register(
    _dirichlet(
        "bde",
        "the BDe score with a prior network",
        "Heckerman, Geiger and Chickering, 1995",
        "ess",
        "prior_network",
    )
)
register(_dirichlet("bds", "the BDs score", "Scutari, 2016", "ess"))
register(_dirichlet("k2", "the K2 score", "Cooper and Herskovits, 1992"))
register(_likelihood("bic", "the BIC score", "Schwarz, 1978"))
register(_likelihood("aic", "the AIC score", "Akaike, 1974"))
register(_likelihood("loglik", "the unpenalised log likelihood", "Koller and Friedman, 2009"))
register(
    LocalModel(
        "bge",
        "the BGe score",
        "Links are linear, with normal noise. Curved ones can be missed.",
        "Geiger and Heckerman, 2002; Kuipers, Moffa and Heckerman, 2014",
        bind=GaussianScorer,
        check=_needs_numbers,
        settings=BGE_SETTINGS,
        is_exact=True,
        is_equivalent=True,
        plain=_plain_bge,
    )
)
register(
    LocalModel(
        "mixed",
        "a flexible score for mixed data",
        "A variable follows a sum of smooth curves of its parents, with products of pairs and "
        "changes of spread where the data show them. No hidden variable acts on two others.",
        "empirical Bayes regressions on smooth bases, made equal for equivalent DAGs",
        bind=FlexibleScorer,
        settings=("directions",),
        is_approximate=True,
        is_equivalent=True,
        reads_gaps=True,
        reads_panels=True,
        reads_censoring=True,
    )
)
register(
    LocalModel(
        CUSTOM,
        "scores supplied by the user",
        "They are taken as they were given.",
        "",
        bind=CustomScorer,
        check=check_roles,
        reads_gaps=True,  # The function never sees the cells.
        reads_censoring=True,
        has_prior=False,
    )
)

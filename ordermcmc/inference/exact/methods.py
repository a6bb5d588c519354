"""The two exact methods."""

from functools import partial

from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.exact.answers import by_enumeration, by_recursion, solve
from ordermcmc.inference.exact.size import check_enumeration, check_recursion
from ordermcmc.inference.method import Method
from ordermcmc.options import SamplingOptions


def _describe_recursion(options: SamplingOptions, estimates: Estimates) -> str:
    source = "Koivisto and Sood, 2004" if options.weighting == "order" else "Tian and He, 2009"
    if estimates.features["edge"].mcse.any():
        return (
            f"Features were averaged over {estimates.draws.dags.shape[1]:,} independent draws, "
            f"made exact by recursion over subsets ({source})."
        )
    return (
        f"Edge probabilities were computed exactly, by recursion over subsets ({source}); "
        f"other features were counted in {estimates.draws.dags.shape[1]:,} independent draws."
    )


RECURSION = Method(
    "exact",
    "subset recursion",
    "exact",
    partial(solve, by_recursion),
    _describe_recursion,
    check=check_recursion,
    most_pruned=1e-7,
)
ENUMERATION = Method(
    "enumerate",
    "enumeration",
    "exact",
    partial(solve, by_enumeration),
    lambda *_: "All probabilities were computed exactly, by enumerating the DAGs.",
    check=check_enumeration,
    most_pruned=0.0,
)

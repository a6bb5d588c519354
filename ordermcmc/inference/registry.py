"""Every method, by name."""

from dataclasses import replace

from ordermcmc.core.errors import InputError
from ordermcmc.families import FamilyTable
from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.exact.methods import ENUMERATION, RECURSION
from ordermcmc.inference.mcmc.methods import ORDER_MCMC, STRUCTURE_MCMC
from ordermcmc.inference.method import PLAIN, Context, Method
from ordermcmc.inference.search.averaging import HILL_CLIMBING
from ordermcmc.options import SamplingOptions

METHODS = {
    method.name: method
    for method in (ORDER_MCMC, RECURSION, ENUMERATION, STRUCTURE_MCMC, HILL_CLIMBING)
}


def method_of(options: SamplingOptions) -> Method:
    if options.method not in METHODS:
        raise InputError(f"`method` is {options.method!r}. Use one of: {', '.join(METHODS)}.")
    return METHODS[options.method]


def with_weighting(options: SamplingOptions) -> SamplingOptions:
    """The options with their method's default weighting, unless they name one that it has."""
    weightings = method_of(options).weightings
    if options.weighting not in (None, *weightings):
        only = weightings[0].replace("dag", "DAG")
        raise InputError(
            f"`method={options.method!r}` has only {only} weighting. "
            f"Leave out `weighting={options.weighting!r}`."
        )
    return replace(options, weighting=options.weighting or weightings[0])


def estimate(table: FamilyTable, options: SamplingOptions, context: Context = PLAIN) -> Estimates:
    """Run the method that the options name."""
    method, options = method_of(options), with_weighting(options)
    method.check(table.variables, options)
    return method.run(table, options, context)

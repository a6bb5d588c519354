"""The constants of the mixed score. `python -m benchmarks.constants` halves and doubles each.

Limits on work and memory, which are named MOST_…, stand where they apply.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    # A column's terms.
    light_tails: float = 4.5
    """Past this kurtosis, a column's first term moves from its values to its normal scores."""

    lean: float = 0.03
    """So it does if the other columns predict the scores better, by this log ratio of errors."""

    basis_length: float = 2.0
    """A basis has so many cosines times the cube root of the rows."""

    # Which terms are relevant.
    term_rows: float = 2500.0
    """Terms are chosen as if from at most so many rows. Fainter curves are too faint to mislead."""

    least_effect: float = 0.08
    """A relevant block is expected to add at least this share to the variance of the noise."""

    clear_evidence: float = 3.0
    """A block's prior variance grows from 0, and is full at this log Bayes factor."""

    amplitude: float = 3.0
    """The full size is so many times what the block explains, since a family leaves less noise."""

    decay: float = 6.0
    """Past a curve's last clear term, the variances fall by this power."""

    rounds: int = 3
    """Of boosting. A parent may show only when another has been regressed out."""

    heredity: float = 1.0
    """The prior variance of a product of columns that are close to a nonlinear child."""

    closeness: float = 0.3
    """At this relevance to one another, two columns are halfway to close."""

    nonlinearity: float = 0.2
    """If curves and products gain so many nats a row, a column is halfway to nonlinear."""

    # A regression's evidence.
    line_effect: float = 2.0
    """A slope's prior variance is so many times that of the table's typical effect."""

    curve_chance: float = 0.2
    """The prior probability that a parent has a curve."""

    product_chance: float = 0.1
    """The prior probability that some parents have a product."""

    noise_floor: float = 0.001
    """The share of a column's variance that nothing explains. No basis of terms is more exact."""

    # One value for all the orders of a set.
    weak_link: float = 3.0
    """In nats. A pair with much more evidence than this says little of its set's value."""

    best_orders: float = 0.1
    """The weight of a set's best orders, beside a weight of 1 for a pair with no evidence."""

    least_left: float = 0.25
    """A column's curves count half, if the rest of a set leaves only this share of its variance."""

    core: int = 4
    """At least so many parents are tested from both ends. The cost doubles with each."""

    trust: float = 4.0
    """In nats. Given an order, g moves a regression's evidence freely only so far."""

    # What no basis fits.
    curve_error: float = 0.03
    """A link between nonlinear columns must gain so many nats a row. Less may be approximation."""

    order_error: float = 0.015
    """What such links add to τ², since orders differ by their curves' approximation errors too."""


CHOSEN = Constants()

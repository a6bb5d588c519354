"""The constants of the mixed score. `python -m benchmarks.constants` halves and doubles each."""

from typing import NamedTuple


class Constants(NamedTuple):
    line_effect: float = 2.0
    """A slope's prior variance is so many times that of the table's typical effect."""

    curve_chance: float = 0.2
    """The prior probability that a parent has a curve."""

    product_chance: float = 0.1
    """And that some parents have a product."""

    amplitude: float = 3.0
    """A block's prior variance is so many times what it explains, as a family leaves less noise."""

    term_rows: float = 2500.0
    """Terms are chosen as if from at most so many rows. Fainter curves are too faint to mislead."""

    heredity: float = 0.5
    """The prior variance of a product of two columns that are close to a nonlinear child."""

    closeness: float = 0.3
    """At this relevance to one another, two columns are halfway to close."""

    nonlinearity: float = 0.2
    """If curves and products gain so many nats a row, a column is halfway to nonlinear."""

    misfit: float = 0.03
    """Between nonlinear columns, a link must gain so many nats a row. Less may be the curves' misfit."""

    order_misfit: float = 0.015
    """What such links add to τ², as orders differ by the misfit of their curves too."""

    noise_floor: float = 0.001
    """The share of a column's variance that nothing explains. No series of terms is more exact."""

    entropy_share: float = 1.0
    """Parents explain at most this share of a category's entropy."""

    weak_link: float = 3.0
    """In nats. A pair with much more evidence than this says little of its set's value."""

    best_orders: float = 0.1
    """The weight of a set's best orders, beside a weight of 1 for a pair with no evidence."""

    least_left: float = 0.25
    """The curves of a column count half if the others leave this share of its variance."""

    lean: float = 0.03

    core: int = 4
    """So many parents are tested from both ends. The cost doubles with each."""

    light_tails: float = 4.5
    """Up to this kurtosis a column acts by its values, and past it by its normal scores."""


CHOSEN = Constants()

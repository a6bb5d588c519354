"""The links that differ between groups, in sentences."""

from typing import NamedTuple

import pandas as pd

from ordermcmc.queries.sizes.links import PROBABLE
from ordermcmc.views.findings import DOUBTFUL
from ordermcmc.views.names import counted


class Differences(NamedTuple):
    """The table of `difference.csv`, and the `probability` and `prior` that any link differs."""

    by: str
    table: pd.DataFrame
    probability: float
    prior: float
    command: str

    @property
    def listed(self) -> pd.DataFrame:
        return self.table[self.table["probability"] >= DOUBTFUL]

    @property
    def overall(self) -> str:
        return (
            f"Probability that the networks differ by {self.by}, in at least one link: "
            f"{self.probability:.3f} (it was {self.prior:.2f} before the slopes were compared)."
        )

    @property
    def tally(self) -> str:
        probable = int((self.table["probability"] >= PROBABLE).sum())
        if self.listed.empty:
            return "No link differs with a probability of 0.1 or more."
        return (
            f"Of {counted(len(self.table), 'link')} compared: {probable} probably different (0.5 "
            f"or more) and {len(self.listed) - probable} in doubt (0.1 to 0.5)."
        )

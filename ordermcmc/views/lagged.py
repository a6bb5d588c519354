"""The rows of `lagged.csv` as links, for the figures and the page's tables."""

import pandas as pd

from ordermcmc.queries.sizes.links import SizedLink, sized_links
from ordermcmc.result import Result


def lagged_edges(post: Result, table: pd.DataFrame) -> list[SizedLink]:
    """From rows of the lagged table. Only probable edges from another variable have a size."""
    dataset = post.dataset
    variable = {label: number for number, label in enumerate(post.labels)}
    past = {column.past: number for number, column in enumerate(dataset.all_columns)}
    sized = {link[:2]: link for link in sized_links(post).lagged}
    return [
        sized.get(ends) or SizedLink(*ends, row.probability, True, row.lag)
        for row in table.itertuples()
        for ends in [(past[dataset.names[variable[row.source]], row.lag], variable[row.target])]
    ]

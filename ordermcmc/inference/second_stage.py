"""From independent draws of a coarse posterior to draws, and edges, that rest on all the rows."""

import numpy as np

from ordermcmc.core.arrays import Bits
from ordermcmc.inference.counting import batch_means, batches
from ordermcmc.inference.estimates import Draws, Feature
from ordermcmc.inference.given_orders import GivenOrders
from ordermcmc.orders.extensions import orders_given


def second_stage(
    parents: GivenOrders, coarse: Draws, stream: Bits
) -> tuple[Draws, dict[str, Feature]]:
    """The draws are one chain. DAGs that come without an order get one."""
    orders = orders_given(coarse.dags[0], stream) if coarse.orders is None else coarse.orders[0]
    dags, totals = [], []
    for _, batch in batches(coarse):
        edge = np.zeros((parents.variables,) * 2)
        dags.append(parents.draw(orders[batch], stream, edge))
        sums = np.array([[edge, edge + edge.T]])
        totals.append((sums, np.full_like(sums, len(dags[-1]))))
    sums, count, variance = batch_means(totals)
    edges, links = map(Feature, (sums / count).round(12).clip(0, 1), np.sqrt(variance).round(12))
    draws = Draws(np.concatenate(dags)[None], orders[None], independent=True)
    return draws, {"edge": edges, "link": links}

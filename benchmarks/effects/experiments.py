"""How many experiments direct a graph, if `next_experiment` chooses them or chance does."""

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show

SETTLED = 0.9


def experiments_needed(network: om.Network, rows: int, seed: int, at_random: bool) -> int:
    """Until each true edge has its direction, given the link. No variable is set twice."""
    rng, left = np.random.default_rng(seed), list(network.names)
    table = network.simulate(rows, seed=seed).assign(set="")
    while True:
        post = om.exact(table, interventions="set", score="bge", max_parents=3, seed=1, quiet=True)
        edges, links = post.edges, post.links
        if not left or all(edges.loc[edge] >= SETTLED * links.loc[edge] for edge in network.edges):
            return len(network.names) - len(left)
        ranked = rng.permutation(left) if at_random else post.next_experiment().variable
        left.remove(chosen := next(name for name in ranked if name in left))
        arms = [
            network.simulate(rows // 4, do={chosen: value}, seed=rng.integers(2**31))
            for value in (-2, 2)
        ]
        table = pd.concat([table, *(arm.assign(set=chosen) for arm in arms)], ignore_index=True)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--networks", type=int, default=30)
    parser.add_argument("--variables", type=int, default=10)
    parser.add_argument("--rows", type=int, default=1000, help="observed; half as many are set")
    given = parser.parse_args()
    counts = np.zeros((2, given.networks))
    for seed in range(given.networks):
        network = om.examples.random_network(given.variables, kind="gaussian", seed=seed)
        counts[:, seed] = [
            experiments_needed(network, given.rows, seed, way) for way in (False, True)
        ]
    names = "next_experiment", "at random", "saved"
    show(
        [
            {"choice": name, "experiments": own.mean(), "s.e.": own.std(ddof=1) / len(own) ** 0.5}
            for name, own in zip(names, (*counts, counts[1] - counts[0]), strict=True)
        ]
    )


if __name__ == "__main__":
    main()

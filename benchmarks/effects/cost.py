"""CPU seconds for one effect and for all pairs, each asked first of a finished run."""

from copy import copy

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show
from benchmarks.simulated_tables import simulate


def measured(kind: str, rows: int, columns: int) -> dict[str, object]:
    if kind == "categorical":
        table = om.examples.random_network(columns, seed=1).simulate(rows, seed=1)
    else:
        table = simulate(kind, rows, columns, seed=1)[0]
    run, post = cpu_seconds(
        lambda: om.sample(table, seed=1, tolerance=0.03, max_time=15, quiet=True)
    )
    paths = post.table("path").query("probability > 0.5")
    pairs = paths.iloc[:: 1 + len(paths) // 5][["source", "target"]].to_numpy()
    post.effect(*pairs[0], draws=2)  # This loads the kernels. A copy shares none of its fits.
    ones = [cpu_seconds(lambda pair=pair: copy(post).effect(*pair))[0] for pair in pairs]
    every, effects = cpu_seconds(lambda: copy(post).total_effects(min_probability=0))
    return {
        "table": kind,
        "run": run,
        "one effect, median": sorted(ones)[len(ones) // 2],
        "slowest": max(ones),
        "all pairs": every,
        "effects": len(effects),
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--columns", type=int, default=40)
    parser.add_argument("--kinds", nargs="+", default=["categorical", "linear", "all together"])
    given = parser.parse_args()
    show([measured(kind, given.rows, given.columns) for kind in given.kinds])


if __name__ == "__main__":
    main()

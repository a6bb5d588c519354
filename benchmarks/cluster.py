"""A Dask cluster of two local processes beside two threads: result, time and what is sent.

`columns sent` is the most times that one of the first 20 columns went to the cluster; labels also
go once in the scorer's own layout. `shared MB` is all that the stages share: the table, its
completions and, by far the most, the scores.
"""

import pickle
import time
import warnings
from unittest.mock import patch

import numpy as np
from distributed import LocalCluster

import ordermcmc as om
from benchmarks.common import new_parser, show
from benchmarks.simulated_tables import simulate
from ordermcmc.core.shipping import Shipper


def compare(name: str, frame: object, address: str) -> dict[str, object]:
    sent, send = [], Shipper.send

    def noting(self: Shipper, content: object) -> object:
        sent.append(pickle.dumps(content))
        return send(self, content)

    posts, seconds = [], []
    for where in ({"jobs": 2}, {"scheduler": address}):
        om.sample(frame.iloc[:80, :5], quiet=True, **where)  # Loads the kernels.
        with patch.object(Shipper, "send", noting):
            began = time.perf_counter()
            posts.append(om.sample(frame, seed=1, quiet=True, **where))
            seconds.append(time.perf_counter() - began)
    some = [column.values.tobytes() for column in posts[1].dataset.columns[:20]]
    return {
        "table": name,
        "same bytes": posts[0].edges.to_numpy().tobytes() == posts[1].edges.to_numpy().tobytes(),
        "threads s": seconds[0],
        "Dask s": seconds[1],
        "columns sent": max(sum(own.count(column) for own in sent) for column in some),
        "shared MB": sum(map(len, sent)) / 1e6,
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--columns", type=int, default=300, help="of the wide table")
    columns = parser.parse_args().columns
    warnings.simplefilter("ignore")
    labels = om.examples.random_network(30, seed=1).simulate(1000, seed=1)
    tables = {
        f"1,000 × {columns:,} labels": om.examples.random_network(columns, seed=1).simulate(
            1000, seed=1
        ),
        "1,000 × 20 mixed": simulate("all together", 1000, 20, 1000)[0],
        "1,000 × 30 with gaps": labels.mask(np.random.default_rng(1).random(labels.shape) < 0.1),
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        show([compare(name, frame, cluster.scheduler_address) for name, frame in tables.items()])


if __name__ == "__main__":
    main()

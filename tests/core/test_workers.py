"""One seed gives one result, wherever the work is done."""

import multiprocessing
import os
import socket
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ordermcmc as om
from ordermcmc.api.pipeline import run
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import open_workers

FRAME = om.examples.random_network(12, seed=1).simulate(400, seed=1)
OPTIONS = {"seed": 7, "max_parents": 3, "tolerance": 0.01}


@pytest.fixture(scope="module")
def local():
    return om.sample(FRAME, jobs=1, quiet=True, **OPTIONS)


def assert_same(post, local):
    assert post.converged
    assert np.array_equal(post.feature("edge"), local.feature("edge"))
    assert np.array_equal(post.estimates.draws.dags, local.estimates.draws.dags)


def test_threads(local):
    assert_same(om.sample(FRAME, jobs=3, quiet=True, **OPTIONS), local)


def test_a_pool_of_processes(local):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(om.sample(FRAME, executor=pool, quiet=True, **OPTIONS), local)


class KillsAWorker(Progress):
    """Kills the worker that holds the sampler, just as sampling begins."""

    def __init__(self, client):
        self.client, self.killed = client, []

    def stage(self, title):
        if title == "Sampling" and not self.killed:
            holdings = self.client.has_what()
            holder = max(holdings, key=lambda worker: len(holdings[worker]))
            self.killed.append(self.client.run(os.getpid, workers=[holder])[holder])
            os.kill(self.killed[0], 9)


def test_a_dask_cluster_that_loses_a_worker(local):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        saboteur = KillsAWorker(client)
        post = run(FRAME, OPTIONS, scheduler=cluster.scheduler_address, progress=saboteur)
    assert saboteur.killed
    assert_same(post, local)


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("ordermcmc.core.workers.CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(om.InputError, match=address):
            om.sample(FRAME, scheduler=address, quiet=True)


@pytest.fixture
def empty_cluster():
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=0, processes=False, **settings) as cluster:
        yield cluster


class OnWaiting(Progress):
    def __init__(self, act):
        self.act = act

    def note(self, line):
        assert "to get workers" in line
        self.act()


def test_a_cluster_without_workers_is_named(empty_cluster, monkeypatch):
    monkeypatch.setattr("ordermcmc.core.workers.SECONDS_WITHOUT_WORKERS", 0)
    with pytest.raises(om.InputError, match="no workers"):
        run(FRAME, OPTIONS, scheduler=empty_cluster.scheduler_address)


def test_workers_may_come_late(empty_cluster, local):
    waiting = OnWaiting(lambda: empty_cluster.scale(1))
    assert_same(
        run(FRAME, OPTIONS, scheduler=empty_cluster.scheduler_address, progress=waiting), local
    )


def test_a_lost_scheduler_is_named(empty_cluster):
    address = empty_cluster.scheduler_address
    with pytest.raises(om.InputError, match=f"{address} was lost"):
        run(FRAME, OPTIONS, scheduler=address, progress=OnWaiting(empty_cluster.close))


@pytest.mark.parametrize("jobs", [1, 2])
def test_blas_has_one_thread_during_a_run_and_its_own_number_after(jobs):
    def threads():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    with threadpool_limits(2):
        with open_workers(jobs):
            assert threads() == {1}
        assert threads() == {2}

"""A real Dask scheduler and two worker processes on loopback give the local result exactly."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client

import tripshed as ts
from tests.conftest import assert_same_result
from tripshed.core import workers as cluster_module
from tripshed.core.workers import Workers

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started_cluster(tmp_path_factory.mktemp("cluster"), 2) as started:
        yield started


@contextmanager
def started_cluster(folder, size):
    meeting = "--scheduler-file", str(folder / "scheduler.json")
    with ExitStack() as running:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK, *meeting]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            running.enter_context(process)
            running.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(size)]
        with Client(scheduler_file=meeting[1], set_as_default=False, timeout=60) as client:
            client.wait_for_workers(size, timeout=60)
            yield client, workers


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def run(town, scheduler):
    inputs = dict(vars(town))
    return ts.run(inputs.pop("logs"), **inputs, scheduler=scheduler)


def test_the_cluster_gives_the_local_result(cluster, town, town_result):
    client, _ = cluster
    assert_same_result(run(town, client.scheduler.address), town_result)
    assert min(tasks_done(client).values()) > 10


def test_a_path_that_workers_cannot_reach_is_refused(cluster, tmp_path):
    with pytest.raises(ts.OptionError, match="cannot reach"):
        Workers(scheduler=cluster[0]).cluster.check_reaches(tmp_path / "only here")


def test_a_worker_killed_mid_run_changes_nothing(cluster, town, town_result):
    client, workers = cluster
    under_way = sum(tasks_done(client).values()) + 30
    with ThreadPoolExecutor() as background:
        running = background.submit(run, town, client)
        while sum(tasks_done(client).values()) < under_way and not running.done():
            time.sleep(0.01)
        assert not running.done()
        workers[0].kill()
        assert_same_result(running.result(), town_result)
    assert len(tasks_done(client)) == 1


def test_an_unreachable_scheduler_is_named(town, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT_S", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ts.OptionError, match=f"No Dask scheduler answers at {address}"):
            ts.read_trips(town.logs, scheduler=address)


@pytest.mark.parametrize(
    ("allowed_failures", "message"), [(0, "lack of memory"), (3, "Every worker has left")]
)
def test_a_task_that_kills_the_last_worker_is_explained(
    tmp_path, monkeypatch, allowed_failures, message
):
    monkeypatch.setattr(cluster_module, "POLL_S", 0.1)
    monkeypatch.setattr(cluster_module, "WORKER_RETURN_TIMEOUT_S", 0.5)
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", str(allowed_failures))
    with (
        started_cluster(tmp_path, 1) as (client, _),
        pytest.raises(ts.OptionError, match=message),
    ):
        Workers(scheduler=client).map(os._exit, [1])

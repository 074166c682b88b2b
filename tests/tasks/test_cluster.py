"""A real Dask scheduler and workers on loopback, each in a folder of its own."""

import json
import os
import sys
import time
from contextlib import ExitStack

import pytest

from foldwise import InputError, Problem
from foldwise.core import software
from foldwise.flows import modelling_flow
from foldwise.process import run_process
from foldwise.result import Scores
from foldwise.steps.data.loading import load_dataset
from foldwise.tasks import cluster as cluster_module
from foldwise.tasks.cluster import dask_workers
from processes import dead_port, started, wait_for
from support import mixed_table

distributed = pytest.importorskip("distributed")
TABLE = mixed_table(500)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The client, and the workers' processes. The tests below run in order, and use them up."""
    home = tmp_path_factory.mktemp("dask")
    card = home / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    with ExitStack() as stack:

        def start(name, *arguments):
            (home / name).mkdir()
            command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", card]
            options = {"cwd": home / name, "env": environment | {"TMPDIR": str(home / name)}}
            return stack.enter_context(started(command, home / f"{name}.log", **options))

        start("scheduler", "scheduler", "--port", 0)
        workers = [start(name, "worker", "--nthreads", 1, "--no-nanny") for name in "ab"]
        wait_for(lambda: card.exists() and card.read_text(), "the scheduler")
        address = json.loads(card.read_text())["address"]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


@pytest.fixture(scope="module")
def training():
    return load_dataset(Problem(data=TABLE, target="y")).training


def holders(client):
    def holds(dask_worker):
        return any(name.startswith("foldwise") for name in dask_worker.plugins)

    return sum(client.run(holds).values())


def test_rows_reach_each_worker_once_and_leave_with_the_client(cluster, training):
    def where(training):
        time.sleep(0.05)
        return os.getpid(), id(training.rows.table), len(training.rows), training.options.dask

    client, processes = cluster
    with dask_workers(client.scheduler.address, training) as workers:
        seen = {job.result() for job in [workers.submit(where) for _ in range(20)]}
        assert holders(client) == workers.slots == 2
    assert sorted(pid for pid, *_ in seen) == sorted(process.pid for process in processes)
    assert {place[2:] for place in seen} == {(len(training.rows), None)}
    wait_for(lambda: holders(client) == 0, "the rows' removal", 20)


def test_workers_with_other_libraries_are_refused(cluster, training, monkeypatch):
    monkeypatch.setitem(software.software_versions(), "lightgbm", "0.1")
    with (
        dask_workers(cluster[0].scheduler.address, training) as workers,
        pytest.raises(InputError, match=r"lightgbm is .* there and 0\.1 here"),
    ):
        workers.submit(len).result()


def test_the_result_is_the_local_one_though_a_worker_dies(cluster, empty_workspace):
    class DiesInItsThirdJob(distributed.WorkerPlugin):
        def __init__(self, victim):
            self.victim, self.jobs = victim, 0

        def transition(self, key, start, finish, **_):
            self.jobs += finish == "executing"
            if self.jobs == 3 and os.getpid() == self.victim:
                os.kill(self.victim, 9)

    client, processes = cluster
    client.register_plugin(DiesInItsThirdJob(processes[0].pid))
    options = {"data": TABLE, "target": "y", "models": "logistic,lightgbm"}
    local = run_process(Problem(**options))
    address = client.scheduler.address
    spread = modelling_flow(Problem(**options, workspace=empty_workspace, dask=address))
    assert processes[0].poll() == -9
    assert (spread.scores, spread.weights) == (Scores.of(local), local.leaderboard.weights)


def test_a_cluster_that_loses_every_worker_is_an_error(cluster, training, monkeypatch):
    monkeypatch.setattr(cluster_module, "SECONDS_WITHOUT_WORKERS", 0)
    client, processes = cluster
    with dask_workers(client.scheduler.address, training) as workers:
        job = workers.submit(lambda training: time.sleep(60))
        for process in processes:
            process.kill()
        with pytest.raises(InputError, match="no worker"):
            job.result(timeout=60)


def test_a_scheduler_that_is_down_is_explained(training, monkeypatch):
    monkeypatch.setattr("foldwise.core.dask_connection.SECONDS_TO_CONNECT", 0.5)
    with (
        dead_port() as port,
        pytest.raises(InputError, match="cannot be reached"),
        dask_workers(f"tcp://127.0.0.1:{port}", training),
    ):
        pass

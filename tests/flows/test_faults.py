"""What can go wrong around an unattended run, on real processes with their private servers."""

import ctypes
import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import asdict

import pandas as pd
import pytest

from foldwise import Problem
from foldwise.process import run_process
from foldwise.result import Scores
from foldwise.tracking.models import load_model
from foldwise.tracking.registry import champion_of, versions_of
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace
from processes import assert_all_end, dead_port, descendants, names_in, started, wait_for
from support import FOLDWISE, foldwise, foldwise_json, mixed_table


def run_of(trained, models="logistic"):
    options = ["--target", "y", "--models", models, "--workspace", trained.workspace]
    return ["run", trained.data, *options]


def parent_runs(workspace):
    """Oldest first."""
    with open_store(Workspace(workspace)) as store:
        experiments = [e.experiment_id for e in store.client.search_experiments()]
        runs = store.client.search_runs(experiments)
    return [run for run in reversed(runs) if "mlflow.parentRunId" not in run.data.tags]


def ask_prefect(workspace, query, *values):
    with closing(sqlite3.connect(Workspace(workspace).prefect / "prefect.db")) as database:
        return [row[0] for row in database.execute(query, values)]


def flow_state(workspace, run):
    query = "SELECT state_type FROM flow_run WHERE id = ?"
    return ask_prefect(workspace, query, run.data.tags["prefect.flow_run_id"])[0]


def assert_champion_intact(trained):
    model, uri = load_model(Workspace(trained.workspace), trained.name)
    assert uri == trained.result.model_uri
    assert len(model.predict(mixed_table(5))) == 5


def assert_clear_error(done, cause):
    assert done.returncode == 2, done.stderr
    assert cause in done.stderr and "hint:" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_start_up_leaves_nothing(number, trained, tmp_path, bare_environment):
    command = [*FOLDWISE, *run_of(trained)[:-1], tmp_path / "new"]
    with started(command, tmp_path / "log", env=bare_environment) as process:
        server = wait_for(lambda: descendants(process), "the server")
        os.killpg(process.pid, number)
        process.wait(60)
        assert_all_end(server)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_records_it(number, trained_copy, tmp_path, bare_environment):
    workspace, log = Workspace(trained_copy.workspace), tmp_path / "log"
    earlier = set(workspace.cache.glob("*"))
    command = [*FOLDWISE, *run_of(trained_copy, "logistic,forest,lightgbm")]
    with started(command, log, env=bare_environment) as process:
        wait_for(lambda: set(workspace.cache.glob("*")) - earlier, "a finished family")
        server = descendants(process)
        os.killpg(process.pid, number)
        assert process.wait(60) == 130
        assert_all_end(server)
    assert "Traceback" not in log.read_text()
    stopped = parent_runs(workspace)[-1]
    assert (stopped.info.status, flow_state(workspace, stopped)) == ("KILLED", "CRASHED")
    assert_champion_intact(trained_copy)


def test_a_killed_run_is_marked_and_resumed(trained_copy, tmp_path, bare_environment):
    models, workspace = "logistic,knn,lightgbm", Workspace(trained_copy.workspace)
    earlier = set(workspace.cache.glob("*"))
    arguments = run_of(trained_copy, models)
    with started([*FOLDWISE, *arguments], tmp_path / "log", env=bare_environment) as process:
        wait_for(lambda: len(set(workspace.cache.glob("*")) - earlier) > 1, "finished families")
        server = descendants(process)
        process.kill()
        assert_all_end(server)
    assert parent_runs(workspace)[-1].info.status == "RUNNING"
    assert_champion_intact(trained_copy)

    resumed = foldwise_json(*arguments, env=bare_environment)
    _, killed, last = parent_runs(workspace)
    assert (killed.info.status, flow_state(workspace, killed)) == ("KILLED", "CRASHED")
    assert (last.info.status, flow_state(workspace, last)) == ("FINISHED", "COMPLETED")
    states = "SELECT state_name FROM task_run WHERE flow_run_id = ?"
    assert "Cached" in ask_prefect(workspace, states, resumed["flow_run_id"])

    fresh = run_process(Problem(data=trained_copy.data, target="y", models=models))
    assert resumed["scores"] == asdict(Scores.of(fresh))
    rows = mixed_table(50, seed=1)
    pd.testing.assert_frame_equal(
        load_model(workspace, resumed["model_uri"])[0].predict(rows), fresh.predict(rows)
    )


def test_three_runs_at_once_in_a_new_workspace(trained, tmp_path, bare_environment):
    workspace, temporary = tmp_path / "new", tmp_path / "tmp"
    temporary.mkdir()
    environment = bare_environment | {"TMPDIR": str(temporary)}
    options = {"env": environment, "cwd": temporary, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                started(
                    [*FOLDWISE, *run_of(trained)[:-1], workspace, "--name", name, "--json"],
                    tmp_path / f"log{number}",
                    **options,
                )
            )
            for number, name in enumerate(["twin", "twin", "other"])
        ]
        results = [json.loads(process.stdout.read()) for process in processes]
        assert [process.wait() for process in processes] == [0] * 3, results
    assert [run.info.status for run in parent_runs(workspace)] == ["FINISHED"] * 3
    assert sorted(result["promoted"] for result in results[:2]) == [False, True]
    winner = max(results[:2], key=lambda result: result["promoted"])
    with open_store(Workspace(workspace)) as store:
        assert [version.number for version in versions_of(store, "twin")] == [1, 2]
        assert champion_of(store, "twin").uri == winner["model_uri"]
    assert names_in(bare_environment["HOME"]) == names_in(temporary) == []


def test_a_disk_that_fills_during_the_run(trained_copy, bare_environment):
    """No file may grow past the size of the store, which a run's records would need."""
    limit = Workspace(trained_copy.workspace).database.stat().st_size
    done = foldwise(
        *run_of(trained_copy),
        env=bare_environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert_clear_error(done, "the disk is full")
    assert parent_runs(trained_copy.workspace)[0].info.status == "FINISHED"
    assert_champion_intact(trained_copy)


def bound_by_permissions():
    """Root ignores file modes until it gives up the capability to."""
    if os.geteuid() == 0:
        drop_capability, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0) == 0


@pytest.mark.skipif(sys.platform != "linux" and os.geteuid() == 0, reason="root writes anywhere")
def test_a_read_only_workspace_refuses_runs_but_predicts(trained_copy, tmp_path, bare_environment):
    options = {"env": bare_environment, "preexec_fn": bound_by_permissions}
    place = trained_copy.workspace
    subprocess.run(["chmod", "-R", "a-w", place], check=True)
    try:
        assert_clear_error(foldwise(*run_of(trained_copy), **options), "read-only")
        arguments = [trained_copy.name, trained_copy.data, "--output", tmp_path / "out.csv"]
        assert foldwise_json("predict", *arguments, "--workspace", place, **options)["rows"] == 600
    finally:
        subprocess.run(["chmod", "-R", "u+w", place], check=True)


@pytest.mark.parametrize(
    ("variable", "server"), [("MLFLOW_TRACKING_URI", "MLflow"), ("PREFECT_API_URL", "Prefect")]
)
def test_a_server_that_is_down(variable, server, trained_copy, bare_environment):
    with dead_port() as port:
        address = f"http://ann:hunter2pass@127.0.0.1:{port}/api"
        done = foldwise(*run_of(trained_copy), env=bare_environment | {variable: address})
    assert_clear_error(done, f"The {server} server at http://***@127.0.0.1:{port}")
    assert "hunter2pass" not in done.stderr + done.stdout

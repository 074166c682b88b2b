"""Fixtures for the tests that run flows. Under pytest-xdist, each worker has its own."""

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from foldwise.prefect_server import prefect_server, private_server
from foldwise.tracking.store import start_store
from foldwise.tracking.workspace import Workspace
from processes import user_environment
from support import mixed_table


def pytest_configure():
    """No test may reach the servers that a developer's shell points at."""
    for name in list(os.environ):
        if name.startswith("PREFECT_API_") or name in (
            "MLFLOW_TRACKING_URI",
            "MLFLOW_REGISTRY_URI",
        ):
            del os.environ[name]


@pytest.fixture(scope="session")
def shared_prefect(tmp_path_factory):
    """One server, for flows called in this process and for commands that it starts."""
    with prefect_server(tmp_path_factory.mktemp("prefect")) as url:
        yield url


@pytest.fixture(scope="session")
def empty_stores(shared_prefect, tmp_path_factory):
    """A workspace with no runs. A copy saves the seconds that its databases take to make."""
    from prefect import get_client

    workspace = Workspace(tmp_path_factory.mktemp("empty"))
    start_store(workspace)
    with get_client(sync_client=True) as client:
        client.hello()
    workspace.prefect.mkdir()
    shared = private_server(shared_prefect).workspace.prefect / "prefect.db"
    with closing(sqlite3.connect(shared)) as database:
        database.execute("VACUUM INTO ?", [str(workspace.prefect / "prefect.db")])
    with closing(sqlite3.connect(workspace.prefect / "prefect.db")) as database, database:
        for table in ("task_run", "flow_run", "deployment_schedule", "deployment"):
            database.execute(f"DELETE FROM {table}")
    return workspace.root


@pytest.fixture
def empty_workspace(empty_stores, tmp_path):
    """`tmp_path`, made a workspace with no runs."""
    return shutil.copytree(empty_stores, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def bare_environment(tmp_path_factory):
    """A user's environment, with no server set and an empty HOME: pass it as `env=`."""
    return user_environment(tmp_path_factory.mktemp("home"))


@dataclass(frozen=True)
class Trained:
    workspace: Path
    data: Path
    name: str
    result: object


@pytest.fixture(scope="session")
def trained(empty_stores, tmp_path_factory):
    """A workspace whose champion is a logistic model of `mixed_table(600)`. Only read from it."""
    from foldwise import Problem
    from foldwise.flows import modelling_flow

    workspace = shutil.copytree(empty_stores, tmp_path_factory.mktemp("trained") / "workspace")
    data = tmp_path_factory.mktemp("data") / "mixed.csv"
    mixed_table(600).to_csv(data, index=False)
    result = modelling_flow(Problem(data=data, target="y", models="logistic", workspace=workspace))
    assert result.promoted, result.reasons
    return Trained(workspace, data, result.name, result)


@pytest.fixture
def trained_copy(trained, tmp_path):
    """A copy of the `trained` workspace that a test may change."""
    workspace = shutil.copytree(trained.workspace, tmp_path / "workspace", symlinks=True)
    return Trained(workspace, trained.data, trained.name, trained.result)

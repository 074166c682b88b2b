"""Stores in databases: a team's own, and those of other MLflow versions."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sqlalchemy
from alembic import command as alembic
from mlflow import MlflowClient, __version__
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base as FirstTables

from foldwise import InputError
from foldwise.cli.entry import outcome_of
from foldwise.tracking import internals
from foldwise.tracking.experiments import ROOT_VARIABLE, experiment_ids
from foldwise.tracking.models import load_model
from foldwise.tracking.registry import crown, register
from foldwise.tracking.runs import tracked_run
from foldwise.tracking.store import open_store, start_store
from foldwise.tracking.workspace import Workspace
from processes import free_port, names_in, started, wait_for

NEWEST, *_, OLDER = internals.known_revisions()[:6]


def runs(workspace):
    return outcome_of(["runs", "--workspace", str(workspace)])


def execute(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(statement)


@pytest.fixture(scope="module")
def older_store(tmp_path_factory):
    """The tables that an MLflow of five migrations ago makes."""
    database = tmp_path_factory.mktemp("older") / "mlflow.db"
    FirstTables.metadata.create_all(sqlalchemy.create_engine(f"sqlite:///{database}"))
    alembic.upgrade(_get_alembic_config(f"sqlite:///{database}"), OLDER)
    return database


@pytest.fixture
def team_database(trained, tmp_path, monkeypatch):
    """A store with no runs in it, outside any workspace."""
    (tmp_path / "team").mkdir()
    database = shutil.copyfile(Workspace(trained.workspace).database, tmp_path / "team" / "m.db")
    execute(database, "UPDATE experiments SET name = name || ' of old'")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{database}")
    return database


def log_champion(workspace, model):
    with tracked_run(workspace, "churn", "first", "modelling") as run:
        uri = run.log_model(model).uri
        crown(run.store, register(run.store, "churn", uri, run.id, {"target": "y"}, ""))


@pytest.fixture(scope="module")
def model(trained):
    return load_model(Workspace(trained.workspace), "mixed")[0]


@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", None])
def test_an_older_store_of_another_s_is_refused_untouched(
    variable, older_store, trained_copy, monkeypatch, tmp_path
):
    place = tmp_path / "team.db" if variable else Workspace(trained_copy.workspace).database
    before = shutil.copyfile(older_store, place).read_bytes()
    if variable:
        monkeypatch.setenv(variable, f"sqlite:///{place}")
    outcome = runs(trained_copy.workspace)
    assert outcome.status == 2
    assert all(word in outcome.data["error"] for word in ("older", OLDER, NEWEST, __version__))
    assert place.read_bytes() == before


def test_an_older_store_of_our_own_is_upgraded_and_the_old_one_kept(older_store, tmp_path):
    workspace = Workspace(tmp_path)
    workspace.prepare()
    shutil.copyfile(older_store, workspace.database)
    execute(
        workspace.database,
        "INSERT INTO experiments (experiment_id, name, artifact_location, lifecycle_stage)"
        f" VALUES (0, 'Default', '{workspace.artifacts.as_uri()}/0', 'active')",
    )
    before = workspace.database.read_bytes()
    assert runs(tmp_path).status == 0
    assert internals.stored_revision(f"sqlite:///{workspace.database}") == NEWEST
    assert (workspace.home / f"mlflow-{OLDER}.db").read_bytes() == before


def test_a_newer_store_gets_a_message(trained_copy):
    database = Workspace(trained_copy.workspace).database
    execute(database, "UPDATE alembic_version SET version_num = 'f00df00df00d'")
    assert "from a newer MLflow" in runs(trained_copy.workspace).data["error"]


def test_an_empty_file_is_explained(trained_copy):
    workspace = Workspace(trained_copy.workspace)
    workspace.database.write_bytes(b"")
    assert "is empty" in runs(workspace.root).data["error"]
    with pytest.raises(InputError, match="is empty"):
        load_model(workspace, "mixed")


def test_a_file_that_is_no_database_is_named(tmp_path, monkeypatch):
    (tmp_path / "notes.db").write_text("not a database" * 100)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/notes.db")
    assert "notes.db cannot be used: file is not a database" in runs(tmp_path).data["error"]


def test_listing_creates_no_tables(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/new.db")
    assert runs(tmp_path).data["runs"] == []
    assert names_in(tmp_path) == []


def test_models_in_a_shared_sqlite_file_lie_beside_it(model, team_database, tmp_path):
    log_champion(Workspace(tmp_path / "ann"), model)
    shutil.rmtree(tmp_path / "ann")
    assert load_model(Workspace(tmp_path / "bob"), "churn")[0].classes == model.classes

    shutil.rmtree(team_database.with_name("mlartifacts"))
    with pytest.raises(InputError, match="earlier models are not on this machine"):
        log_champion(Workspace(tmp_path / "bob"), model)


def test_an_experiment_s_own_location_is_used_where_it_can_be(model, team_database, tmp_path):
    client = MlflowClient(f"sqlite:///{team_database}")
    client.create_experiment("churn", (tmp_path / "shelf").as_uri())
    log_champion(Workspace(tmp_path / "ann"), model)
    assert len(list((tmp_path / "shelf").rglob("MLmodel"))) == 1

    client.create_experiment("served", "mlflow-artifacts:/7")
    with (
        pytest.raises(InputError, match="only an MLflow server can write there"),
        tracked_run(Workspace(tmp_path / "ann"), "served", "first", "modelling"),
    ):
        pass


def test_every_page_of_experiments_is_read(team_database, tmp_path):
    execute(
        team_database,
        "WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 1209)"
        " INSERT INTO experiments (experiment_id, name, lifecycle_stage, creation_time)"
        " SELECT i, 'e' || i, 'active', i FROM n",
    )
    with open_store(Workspace(tmp_path)) as store:
        assert len(experiment_ids(store)) == 1202
    assert outcome_of(["runs", "e10", "--workspace", str(tmp_path)]).status == 0


def test_a_missing_database_driver_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql+psycopg://ann:pass-4471@127.0.0.1:1/m")
    with pytest.raises(InputError, match=r"pip install 'foldwise\[postgres\]'") as raised:
        start_store(Workspace(tmp_path))
    assert "pass-4471" not in str(raised.value)


def test_a_missing_bucket_driver_is_named(team_database, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    monkeypatch.setenv("MLFLOW_S3_ENDPOINT_URL", "http://127.0.0.1:1")
    monkeypatch.setenv(ROOT_VARIABLE, "s3://models")
    with (
        pytest.raises(InputError, match=r"foldwise\[s3\]"),
        tracked_run(Workspace(tmp_path), "churn", "first", "modelling") as run,
    ):
        run.log_text("", "problem.toml")


def test_postgresql_needs_a_stated_place_for_models(model, postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgres)
    ann, bob = Workspace(tmp_path / "ann"), Workspace(tmp_path / "bob")
    with pytest.raises(InputError, match=ROOT_VARIABLE):
        log_champion(ann, model)
    monkeypatch.setenv(ROOT_VARIABLE, str(tmp_path / "shelf"))
    log_champion(ann, model)
    del os.environ[ROOT_VARIABLE]
    shutil.rmtree(ann.root)
    assert load_model(bob, "churn")[0].classes == model.classes
    assert [each["champion"] for each in runs(bob.root).data["runs"]] == [True]


@pytest.fixture
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None or find_spec("psycopg") is None:
        pytest.skip("PostgreSQL or psycopg is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        if user:
            shutil.chown(folder, user)
        create = [programs / "initdb", "-D", folder / "data", "-U", "ann", "--no-sync"]
        subprocess.run(create, user=user, cwd=folder, check=True, capture_output=True)
        serve = [programs / "postgres", "-D", folder / "data", "-F", "-h", "127.0.0.1", "-p", port]
        with started([*serve, "-k", folder], folder / "log", user=user, cwd=folder) as server:
            wait_for(lambda: "ready to accept" in (folder / "log").read_text(), "PostgreSQL")
            yield f"postgresql+psycopg://ann@127.0.0.1:{port}/postgres"
            server.send_signal(signal.SIGINT)
            server.wait(30)

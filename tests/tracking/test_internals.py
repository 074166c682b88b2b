"""Each thing that foldwise assumes of MLflow beyond its public API.

A failure here means that MLflow has changed: mend src/foldwise/tracking/internals.py.
"""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import mlflow
import pytest
from mlflow.exceptions import MlflowException

from foldwise.tracking import internals
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace
from processes import dead_port
from support import ROOT

ASK_THE_APP = """
import sys
from starlette.testclient import TestClient
from foldwise.tracking.internals import server_app
app = TestClient(server_app(sys.argv[1], sys.argv[1], sys.argv[2]), "http://127.0.0.1")
print(app.get("/api/2.0/mlflow/registered-models/search").text)
"""


@pytest.fixture
def store(trained_copy):
    with open_store(Workspace(trained_copy.workspace)) as opened:
        yield opened


def test_no_other_module_reaches_into_mlflow():
    private = re.compile(r"(from|import) mlflow\.(store|server|utils|tracking\.|\S*\b_)|_MLFLOW_")
    sources = [*ROOT.glob("src/foldwise/**/*.py"), *ROOT.glob("[ft]*s/**/*.py")]
    found = {p.name for p in sources if "tests" not in p.parts and private.search(p.read_text())}
    assert found == {"internals.py"}


def test_the_listed_columns_are_all_that_hold_paths(store):
    database = store.workspace.database
    internals.rewrite_locations(database, lambda place: place.replace("/artifacts/", "/moved/", 1))
    with closing(sqlite3.connect(database)) as connection:
        stale = [line for line in connection.iterdump() if "/mlruns/artifacts/" in line]
    assert stale == [], "MLflow stores paths in a column that LOCATIONS lacks"


def test_the_queries_give_what_the_client_gives(store):
    def read(query, *values):
        return internals.read_row(store.workspace.database, query, *values)

    version = store.client.get_model_version_by_alias("mixed", "champion")
    model = store.client.get_logged_model(version.source.removeprefix("models:/"))
    expected = (int(version.version), version.source, version.run_id)
    assert read(internals.ALIASED_VERSION, "mixed", "champion") == expected
    assert read(internals.LOGGED_MODEL, model.model_id) == (model.artifact_location,)
    run = store.client.get_run(version.run_id)
    assert read(internals.RUN_LOCATION, version.run_id) == (run.info.artifact_uri,)
    default = store.client.get_experiment("0").artifact_location
    assert read(internals.DEFAULT_LOCATION) == (default,)
    origin = (version.run_id, model.name, "go", "mixed", int(version.version))
    assert read(internals.MODEL_ORIGIN, "verdict", version.source) == origin


def test_a_new_store_has_the_newest_known_revision(store):
    assert internals.stored_revision(store.uri) == internals.known_revisions()[0]


def test_the_ui_still_keeps_its_view_under_our_key():
    scripts = Path(mlflow.__file__).parent.glob("server/js/build/static/js/main*.js")
    key, _, version = internals.VIEW_STORAGE_KEY.rpartition("_v")
    assert any(f'key:"{key}",version:{version},' in script.read_text() for script in scripts)


def test_the_default_store_is_changed_and_put_back(store, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///theirs.db")
    with internals.default_store(store.uri):
        assert mlflow.get_tracking_uri() == store.uri
    assert mlflow.get_tracking_uri() == os.environ["MLFLOW_TRACKING_URI"] == "sqlite:///theirs.db"


def test_a_dead_server_fails_the_ping():
    with dead_port() as port, pytest.raises(MlflowException, match="refused"):
        internals.ping(f"http://127.0.0.1:{port}", 5)


def test_a_repository_deletes_files(store, trained):
    run_id = trained.result.run_id
    location = store.client.get_run(run_id).info.artifact_uri
    internals.artifact_repository(location, store.uri).delete_artifacts("scores.json")
    names = {entry.path for entry in store.client.list_artifacts(run_id)}
    assert "scores.json" not in names and "findings.json" in names


def test_the_server_app_shows_the_given_store(store, tmp_path):
    (tmp_path / "here").mkdir()
    command = [sys.executable, "-c", ASK_THE_APP, store.uri, store.workspace.artifacts.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path / "here")
    assert '"mixed"' in done.stdout, done.stderr
    assert list((tmp_path / "here").iterdir()) == []

"""All that foldwise knows of MLflow beyond its public API.

tests/tracking/test_internals.py checks each assumption against the installed MLflow.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

# The columns in which MLflow stores absolute paths.
LOCATIONS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
]
LOGGED_MODEL = (
    "SELECT artifact_location FROM logged_models WHERE model_id = ? AND lifecycle_stage = 'active'"
)
ALIASED_VERSION = (
    "SELECT version, source, run_id FROM model_versions"
    " JOIN registered_model_aliases USING (name, version) WHERE name = ? AND alias = ?"
)

# While one thread has MLflow's default store changed, the environment says so too.
default_store_lock = threading.RLock()


def read_row(database: Path, query: str, *values: str) -> Any:
    """One row of a SQLite store, or None. It takes a millisecond; importing MLflow, seconds."""
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return connection.execute(query, values).fetchone()


def rewrite_locations(database: Path, moved: Callable[[str], str]) -> None:
    """Pass every stored path through `moved`, in one transaction. Writes only if one changes."""
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        places = connection.execute("SELECT artifact_location FROM experiments").fetchall()
        if any(moved(place) != place for (place,) in places if place):
            connection.create_function("moved", 1, lambda place: place and moved(place))
            for table, column in LOCATIONS:
                connection.execute(f"UPDATE {table} SET {column} = moved({column})")


@contextmanager
def default_store(uri: str) -> Iterator[None]:
    """Make a store MLflow's default, where it resolves `models:/`, whichever client is asked."""
    from mlflow.tracking._tracking_service.utils import _use_tracking_uri

    with default_store_lock:
        given = os.environ.get("MLFLOW_TRACKING_URI")
        try:
            with _use_tracking_uri(uri):
                yield
        finally:
            if given:  # MLflow has unset it
                os.environ["MLFLOW_TRACKING_URI"] = given


def ping(uri: str, seconds: float) -> None:
    """Raise unless the server answers at the first try, with MLflow's own TLS settings."""
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    http_request(get_default_host_creds(uri), "/health", "GET", max_retries=0, timeout=seconds)


def artifact_repository(location: str, uri: str) -> Any:
    """The files at a location, with `delete_artifacts`, which the client lacks."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(location, tracking_uri=uri)


def server_app(uri: str, registry_uri: str, artifacts: str) -> Any:
    """The ASGI app of `mlflow server`, which has no way to take a guard. One for each process."""
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=uri,
        _MLFLOW_SERVER_REGISTRY_STORE=registry_uri,
        _MLFLOW_SERVER_ARTIFACT_ROOT=artifacts,
        _MLFLOW_SGI_NAME="uvicorn",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    # The first search would import this, and requests fail that meet it half imported.
    import mlflow.server.auth  # noqa: F401
    from mlflow.server.fastapi_app import create_fastapi_app

    return create_fastapi_app()

"""All that foldwise knows of MLflow beyond its public API.

tests/tracking/test_internals.py checks each assumption against the installed MLflow.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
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
RUN_LOCATION = "SELECT artifact_uri FROM runs WHERE run_uuid = ?"
DEFAULT_LOCATION = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
# Of a logged model: its run, its name there, one tag of that run, and its first registration.
MODEL_ORIGIN = (
    "SELECT source_run_id, model.name, tags.value, version.name, version.version"
    " FROM logged_models AS model"
    " LEFT JOIN tags ON run_uuid = source_run_id AND key = ?1"
    " LEFT JOIN model_versions AS version ON source = ?2"
    " WHERE 'models:/' || model.model_id = ?2 ORDER BY version.creation_time"
)
# Left to itself, the UI shows its pages for generative AI. A browser remembers the choice here.
TRAINING_VIEW = "machine_learning"
VIEW_STORAGE_KEY = "mlflow.workflowType_v1"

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


@cache
def known_revisions() -> list[str]:
    """The versions of the database schema that the installed MLflow knows, its own first."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    scripts = ScriptDirectory(str(Path(db_migrations.__file__).parent))
    return [script.revision for script in scripts.walk_revisions()]


def stored_revision(uri: str) -> str | None:
    """A database's schema version. It is None without MLflow's tables, and empty if unrecorded."""
    import sqlalchemy

    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect() as connection:
        tables = sqlalchemy.inspect(connection).get_table_names()
        if "alembic_version" not in tables:
            return "" if "experiments" in tables else None
        return connection.scalar(sqlalchemy.text("SELECT version_num FROM alembic_version")) or ""


def upgrade(uri: str) -> None:
    """What `mlflow db upgrade` does."""
    import sqlalchemy
    from mlflow.store.db.utils import _upgrade_db

    _upgrade_db(sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool))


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


def ping(uri: str, seconds: float) -> str | None:
    """The server's version, if it tells. Raises unless it answers at the first try."""
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    credentials = get_default_host_creds(uri)
    answer = http_request(
        credentials, "/version", "GET", max_retries=0, timeout=seconds, retry_codes=()
    )
    return answer.text[:20] if answer.ok else None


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

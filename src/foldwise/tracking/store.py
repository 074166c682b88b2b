"""Open the MLflow store: the workspace's own, or the one at MLFLOW_TRACKING_URI."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.core.shell import command
from foldwise.tracking import databases, internals
from foldwise.tracking.workspace import Workspace, causes

if TYPE_CHECKING:
    from mlflow import MlflowClient


SECONDS_TO_ANSWER = 5
SECONDS_BEFORE_RETRIES = (1, 4)
MLFLOW_DEFAULTS = {
    # MLflow's own retries go on for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # It would print the server's address, credentials included.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # It would copy the current folder's pyproject.toml and uv.lock into each model.
    "MLFLOW_UV_AUTO_DETECT": "false",
}
# The modules through which MLflow reaches a store, and what to install for each.
DRIVERS = {
    "psycopg": "foldwise[postgres]",
    "psycopg2": "psycopg2-binary",
    "pymysql": "pymysql",
    "MySQLdb": "mysqlclient",
    "pyodbc": "pyodbc",
    "pymssql": "pymssql",
    "boto3": "foldwise[s3]",
    "botocore": "foldwise[s3]",
    "google": "google-cloud-storage",
    "azure": "azure-storage-blob",
}


class StoreFault(InputError):
    """A server or database of the user's did not do what was asked, perhaps only for now."""


@dataclass(frozen=True)
class Store:
    workspace: Workspace
    client: MlflowClient
    uri: str

    @property
    def is_own(self) -> bool:
        return self.uri == own_uri(self.workspace)


def own_uri(workspace: Workspace) -> str:
    return databases.sqlite_uri(workspace.database)


def tracking_uri(workspace: Workspace) -> str:
    """The store's address. It may hold credentials, so it is never shown or logged as it is."""
    with internals.default_store_lock:
        given = os.environ.get("MLFLOW_TRACKING_URI")
    if not given or databases.sqlite_path(given) == workspace.database:
        return own_uri(workspace)
    return given


def registry_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri(workspace)


def has_store(workspace: Workspace) -> bool:
    """False where nothing has been logged yet, so that a reading command creates nothing."""
    workspace.check_format()
    uri = tracking_uri(workspace)
    if uri == own_uri(workspace):
        return workspace.database.exists()
    with explaining_faults(workspace):
        return not databases.is_database(uri) or databases.has_tables(uri)


def require_store(workspace: Workspace) -> None:
    if not has_store(workspace):
        uri = tracking_uri(workspace)
        place = f"workspace {workspace.root}" if uri == own_uri(workspace) else f"database {uri}"
        raise InputError(
            redacted(f"The {place} holds no runs, and so no model."),
            "Train one with 'foldwise run', or name the right folder with --workspace.",
        )


def reads_directly(workspace: Workspace) -> bool:
    """Whether runs and registry are both in the workspace's own database.

    Reading that directly saves the import of MLflow, and works in a read-only copy.
    """
    return tracking_uri(workspace) == registry_uri(workspace) == own_uri(workspace)


def own_folder(workspace: Workspace, query: str, key: str) -> Path | None:
    """The local folder at the location that a query of the workspace's own database gives."""
    row = databases.read_own(workspace, query, key) if reads_directly(workspace) else None
    if row is None:
        return None
    if (location := databases.relocated(row[0], workspace)) != row[0]:
        # A read-only copy cannot be mended, and need not be.
        with suppress(InputError), workspace.explaining_faults():
            databases.mend_after_move(workspace)
    return databases.local_path(location)


def start_store(workspace: Workspace) -> None:
    """Do the slow part of opening the store ahead of time: import MLflow, and create the tables."""
    with open_store(workspace):
        pass


@contextmanager
def open_store(workspace: Workspace) -> Iterator[Store]:
    """The store, with its faults (disk, rights, a server that is down) raised as InputError."""
    workspace.check_format()
    for name, value in MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    if "MLFLOW_LOGGING_LEVEL" not in os.environ:
        for name in ("mlflow", "alembic"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        logging.getLogger("urllib3").setLevel(logging.ERROR)
    uri, registry = tracking_uri(workspace), registry_uri(workspace)
    with explaining_faults(workspace):
        for each in dict.fromkeys([uri, registry]):
            _make_ready(workspace, each)
        yield Store(workspace, MlflowClient(uri, registry), uri)


def _make_ready(workspace: Workspace, uri: str) -> None:
    if uri == own_uri(workspace):
        if not workspace.database.exists():
            databases.create_own(workspace)
        databases.check_own(workspace)
        databases.mend_after_move(workspace)
    elif databases.is_database(uri):
        databases.check_foreign(uri)
    elif uri.startswith("http"):
        internals.ping(uri, SECONDS_TO_ANSWER)


@contextmanager
def explaining_faults(workspace: Workspace) -> Iterator[None]:
    """Turn what the store's libraries raise into an InputError, however they wrap it."""
    with workspace.explaining_faults():
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            if reads_directly(workspace) or not (fault := _fault(tracking_uri(workspace), error)):
                raise
            raise fault from None


def _fault(uri: str, error: Exception) -> InputError | None:
    *_, first = causes(error)
    place = f"The MLflow {'store' if databases.is_database(uri) else 'server'} at {uri}"
    missing = (first.name or "").partition(".")[0] if isinstance(first, ImportError) else ""
    if missing in DRIVERS:
        return InputError(
            redacted(f"{place} needs the driver {missing}."),
            f"Install it: {command('pip', 'install', DRIVERS[missing])}",
        )
    library = type(error).__module__.partition(".")[0]
    if library not in ("mlflow", "requests", "sqlalchemy", *DRIVERS):
        return None
    reason = str(first).partition("\n")[0][:300].rstrip(".")
    return StoreFault(
        redacted(f"{place} cannot be used: {reason}."),
        "Start it or check its credentials, or unset MLFLOW_TRACKING_URI to use the workspace.",
    )


def with_retries[T](workspace: Workspace, read: Callable[[], T]) -> T:
    """Read from the store, and try again after a fault that may pass."""
    for seconds in SECONDS_BEFORE_RETRIES:
        with suppress(StoreFault), explaining_faults(workspace):
            return read()
        time.sleep(seconds)
    with explaining_faults(workspace):
        return read()


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Pass over the MLflow errors that have one of these codes."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code not in codes:
            raise


def all_pages(search: Callable[..., Any], **arguments: Any) -> list[Any]:
    """All that one of the client's `search_` methods finds."""
    page = search(**arguments)
    found = list(page)
    while page.token:
        page = search(**arguments, page_token=page.token)
        found += page
    return found

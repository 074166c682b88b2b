"""Open the MLflow store: the workspace's own, or the one at MLFLOW_TRACKING_URI."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote
from uuid import uuid4

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.tracking.workspace import Workspace, causes

if TYPE_CHECKING:
    from mlflow import MlflowClient

SECONDS_TO_ANSWER = 5
MLFLOW_DEFAULTS = {
    # MLflow's own retries go on for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # It would print the server's address, credentials included.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
# MLflow stores these as absolute paths.
LOCATIONS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
]
# Without it, the UI opens an experiment as one of language models.
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
ARTIFACTS = "/mlruns/artifacts/"

# While one thread has MLflow's default store changed, the environment says so too.
_default_store = threading.RLock()


@dataclass(frozen=True)
class Store:
    workspace: Workspace
    client: "MlflowClient"
    uri: str

    @property
    def is_own(self) -> bool:
        return self.uri == own_uri(self.workspace)

    @contextmanager
    def as_default(self) -> Iterator[None]:
        """MLflow resolves a `models:/` URI in its default store, whichever client is asked."""
        from mlflow.tracking._tracking_service.utils import _use_tracking_uri

        with _default_store:
            given = os.environ.get("MLFLOW_TRACKING_URI")
            try:
                with _use_tracking_uri(self.uri):
                    yield
            finally:
                if given:  # MLflow has unset it
                    os.environ["MLFLOW_TRACKING_URI"] = given

    def experiment_id(self, name: str) -> str:
        """The experiment is created on first use."""
        with self.workspace.lock("experiments"):
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None:
                # A server chooses the place itself; a bare database would choose ./mlruns.
                served = self.uri.startswith(("http", "databricks"))
                place = None if served else (self.workspace.artifacts / uuid4().hex[:12]).as_uri()
                with unless_it_exists():
                    return self.client.create_experiment(name, place, EXPERIMENT_TAGS)
                experiment = self.client.get_experiment_by_name(name)
        assert experiment is not None
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"The experiment '{name}' has been deleted in MLflow.",
                f"Run 'mlflow experiments restore -x {experiment.experiment_id}', or use --name.",
            )
        return str(experiment.experiment_id)


def own_uri(workspace: Workspace) -> str:
    return f"sqlite:///{quote(str(workspace.database))}"


def tracking_uri(workspace: Workspace) -> str:
    """The store's address. It may hold credentials, so it is never shown or logged as it is."""
    with _default_store:
        given = os.environ.get("MLFLOW_TRACKING_URI")
    if not given:
        return own_uri(workspace)
    path = Path(unquote(given.removeprefix("sqlite:///")))
    names_own = given.startswith("sqlite:///") and path.resolve() == workspace.database
    return own_uri(workspace) if names_own else given


def has_store(workspace: Workspace) -> bool:
    """False where nothing has been logged yet, so that a reading command creates nothing."""
    workspace.check_format()
    return tracking_uri(workspace) != own_uri(workspace) or workspace.database.exists()


def require_store(workspace: Workspace) -> None:
    if not has_store(workspace):
        raise InputError(
            f"The workspace {workspace.root} holds no runs, and so no model.",
            "Train one with 'foldwise run', or name the right folder with --workspace.",
        )


def prepare_store(workspace: Workspace) -> str:
    """Create the workspace's store, or mend it after a move, and give the store's address."""
    workspace.check_format()
    uri = tracking_uri(workspace)
    if uri == own_uri(workspace):
        if not workspace.database.exists():
            workspace.prepare()
        with workspace.explaining_faults():
            workspace.create_database(workspace.database, "mlflow")
            _settle_in(workspace)
        with suppress(OSError):  # the user's own mlflow.db is there, or links are not possible
            (workspace.root / "mlflow.db").symlink_to("mlruns/mlflow.db")
    return uri


def import_mlflow() -> None:
    """Do the slow part of opening a store ahead of time."""
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401


@contextmanager
def open_store(workspace: Workspace) -> Iterator[Store]:
    """The store, with its faults (disk, rights, a server that is down) raised as InputError."""
    for name, value in MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    uri = prepare_store(workspace)
    from mlflow import MlflowClient

    if "MLFLOW_LOGGING_LEVEL" not in os.environ:
        for name in ("mlflow", "alembic"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        logging.getLogger("urllib3").setLevel(logging.ERROR)
    own = uri == own_uri(workspace)
    try:
        with workspace.explaining_faults():
            if uri.startswith("http"):
                _probe(uri)
            registry = os.environ.get("MLFLOW_REGISTRY_URI") or uri
            yield Store(workspace, MlflowClient(uri, registry), uri)
    except InputError:
        raise
    except Exception as error:
        if own or not _comes_from_store(error):
            raise
        reason = str(list(causes(error))[-1]).partition("\n")[0][:300]
        raise InputError(
            redacted(f"The MLflow server at {uri} cannot be used: {reason}."),
            "Start it or check its credentials, or unset MLFLOW_TRACKING_URI to use the workspace.",
        ) from None


@contextmanager
def unless_it_exists() -> Iterator[None]:
    """Another machine may have created the same thing a moment ago."""
    with _ignoring("RESOURCE_ALREADY_EXISTS"):
        yield


@contextmanager
def unless_it_is_missing() -> Iterator[None]:
    with _ignoring("RESOURCE_DOES_NOT_EXIST"):
        yield


@contextmanager
def _ignoring(code: str) -> Iterator[None]:
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code != code:
            raise


def all_pages(search: Callable[..., Any], **arguments: Any) -> list[Any]:
    """All that one of the client's `search_` methods finds."""
    page = search(**arguments)
    found = list(page)
    while page.token:
        page = search(**arguments, page_token=page.token)
        found += page
    return found


def _comes_from_store(error: BaseException) -> bool:
    return type(error).__module__.partition(".")[0] in ("mlflow", "requests", "sqlalchemy")


def _probe(uri: str) -> None:
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    credentials = get_default_host_creds(uri)
    http_request(credentials, "/health", "GET", max_retries=0, timeout=SECONDS_TO_ANSWER)


def relocated(location: str, workspace: Workspace) -> str:
    """Where an artifact of the workspace's own store is now, wherever it was written."""
    _, found, inner = location.rpartition(ARTIFACTS)
    is_ours = found and location.startswith("file:")
    return f"{workspace.artifacts.as_uri()}/{inner}" if is_ours else location


def _settle_in(workspace: Workspace) -> None:
    """Point every stored path at this workspace, in one transaction."""
    with closing(sqlite3.connect(workspace.database, timeout=30)) as database, database:
        places = [row[0] for row in database.execute("SELECT artifact_location FROM experiments")]
        if not places:
            # MLflow would put its default experiment under the current folder.
            database.execute(
                "INSERT OR IGNORE INTO experiments (experiment_id, name, artifact_location,"
                " lifecycle_stage, creation_time, last_update_time, workspace)"
                " VALUES (0, 'Default', :place, 'active', :now, :now, 'default')",
                {"place": (workspace.artifacts / "0").as_uri(), "now": int(time.time() * 1000)},
            )
        if any(relocated(place, workspace) != place for place in places if place):
            database.create_function("relocated", 1, lambda p: p and relocated(p, workspace))
            for table, column in LOCATIONS:
                database.execute(f"UPDATE {table} SET {column} = relocated({column})")

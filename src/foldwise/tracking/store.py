"""Open the MLflow store: the workspace's own, or the one at MLFLOW_TRACKING_URI."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlparse
from uuid import uuid4

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.tracking import internals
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
    # It would copy the current folder's pyproject.toml and uv.lock into each model.
    "MLFLOW_UV_AUTO_DETECT": "false",
}
# Without it, the UI opens an experiment as one of language models.
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
ARTIFACTS = "/mlruns/artifacts/"


@dataclass(frozen=True)
class Store:
    workspace: Workspace
    client: "MlflowClient"
    uri: str

    @property
    def is_own(self) -> bool:
        return self.uri == own_uri(self.workspace)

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
    with internals.default_store_lock:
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
        with workspace.explaining_faults():
            if not workspace.database.exists():
                _create_database(workspace)
            internals.rewrite_locations(workspace.database, lambda old: relocated(old, workspace))
        with suppress(OSError):  # the user's own mlflow.db is there, or links are not possible
            (workspace.root / "mlflow.db").symlink_to("mlruns/mlflow.db")
    return uri


def reads_directly(workspace: Workspace) -> bool:
    """Whether runs and registry are both in the workspace's own database.

    Reading that directly saves the import of MLflow, and works in a read-only copy.
    """
    registry = os.environ.get("MLFLOW_REGISTRY_URI")
    return not registry and tracking_uri(workspace) == own_uri(workspace)


def read_own(workspace: Workspace, query: str, *values: str) -> Any:
    with workspace.explaining_faults():
        return internals.read_row(workspace.database, query, *values)


def own_folder(workspace: Workspace, query: str, key: str) -> Path | None:
    """The local folder at the location that a query of the workspace's own database gives."""
    row = read_own(workspace, query, key)
    if row is None or not row[0].startswith("file:"):
        return None
    if (location := relocated(row[0], workspace)) != row[0]:
        with suppress(InputError):  # a read-only copy cannot be mended, and need not be
            prepare_store(workspace)
    return Path(unquote(urlparse(location).path))


def start_store(workspace: Workspace) -> None:
    """Do the slow part of opening the store ahead of time: import MLflow, and create the tables."""
    with open_store(workspace):
        pass


def _client(uri: str, registry_uri: str | None = None) -> "MlflowClient":
    for name, value in MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    if "MLFLOW_LOGGING_LEVEL" not in os.environ:
        for name in ("mlflow", "alembic"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        logging.getLogger("urllib3").setLevel(logging.ERROR)
    return MlflowClient(uri, registry_uri or uri)


def _create_database(workspace: Workspace) -> None:
    """Let MLflow create its tables in a draft, so that no one meets them half made."""
    workspace.prepare()
    with workspace.lock("store"):
        if workspace.database.exists():
            return
        # MLflow keeps a connection for each address, so no draft's name may come twice.
        with TemporaryDirectory(prefix=".draft-", dir=workspace.home) as folder:
            draft = Path(folder, workspace.database.name)
            _client(f"sqlite:///{quote(str(draft))}")
            # MLflow has put its default experiment under the current folder.
            internals.rewrite_locations(draft, lambda _: (workspace.artifacts / "0").as_uri())
            draft.replace(workspace.database)


@contextmanager
def open_store(workspace: Workspace) -> Iterator[Store]:
    """The store, with its faults (disk, rights, a server that is down) raised as InputError."""
    uri = prepare_store(workspace)
    own = uri == own_uri(workspace)
    try:
        with workspace.explaining_faults():
            if uri.startswith("http"):
                internals.ping(uri, SECONDS_TO_ANSWER)
            yield Store(workspace, _client(uri, os.environ.get("MLFLOW_REGISTRY_URI")), uri)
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


def relocated(location: str, workspace: Workspace) -> str:
    """Where an artifact of the workspace's own store is now, wherever it was written."""
    _, found, inner = location.rpartition(ARTIFACTS)
    is_ours = found and location.startswith("file:")
    return f"{workspace.artifacts.as_uri()}/{inner}" if is_ours else location

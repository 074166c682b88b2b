"""MLflow's SQL stores: create the workspace's own, and refuse one of another MLflow version.

Left to itself, MLflow migrates an older database as it opens it, and the older MLflow can then
no longer read it.
"""

import shutil
import sqlite3
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, unquote, urlparse

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.core.shell import command
from foldwise.core.stopwatch import progress
from foldwise.tracking import internals
from foldwise.tracking.workspace import Workspace

DIALECTS = ("sqlite", "postgresql", "mysql", "mssql")
ARTIFACTS = "/mlruns/artifacts/"
# Without it, the UI takes an experiment for one of language models.
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}


def sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"


def sqlite_path(uri: str) -> Path | None:
    """The file that a SQLite address names."""
    if not uri.startswith("sqlite:///"):
        return None
    return Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()


def local_path(location: str) -> Path | None:
    """The folder that an artifact location names, if it is on this machine's file system."""
    if location.startswith("file:"):
        return Path(unquote(urlparse(location).path))
    return None if urlparse(location).scheme else Path(location)


def is_database(uri: str) -> bool:
    return uri.partition(":")[0].partition("+")[0] in DIALECTS


def create_own(workspace: Workspace) -> None:
    """Let MLflow create its tables in a draft, so that no one meets them half made."""
    from mlflow import MlflowClient

    workspace.prepare()
    with workspace.lock("store"):
        if workspace.database.exists():
            return
        for left_by_a_kill in workspace.home.glob(".draft-*"):
            shutil.rmtree(left_by_a_kill)
        # MLflow keeps a connection for each address, so no draft's name may come twice.
        with TemporaryDirectory(prefix=".draft-", dir=workspace.home) as folder:
            draft = Path(folder, workspace.database.name)
            client = MlflowClient(sqlite_uri(draft))
            for key, value in EXPERIMENT_TAGS.items():
                client.set_experiment_tag("0", key, value)
            # MLflow has put its default experiment under the current folder.
            internals.rewrite_locations(draft, lambda _: (workspace.artifacts / "0").as_uri())
            draft.replace(workspace.database)


def read_own(workspace: Workspace, query: str, *values: str) -> Any:
    """One row of the workspace's own database, read without MLflow."""
    with workspace.explaining_faults():
        try:
            return internals.read_row(workspace.database, query, *values)
        except sqlite3.OperationalError as error:
            if "no such" not in str(error):
                raise
            check_own(workspace)
            return internals.read_row(workspace.database, query, *values)


def relocated(location: str, workspace: Workspace) -> str:
    """Where an artifact of the workspace's own store is now, wherever it was written."""
    _, found, inner = location.rpartition(ARTIFACTS)
    is_ours = found and location.startswith("file:")
    return f"{workspace.artifacts.as_uri()}/{inner}" if is_ours else location


def mend_after_move(workspace: Workspace) -> None:
    internals.rewrite_locations(workspace.database, lambda old: relocated(old, workspace))


def check_own(workspace: Workspace) -> None:
    """Bring the workspace's database up to this MLflow, if foldwise created it; else refuse."""
    database, uri = workspace.database, sqlite_uri(workspace.database)
    revision = internals.stored_revision(uri)
    if revision is None:
        raise InputError(
            f"The store {database} is empty: it holds none of MLflow's tables.",
            "Restore it from a backup, or delete it to start with no runs.",
        )
    if revision in internals.known_revisions()[1:] and _made_by_foldwise(workspace):
        with workspace.lock("store"):
            if internals.stored_revision(uri) == revision:
                backup = shutil.copyfile(database, database.with_name(f"mlflow-{revision}.db"))
                progress.info(f"Upgrading the store for this MLflow; {backup} keeps the old one.")
                internals.upgrade(uri)
        return
    require_this_version(uri, revision)


def _made_by_foldwise(workspace: Workspace) -> bool:
    row = internals.read_row(workspace.database, internals.DEFAULT_LOCATION)
    return row is not None and row[0].endswith(f"{ARTIFACTS}0")


def has_tables(uri: str) -> bool:
    path = sqlite_path(uri)
    return (path is None or path.exists()) and internals.stored_revision(uri) is not None


def check_foreign(uri: str) -> None:
    """Refuse a database that MLflow would migrate, or could not read. An empty one is fine."""
    if has_tables(uri):
        require_this_version(uri, internals.stored_revision(uri))


def require_this_version(uri: str, revision: str | None) -> None:
    import mlflow

    newest, *older = internals.known_revisions()
    if revision == newest:
        return
    is_older = revision in older or not revision
    problem = (
        f"The store {uri} is from {'an older' if is_older else 'a newer'} MLflow: its schema has "
        f"version {revision or 'none'}, and the installed MLflow {mlflow.__version__} has {newest}."
    )
    if not is_older:
        raise InputError(redacted(problem), "Install the MLflow version that wrote the store.")
    upgrade = command("mlflow", "db", "upgrade", redacted(uri))
    raise InputError(
        redacted(f"{problem} foldwise does not migrate a store that it did not create."),
        "Point MLFLOW_TRACKING_URI at the team's MLflow server, or install its MLflow version. "
        f"Or back it up, upgrade every user, and run: {upgrade}",
    )

"""Log a model, and find one again by its name or URI."""

import os
import re
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlparse
from zipfile import BadZipFile

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.tracking.liveness import scratch_folder
from foldwise.tracking.pyfunc import STORED, save_pyfunc
from foldwise.tracking.registry import CHAMPION, champion_of, no_champion
from foldwise.tracking.store import (
    Store,
    open_store,
    own_uri,
    prepare_store,
    relocated,
    require_store,
    tracking_uri,
)
from foldwise.tracking.workspace import Workspace

if TYPE_CHECKING:
    from foldwise.runtime.model import Model
    from foldwise.tracking.runs import Run


@dataclass(frozen=True)
class LoggedModel:
    uri: str
    bytes: int


def log_model(
    run: "Run", model: "Model", name: str, extra_files: Mapping[str, str | Path], folder: Path
) -> LoggedModel:
    from mlflow.entities import LoggedModelOutput

    client = run.store.client
    model_id = client.create_logged_model(run.experiment_id, name, run.id).model_id
    try:
        save_pyfunc(model, folder, run.id, model_id)
        for file_name, content in extra_files.items():
            data = content.read_bytes() if isinstance(content, Path) else content.encode()
            (folder / file_name).write_bytes(data)
        client.log_model_artifacts(model_id, str(folder))
    except Exception:
        client.finalize_logged_model(model_id, "FAILED")
        raise
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run.id, [LoggedModelOutput(model_id, step=0)])
    return LoggedModel(f"models:/{model_id}", folder_bytes(folder / STORED))


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def load_model(workspace: Workspace, reference: str) -> tuple["Model", str]:
    """The champion of a name, or the model at an MLflow URI or in a folder; and its URI."""
    from foldwise.runtime.storage import NewerFormat
    from foldwise.runtime.storage import load_model as load_stored

    with model_folder(workspace, reference) as (folder, uri):
        if not (folder / STORED).is_dir():
            raise InputError(
                redacted(f"{reference} holds no foldwise model; it may have been pruned."),
                "'foldwise runs' lists the models that there are.",
            )
        try:
            return load_stored(folder / STORED), uri
        except NewerFormat as error:
            raise InputError(str(error), "Upgrade foldwise.") from None
        except (OSError, JSONDecodeError, BadZipFile) as error:
            raise InputError(
                redacted(f"The files of the model {reference} are damaged: {error}."),
                "Restore them from a backup, or roll back with 'foldwise promote NAME VERSION'.",
            ) from None


@contextmanager
def model_folder(workspace: Workspace, reference: str) -> Iterator[tuple[Path, str]]:
    """A local folder that holds the MLflow model while the block lasts, and the model's URI."""
    is_uri = bool(re.match(r"[\w-]+:/", reference))
    if not is_uri and ("/" in reference or Path(reference, "MLmodel").is_file()):
        yield Path(reference), reference
        return
    require_store(workspace)
    if found := _in_own_store(workspace, reference):
        yield found
        return
    with open_store(workspace) as store:
        uri = reference
        if not is_uri:
            champion = champion_of(store, reference)
            if champion is None:
                raise no_champion(store, reference)
            uri = champion.uri
        workspace.prepare()
        with scratch_folder(store) as scratch:
            try:
                yield _downloaded(store, uri, scratch / "model"), uri
            finally:
                shutil.rmtree(scratch, ignore_errors=True)


def _downloaded(store: Store, uri: str, folder: Path) -> Path:
    from mlflow.artifacts import download_artifacts
    from mlflow.exceptions import MlflowException

    try:
        with store.as_default():
            return Path(download_artifacts(uri, dst_path=str(folder)))
    except (MlflowException, FileNotFoundError) as error:
        raise InputError(
            redacted(f"The model {uri} cannot be loaded: {error}"),
            "Give a name that 'foldwise runs' lists, or a URI such as models:/NAME/1.",
        ) from None


def _in_own_store(workspace: Workspace, reference: str) -> tuple[Path, str] | None:
    """Look up the usual references directly.

    This saves a prediction the import of MLflow, and works in a read-only copy of a workspace.
    """
    if tracking_uri(workspace) != own_uri(workspace) or os.environ.get("MLFLOW_REGISTRY_URI"):
        return None
    name = reference.removeprefix("models:/").removesuffix(f"@{CHAMPION}")
    if reference == f"models:/{name}":
        query = (
            "SELECT artifact_location, 'models:/' || model_id FROM logged_models"
            " WHERE model_id = :name AND lifecycle_stage = 'active'"
        )
    else:
        query = (
            "SELECT storage_location, source FROM model_versions"
            " JOIN registered_model_aliases USING (name, version)"
            " WHERE name = :name AND alias = :alias"
        )
    with (
        workspace.explaining_faults(),
        closing(sqlite3.connect(workspace.database, timeout=30)) as database,
    ):
        row = database.execute(query, {"name": name, "alias": CHAMPION}).fetchone()
    if row is None or not row[0].startswith("file:"):
        return None
    if (location := relocated(row[0], workspace)) != row[0]:
        with suppress(InputError):  # a read-only copy cannot be mended, and need not be
            prepare_store(workspace)
    return Path(unquote(urlparse(location).path)), row[1]

"""Log a model so that plain MLflow can load it anywhere, and load one back."""

import os
import re
import shutil
import sqlite3
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlparse

from foldwise.credentials import redacted
from foldwise.errors import InputError
from foldwise.tracking.liveness import scratch_folder
from foldwise.tracking.registry import CHAMPION, champion_of, no_champion
from foldwise.tracking.store import (
    Store,
    open_store,
    own_uri,
    relocated,
    require_store,
    tracking_uri,
)
from foldwise.workspace import Workspace

if TYPE_CHECKING:
    from foldwise.runtime.model import Model
    from foldwise.tracking.runs import Run

PACKAGE = Path(__file__).parents[1]
LOADER = "foldwise_model"
STORED = Path("data", "model")


@dataclass(frozen=True)
class LoggedModel:
    uri: str
    bytes: int


def log_model(
    run: "Run", model: "Model", name: str, extra_files: Mapping[str, str | Path], staging: Path
) -> LoggedModel:
    from mlflow.entities import LoggedModelOutput

    client = run.store.client
    model_id = client.create_logged_model(run.experiment_id, name, run.id).model_id
    try:
        folder = save_pyfunc(model, staging, run.id, model_id)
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


def save_pyfunc(
    model: "Model", staging: Path, run_id: str | None = None, model_id: str | None = None
) -> Path:
    """Write the model, its code and its requirements as an MLflow model under `staging`."""
    import mlflow.pyfunc
    from mlflow.models import Model as Description

    from foldwise.runtime.storage import requirements, save_model

    stored, folder = staging / STORED.name, staging / "pyfunc"
    stored.mkdir()
    save_model(model, stored)
    shipped = staging / "shipped" / "foldwise"
    # Estimators are shipped always: they are small, and a model may hold one at any depth.
    for part in ("runtime", "estimators"):
        shutil.copytree(
            PACKAGE / part, shipped / part, ignore=shutil.ignore_patterns("__pycache__")
        )
    (shipped / "__init__.py").touch()
    shutil.copyfile(PACKAGE / "tracking" / "pyfunc_loader.py", staging / f"{LOADER}.py")
    # It warns that no input example is given: that would put a row of the user's in the model.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=LOADER,
            data_path=str(stored),
            code_paths=[str(staging / f"{LOADER}.py"), str(shipped.parent)],
            signature=_signature(model),
            pip_requirements=requirements(model),
            mlflow_model=Description(run_id=run_id, model_id=model_id),
        )
    return folder


def _signature(model: "Model") -> Any:
    """MLflow enforces it before the model sees a cell, so it leaves the types to the model, and
    lets a column whose header was tidied come under either name."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    written_as = model.layout.get("written_as", {})
    columns: list[Any] = []
    for column in model.columns:
        names = dict.fromkeys([column.name, written_as.get(column.name) or column.name])
        columns += [ColSpec(AnyType(), name, required=len(names) == 1) for name in names]
    return ModelSignature(Schema(columns))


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
    return Path(unquote(urlparse(relocated(row[0], workspace)).path)), row[1]

"""Find a model by its name or URI, and load it."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.tracking import databases, internals
from foldwise.tracking.liveness import scratch_folder
from foldwise.tracking.pyfunc import STORED
from foldwise.tracking.registry import CHAMPION, champion_of, no_champion
from foldwise.tracking.store import (
    Store,
    has_store,
    open_store,
    own_folder,
    reads_directly,
    require_store,
)
from foldwise.tracking.workspace import Workspace

if TYPE_CHECKING:
    from foldwise.runtime.model import Model

NO_SUCH_MODEL = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


@dataclass(frozen=True)
class Champion:
    version: int
    uri: str
    run_id: str


def current_champion(workspace: Workspace, name: str) -> Champion | None:
    """The version that a name's champion is now. Cheap enough to poll."""
    if not has_store(workspace):
        return None
    if reads_directly(workspace):
        row = databases.read_own(workspace, internals.ALIASED_VERSION, name, CHAMPION)
        return Champion(*row) if row else None
    with open_store(workspace) as store:
        found = champion_of(store, name)
    return Champion(found.number, found.uri, found.run_id) if found else None


def load_model(workspace: Workspace, reference: str) -> tuple[Model, str]:
    """The champion of a name, or the model at an MLflow URI or in a folder; and its URI."""
    from foldwise.runtime.storage import NewerFormat, OtherPython
    from foldwise.runtime.storage import load_model as load_stored
    from foldwise.runtime.trust import TRUST_VARIABLE, UntrustedModel

    with model_folder(workspace, reference) as (folder, uri):
        if not (folder / STORED).is_dir():
            raise InputError(
                redacted(f"{reference} holds no foldwise model; it may have been pruned."),
                "'foldwise runs' lists the models that there are.",
            )
        try:
            # Whoever can write the workspace's own files can also write its cache of pickles.
            is_own = folder.resolve().is_relative_to(workspace.artifacts.resolve())
            return load_stored(folder / STORED, allow_pickle=is_own), uri
        except UntrustedModel as error:
            raise InputError(
                redacted(f"The model {reference} is not loaded. {error}"),
                f"If it is your own, or you trust its maker, set {TRUST_VARIABLE}=1.",
            ) from None
        except OtherPython as error:
            raise InputError(
                redacted(f"The model {reference} is not loaded. {error}"),
                "Train it again and promote the new version, or load it there with plain MLflow.",
            ) from None
        except NewerFormat as error:
            raise InputError(str(error), "Upgrade foldwise.") from None
        except (OSError, JSONDecodeError, BadZipFile, KeyError) as error:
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
        with internals.default_store(store.uri):
            return Path(download_artifacts(uri, dst_path=str(folder)))
    except (MlflowException, FileNotFoundError) as error:
        is_absent = getattr(error, "error_code", NO_SUCH_MODEL[0]) in NO_SUCH_MODEL
        if not is_absent and not store.is_own:
            raise
        raise InputError(
            redacted(f"The model {uri} cannot be loaded: {error}"),
            "Give a name that 'foldwise runs' lists, or a URI such as models:/NAME/1.",
        ) from None


def _in_own_store(workspace: Workspace, reference: str) -> tuple[Path, str] | None:
    """The folder and URI of a champion or a logged model, found without MLflow."""
    if not reads_directly(workspace):
        return None
    name = reference.removeprefix("models:/").removesuffix(f"@{CHAMPION}")
    if reference != f"models:/{name}" and (champion := current_champion(workspace, name)):
        reference = champion.uri
    folder = own_folder(workspace, internals.LOGGED_MODEL, reference.removeprefix("models:/"))
    return (folder, reference) if folder else None

"""A name's experiment, and the place where its models go."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.tracking import internals
from foldwise.tracking.databases import EXPERIMENT_TAGS, is_database, local_path, sqlite_path
from foldwise.tracking.store import SECONDS_TO_ANSWER, Store, all_pages, ignoring

# What `mlflow server` also takes for its --default-artifact-root.
ROOT_VARIABLE = "MLFLOW_DEFAULT_ARTIFACT_ROOT"
STATE_A_ROOT = f"set {ROOT_VARIABLE} to a folder or bucket that all its users can reach"


def experiment_ids(store: Store) -> dict[str, str]:
    return {each.name: each.experiment_id for each in all_pages(store.client.search_experiments)}


def mark_as_machine_learning(store: Store) -> None:
    """Tag the experiments that release 0.1.0 made, which the UI would open on its GenAI pages."""
    for experiment in all_pages(store.client.search_experiments):
        for key in EXPERIMENT_TAGS.keys() - experiment.tags.keys():
            store.client.set_experiment_tag(experiment.experiment_id, key, EXPERIMENT_TAGS[key])


def experiment_named(store: Store, name: str) -> Any:
    """None where there is none, or an authenticating server will not say."""
    with ignoring("PERMISSION_DENIED"):
        return store.client.get_experiment_by_name(name)
    return None


def writable_experiment(store: Store, name: str) -> str:
    """The id of an experiment that can take models. It is created on first use."""
    if not is_database(store.uri):
        _require_logged_models(store)
    with store.workspace.lock("experiments"):
        if (experiment := experiment_named(store, name)) is None:
            with ignoring("RESOURCE_ALREADY_EXISTS"):
                store.client.create_experiment(name, _new_location(store, name), EXPERIMENT_TAGS)
            experiment = store.client.get_experiment_by_name(name)
    assert experiment is not None
    if experiment.lifecycle_stage != "active":
        raise InputError(
            f"The experiment '{name}' has been deleted in MLflow.",
            f"Run 'mlflow experiments restore -x {experiment.experiment_id}', or use --name.",
        )
    if not store.is_own:
        _require_reachable(store, experiment)
    return str(experiment.experiment_id)


def _require_logged_models(store: Store) -> None:
    """Ask for a model that does not exist: a store from before MLflow 3 lacks the very call."""
    from mlflow.exceptions import MlflowException

    try:
        with ignoring("RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED"):
            store.client.get_logged_model(f"m-{0:032}")
    except (MlflowException, NotImplementedError) as error:
        if getattr(error, "error_code", "ENDPOINT_NOT_FOUND") != "ENDPOINT_NOT_FOUND":
            raise
        version = store.uri.startswith("http") and internals.ping(store.uri, SECONDS_TO_ANSWER)
        runs = f" It runs MLflow {version}." if version else ""
        raise InputError(
            redacted(f"The server at {store.uri} is too old: it has no logged models.{runs}"),
            "Upgrade it to MLflow 3 or later, or unset MLFLOW_TRACKING_URI to use the workspace.",
        ) from None


def _new_location(store: Store, name: str) -> str | None:
    """A server or a managed store chooses the place itself. A database would choose ./mlruns."""
    folder = uuid4().hex[:12]
    if store.is_own:
        return (store.workspace.artifacts / folder).as_uri()
    if not is_database(store.uri):
        return None
    if not (root := os.environ.get(ROOT_VARIABLE)):
        if (database := sqlite_path(store.uri)) is None:
            raise InputError(
                redacted(f"The database {store.uri} has no place for the models of '{name}'."),
                f"Create the experiment with an artifact location, or {STATE_A_ROOT}.",
            )
        root = str(database.with_name("mlartifacts"))
    if path := local_path(root):
        root = path.expanduser().resolve().as_uri()
    location = f"{root.rstrip('/')}/{folder}"
    _require_usable(store, name, location)
    return location


def _require_reachable(store: Store, experiment: Any) -> None:
    location, ids = experiment.artifact_location or "", [experiment.experiment_id]
    path = local_path(location) if location else None
    if (
        path
        and not os.access(path, os.F_OK)
        and store.client.search_logged_models(ids, max_results=1)
    ):
        raise _unusable(experiment.name, location, "its earlier models are not on this machine")
    if location:
        _require_usable(store, experiment.name, location)


def _require_usable(store: Store, name: str, location: str) -> None:
    if location.startswith("mlflow-artifacts:") and is_database(store.uri):
        raise _unusable(name, location, "only an MLflow server can write there")
    if (path := local_path(location)) and not _can_write(path):
        raise _unusable(name, location, "this user cannot write there")


def _can_write(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.path.isdir(folder) and os.access(folder, os.W_OK)  # noqa: PTH112 - it never raises


def _unusable(name: str, location: str, reason: str) -> InputError:
    return InputError(
        redacted(f"The models of '{name}' would go to {location}, but {reason}."),
        "Point MLFLOW_TRACKING_URI at an MLflow server that serves artifacts. On a database, "
        f"choose a new --name and {STATE_A_ROOT}.",
    )

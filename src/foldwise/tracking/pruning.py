"""Free the space of old models and kept predictions. Runs keep their scores and reports."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldwise.core.errors import unknown_name
from foldwise.tracking import registry
from foldwise.tracking.experiments import experiment_ids
from foldwise.tracking.internals import artifact_repository
from foldwise.tracking.predictions import expired
from foldwise.tracking.provenance import EXPOSURE_FILE, OUT_OF_FOLD_FILE
from foldwise.tracking.registry import Version
from foldwise.tracking.runs import KIND_TAG
from foldwise.tracking.store import Store, all_pages, has_store, open_store
from foldwise.tracking.workspace import KEEP_DAYS, Workspace, folder_bytes


@dataclass(frozen=True)
class OldModel:
    """What one run logged: one model, or two under `--refit`."""

    name: str
    run_id: str
    versions: list[int]
    uris: list[str]
    bytes: int


@dataclass(frozen=True)
class Pruning:
    """`predictions` gives the size of each file of kept predictions, by its path."""

    models: list[OldModel]
    cache_bytes: int
    predictions: dict[str, int]

    @property
    def bytes(self) -> int:
        models = sum(model.bytes for model in self.models)
        return models + self.cache_bytes + sum(self.predictions.values())


def prune(
    workspace: Workspace, name: str | None, keep: int, remove: Pruning | None, days: int = KEEP_DAYS
) -> Pruning:
    """Find what can go. What is also in `remove`, an earlier answer, is removed and given back.

    Spared are a version with an alias, the champion before the present one, the `keep` newest
    models of each name, those of runs still at work, and all that foldwise did not log. Kept
    predictions go once they are older than `days`.
    """
    if not has_store(workspace):
        return Pruning([], 0, {})
    cache_bytes = 0 if name else folder_bytes(workspace.cache)
    if remove and remove.cache_bytes:
        shutil.rmtree(workspace.cache, ignore_errors=True)
    found = []
    with open_store(workspace) as store:
        experiments = experiment_ids(store)
        if name is not None and name not in experiments:
            raise unknown_name("model", name, set(experiments) - {"Default"})
        for each in [name] if name else sorted(experiments):
            with registry.name_lock(store, each) if remove else nullcontext():
                old = list(_old_models(store, each, experiments[each], keep))
                if remove:
                    old = [model for model in old if model in remove.models]
                    for model in old:
                        _remove(store, model)
            found += old
    predictions = {str(path): path.stat().st_size for path in expired(workspace, name, days)}
    if remove:
        predictions = {
            path: predictions[path] for path in predictions if path in remove.predictions
        }
        for path in predictions:
            Path(path).unlink(missing_ok=True)
    return Pruning(found, cache_bytes, predictions)


def _old_models(store: Store, name: str, experiment_id: str, keep: int) -> Iterator[OldModel]:
    from mlflow.entities import ViewType

    client = store.client
    by_run = defaultdict(list)
    logged = all_pages(client.search_logged_models, experiment_ids=[experiment_id])
    for model in sorted(logged, key=lambda model: -model.creation_timestamp):
        by_run[model.source_run_id].append(model)
    ours = f"tags.`{KIND_TAG}` LIKE '%' AND attributes.status != 'RUNNING'"
    ended = all_pages(
        client.search_runs,
        experiment_ids=[experiment_id],
        filter_string=ours,
        run_view_type=ViewType.ALL,
    )
    ended_ids = {run.info.run_id for run in ended}
    candidates = [run_id for run_id in by_run if run_id in ended_ids][keep:]
    if not candidates:
        return
    versions = registry.versions_of(store, name)
    spared = _spared(store, name, versions)
    for run_id in candidates:
        models = by_run[run_id]
        uris = sorted(model.model_uri for model in models)
        if spared.isdisjoint([run_id, *uris]):
            numbers = [version.number for version in versions if version.uri in uris]
            size = sum(_bytes(_files(store, model.artifact_location)) for model in models)
            yield OldModel(name, run_id, numbers, uris, size)


def _spared(store: Store, name: str, versions: list[Version]) -> set[str]:
    """The runs and URIs of the versions that must stay, under this name or any other."""
    aliased = set(registry.aliases_of(store, name).values())
    crowned = [version for version in versions if registry.CROWNED_TAG in version.tags]
    crowned.sort(key=lambda version: version.tags[registry.CROWNED_TAG])
    staying = [version for version in versions if version.number in aliased] + crowned[-2:]
    staying += [version for version in registry.versions_of(store, None) if version.name != name]
    return {link for version in staying for link in (version.run_id, version.uri)}


def _files(store: Store, location: str) -> Any:
    return artifact_repository(location, store.uri)


def _bytes(files: Any, folder: str | None = None) -> int:
    return sum(
        _bytes(files, entry.path) if entry.is_dir else entry.file_size or 0
        for entry in files.list_artifacts(folder)
    )


def _remove(store: Store, old: OldModel) -> None:
    """Files go first: on a full disk, the database can only be written afterwards."""
    client = store.client
    ids = [uri.removeprefix("models:/") for uri in old.uris]
    for model_id in ids:
        _files(store, client.get_logged_model(model_id).artifact_location).delete_artifacts()
    run_files = _files(store, client.get_run(old.run_id).info.artifact_uri)
    for entry in run_files.list_artifacts():
        if entry.path in (EXPOSURE_FILE, OUT_OF_FOLD_FILE):
            run_files.delete_artifacts(entry.path)
    for number in old.versions:
        client.delete_model_version(old.name, str(number))
    for model_id in ids:
        client.delete_logged_model(model_id)

"""The model registry: versions of a name, and which of them is the champion."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from foldwise.core.errors import InputError, unknown_name
from foldwise.core.shell import command
from foldwise.tracking.entries import texts
from foldwise.tracking.experiments import experiment_named
from foldwise.tracking.internals import default_store
from foldwise.tracking.store import Store, all_pages, has_store, ignoring, open_store
from foldwise.tracking.workspace import Workspace

CHAMPION = "champion"
CHALLENGER = "challenger"
TARGET_TAG = "target"
EVALUATED_TAG = "evaluated_model_uri"
CROWNED_TAG = "champion_since"


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    uri: str
    run_id: str
    tags: dict[str, str]

    @property
    def evaluated_uri(self) -> str:
        """The model that was scored: another than the shipped one, under `--refit`."""
        return self.tags.get(EVALUATED_TAG, self.uri)


def _version(entity: Any) -> Version:
    return Version(entity.name, int(entity.version), entity.source, entity.run_id, entity.tags)


def _registered(store: Store, name: str) -> Any:
    # A server with authentication answers 403 for a name that no one has registered yet.
    with ignoring("RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED"):
        return store.client.get_registered_model(name)
    return None


def registered_names(store: Store) -> list[str]:
    return [model.name for model in all_pages(store.client.search_registered_models)]


def aliases_of(store: Store, name: str) -> dict[str, int]:
    model = _registered(store, name)
    return {alias: int(number) for alias, number in model.aliases.items()} if model else {}


def champion_of(store: Store, name: str) -> Version | None:
    number = aliases_of(store, name).get(CHAMPION)
    return None if number is None else _version(store.client.get_model_version(name, str(number)))


def versions_of(store: Store, name: str | None) -> list[Version]:
    """The versions of a name, or of every name; oldest first."""
    if name is not None and _registered(store, name) is None:
        return []
    named = None if name is None else f'name = "{name}"' if "'" in name else f"name = '{name}'"
    found = all_pages(store.client.search_model_versions, filter_string=named)
    return sorted(map(_version, found), key=lambda version: version.number)


def no_champion(store: Store, name: str) -> InputError:
    names = registered_names(store)
    if name in names:
        return InputError(
            f"'{name}' has no champion.",
            f"Choose one with: {promote_command(store.workspace, name, 'VERSION')}",
        )
    if names and experiment_named(store, name) is None:
        return unknown_name("model", name, names)
    return InputError(
        f"There is no model '{name}': no run under that name has ended in a go.",
        "'foldwise runs' lists the runs; the model of a no-go can be named by its URI.",
    )


def promote_command(workspace: Workspace, name: str, version: object) -> str:
    place = [] if workspace.root == Path.cwd() else ["--workspace", workspace.root]
    # Without the dashes, a name that starts with one would be read as an option.
    if name.startswith("-"):
        return command("foldwise", "promote", *place) + " -- " + command(name, version)
    return command("foldwise", "promote", name, version, *place)


def guard_name(workspace: Workspace, name: str, target: str) -> None:
    """Refuse a name whose models predict something else."""
    if has_store(workspace):
        with open_store(workspace) as store:
            require_same_target(store, name, target)


def require_same_target(store: Store, name: str, target: str) -> None:
    model = _registered(store, name)
    known = model.tags.get(TARGET_TAG, target) if model else target
    if known.strip().casefold() != texts({TARGET_TAG: target})[TARGET_TAG].strip().casefold():
        raise InputError(
            f"The name '{name}' belongs to a model of '{known}', not of '{target}'.",
            "Give this problem a name of its own with --name.",
        )


def register(
    store: Store, name: str, uri: str, run_id: str, tags: Mapping[str, Any], description: str
) -> Version:
    if _registered(store, name) is None:
        with ignoring("RESOURCE_ALREADY_EXISTS"):  # another machine may have been quicker
            store.client.create_registered_model(name, texts({TARGET_TAG: tags[TARGET_TAG]}))
    with default_store(store.uri):
        entity = store.client.create_model_version(
            name,
            uri,
            run_id,
            tags=texts(tags),
            description=description,
            model_id=uri.removeprefix("models:/"),
        )
    return _version(entity)


def crown(store: Store, version: Version) -> None:
    """Make a version the champion. The caller holds the name's lock."""
    client, number = store.client, str(version.number)
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    client.set_registered_model_alias(version.name, CHAMPION, number)
    client.set_model_version_tag(version.name, number, CROWNED_TAG, now)
    if aliases_of(store, version.name).get(CHALLENGER) == version.number:
        client.delete_registered_model_alias(version.name, CHALLENGER)


def name_lock(store: Store, name: str) -> AbstractContextManager[object]:
    """Held while a name's champion is read and then changed, or its old versions are removed."""
    return store.workspace.lock(f"name-{name}")

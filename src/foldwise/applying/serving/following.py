"""The model that is served now. Under a name, it is whichever version is the champion."""

import threading
from collections.abc import Callable
from time import monotonic

from foldwise.applying.frames import LoadedModel, load_model
from foldwise.applying.serving.answering import Answering
from foldwise.core.credentials import redacted
from foldwise.core.stopwatch import progress
from foldwise.tracking.models import current_champion
from foldwise.tracking.registry import CHAMPION
from foldwise.tracking.workspace import Workspace

SECONDS_BETWEEN_LOOKS = 1
SECONDS_BEFORE_RETRY = 5


class Follower:
    """`current` is replaced in one step, and a request keeps the one that it began with."""

    def __init__(self, workspace: Workspace, reference: str) -> None:
        self._workspace = workspace
        loaded = load_model(reference, workspace)
        origin = loaded.origin
        self.current = _ready(loaded, origin.version if origin else None)
        name = reference.removeprefix("models:/").removesuffix(f"@{CHAMPION}")
        self.name = name if origin and origin.name == name else None
        self._fault: str | None = None
        self._retry_after: dict[str, float] = {}

    def follow(self, stop: threading.Event, on_look: Callable[[bool], None]) -> None:
        """Look for a new champion until stopped, and tell `on_look` whether each look went well."""
        while not stop.wait(SECONDS_BETWEEN_LOOKS):
            on_look(self.look())

    def look(self) -> bool:
        """Take up a new champion. False, with the old one kept, if it cannot be found or used."""
        try:
            champion = current_champion(self._workspace, self.name) if self.name else None
            if champion and champion.uri != self.current.loaded.uri:
                if monotonic() < self._retry_after.get(champion.uri, 0):
                    return False
                self._retry_after = {champion.uri: monotonic() + SECONDS_BEFORE_RETRY}
                self.current = _ready(load_model(champion.uri, self._workspace), champion.version)
                self._retry_after = {}
                progress.info(f"Now serving version {champion.version} of {self.name}.")
        except Exception as error:  # noqa: BLE001 - whatever it is, the old model still answers
            fault = redacted(getattr(error, "problem", f"{type(error).__name__}: {error}"))
            if fault != self._fault:
                progress.warning(f"Still serving version {self.current.version}. {fault}")
            self._fault = fault
            return False
        self._fault = None
        return True


def _ready(loaded: LoadedModel, version: int | None) -> Answering:
    loaded.warm_up()
    return Answering(loaded, version)

"""Announce the stages of a run, and time them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from time import process_time, time

progress = logging.getLogger("foldwise")


def process_start() -> float:
    """When the interpreter began, near enough: it has done nothing but compute since."""
    return time() - process_time()


class Stopwatch:
    """Time before the first stage counts as "start", so that the stages sum to the whole."""

    def __init__(self, started: float | None = None) -> None:
        self.started = self._lap = started or time()
        self.seconds: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        now = time()
        self.seconds[stage] = round(self.seconds.get(stage, 0) + now - self._lap, 3)
        self._lap = now

    @contextmanager
    def stage(self, stage: str, announcement: str | None = None) -> Iterator[None]:
        self.lap("start")
        if announcement:
            progress.info(announcement)
        yield
        self.lap(stage)

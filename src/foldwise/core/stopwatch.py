"""Announce the stages of a run, and time them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import process_time, time

progress = logging.getLogger("foldwise")


_started: ContextVar[float] = ContextVar("started")


def count_from_process_start() -> None:
    """Have later stopwatches include the interpreter's start, which was all computing."""
    _started.set(time() - process_time())


class Stopwatch:
    """Time before the first stage counts as "start", so that the stages sum to the whole."""

    def __init__(self) -> None:
        self.started = self._lap = _started.get(time())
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

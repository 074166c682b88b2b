"""Announce the stages of a run, and time them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import process_time, time

progress = logging.getLogger("foldwise")


_started: ContextVar[float] = ContextVar("started")


@contextmanager
def counting_from_process_start() -> Iterator[None]:
    """Have stopwatches include the interpreter's start, which was all computing."""
    token = _started.set(time() - process_time())
    try:
        yield
    finally:
        _started.reset(token)


def report_share(share: float) -> None:
    """Say how much of the running job is done: 0 starts the progress bar, and 1 ends it."""
    progress.debug("%.0f%% done", 100 * share, extra={"share": share})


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
        report_share(0)
        yield
        report_share(1)
        self.lap(stage)

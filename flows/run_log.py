"""Progress of a deployment's run, in the log that the Prefect UI shows."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import get_run_logger
from prefect.runtime import deployment

from foldwise.core.stopwatch import progress
from foldwise.flows.managed import rare_collections
from foldwise.tasks.verdict_page import plain


class _Forwarder(logging.Handler):
    def __init__(self, destination: Any) -> None:
        super().__init__()
        self.destination = destination

    def emit(self, record: logging.LogRecord) -> None:
        self.destination.log(record.levelno, plain(record.getMessage()))


@contextmanager
def progress_in_the_ui() -> Iterator[None]:
    """In a deployment's run, send progress to the flow run's log, which is also printed."""
    if not deployment.id:
        yield
        return
    forwarder = _Forwarder(get_run_logger())
    # Left at this level, so that the flow run's final state is printed too.
    logging.getLogger("prefect.flow_runs").setLevel(logging.INFO)
    before = progress.handlers, progress.level, progress.propagate
    progress.handlers, progress.propagate = [forwarder], False
    progress.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="ignore"), rare_collections():
            yield
    finally:
        progress.handlers, level, progress.propagate = before
        progress.setLevel(level)

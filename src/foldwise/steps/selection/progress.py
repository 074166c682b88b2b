"""The search's progress, for the progress bar."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock
from typing import Any

from foldwise.core.stopwatch import report_share
from foldwise.steps.selection.jobs import Workers


class ReportingWorkers:
    """Workers whose jobs, each of one candidate, move the bar through the current stretch."""

    def __init__(self, workers: Workers) -> None:
        self._workers, self._lock = workers, Lock()
        self._share = self._end = self._rate = 0.0

    def expect(self, seconds: float, of_the_rest: float) -> None:
        """The next jobs, whose candidates plan `seconds` in all, take this part of what is left."""
        with self._lock:
            self._share = self._end
            self._end += (1 - self._end) * of_the_rest
            self._rate = (self._end - self._share) / max(seconds, 1e-9)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        job = self._workers.submit(function, *arguments)
        job.add_done_callback(lambda _: self._advance(arguments[0].seconds()))
        return job

    def _advance(self, seconds: float) -> None:
        with self._lock:
            self._share = min(self._share + self._rate * seconds, self._end, 0.99)
            report_share(self._share)

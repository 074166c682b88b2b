"""Fold jobs on an existing Dask cluster. docs/dask.md says how the work divides."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

from foldwise.core.dask_connection import SAME_INSTALLATION, SECONDS_WITHOUT_WORKERS, connecting
from foldwise.core.errors import InputError
from foldwise.core.training import Training


@contextmanager
def dask_workers(address: str, training: Training) -> Iterator[DaskWorkers]:
    """Workers that hold `training` while the block lasts."""
    with ExitStack() as stack:
        with connecting(address) as options:
            from prefect_dask.task_runners import DaskTaskRunner

            runner = stack.enter_context(DaskTaskRunner(address=address, client_kwargs=options))
            client = runner.client
        workers = DaskWorkers(client, training)
        stack.callback(workers.close)
        yield workers


class DaskWorkers:
    """`slots` is how many jobs the cluster can run at once. A fault of the cluster itself reaches
    every waiting job as an InputError."""

    def __init__(self, client: Any, training: Training) -> None:
        from foldwise.steps.selection.dask_plugins import Delivery, Removal

        self._client = client
        self._name = f"foldwise-{uuid4().hex}"
        self._waiting: dict[Future[Any], Any] = {}
        self._closed = threading.Event()
        self._fault: InputError | None = None
        # The address may hold the cluster's credentials.
        options = training.options.model_copy(update={"dask": None})
        try:
            client.register_plugin(Removal(self._name, client.id))
            client.register_plugin(Delivery(self._name, replace(training, options=options)))
        except (ImportError, AttributeError) as error:
            raise InputError(f"The Dask cluster lacks code: {error}.", SAME_INSTALLATION) from None
        self.slots = max(1, sum(client.nthreads().values()))
        threading.Thread(target=self._watch, daemon=True).start()

    def submit[T](self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Run `function(training, *arguments)` on some worker."""
        from foldwise.steps.selection.dask_plugins import run_job

        if self._fault or self._client.status != "running":
            raise self._fault or _lost("its scheduler has gone")
        job: Future[T] = Future()
        key = f"{getattr(function, '__name__', 'job')}-{uuid4().hex}"
        remote = self._client.submit(run_job, self._name, function, *arguments, key=key)
        self._waiting[job] = remote
        job.add_done_callback(lambda done: self._waiting.pop(done).release())
        remote.add_done_callback(lambda done: self._settle(job, done))
        return job

    def close(self) -> None:
        self._closed.set()
        self._fail_all(_lost("the run has left it"))

    def _settle(self, job: Future[Any], remote: Any) -> None:
        with suppress(InvalidStateError):  # the job was cancelled
            try:
                result = remote.result()
            except Exception as error:  # noqa: BLE001 - raised by job.result()
                job.set_exception(_explained(error))
            else:
                job.set_result(result)

    def _watch(self) -> None:
        """Dask would wait for ever for a worker to join."""
        last_seen = time.monotonic()
        while not self._closed.wait(1):
            try:
                if self._client.nthreads():
                    last_seen = time.monotonic()
            except OSError, RuntimeError, AttributeError, CancelledError:
                self._fail_all(_lost("its scheduler has gone"))
            if time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
                self._fail_all(_lost(f"it has had no worker for {SECONDS_WITHOUT_WORKERS} s"))

    def _fail_all(self, fault: InputError) -> None:
        self._fault = self._fault or fault
        for job in list(self._waiting):
            with suppress(InvalidStateError):
                job.set_exception(self._fault)


def _lost(why: str) -> InputError:
    return InputError(
        f"The Dask cluster cannot finish the search: {why}.",
        "Mend the cluster and run the same command again; finished families are kept.",
    )


def _explained(error: BaseException) -> BaseException:
    from distributed import KilledWorker

    from foldwise.steps.selection.dask_plugins import OtherSoftware

    if isinstance(error, OtherSoftware):
        return InputError(f"A Dask worker has other software: {error}.", SAME_INSTALLATION)
    if isinstance(error, KilledWorker):
        return _lost("one fit ended several workers in turn, most likely for lack of memory")
    if isinstance(error, CancelledError | OSError):
        return _lost("its scheduler has gone")
    return error

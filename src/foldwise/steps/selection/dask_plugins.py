"""What runs on a Dask cluster: the training rows' delivery to each worker, and their removal.

The scheduler hands a plugin to each worker once, also to one that joins later. Scattered data
would be lost with the workers that hold it, and sent again whenever Dask drops a spare copy.
"""

import pickle
from collections.abc import Callable
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from foldwise.core.software import software_versions
from foldwise.core.training import Training


class OtherSoftware(RuntimeError):
    """A worker's libraries differ from the client's, so that its fits would differ too."""


class Delivery(WorkerPlugin):
    def __init__(self, name: str, training: Training) -> None:
        self.name = name
        self.software = software_versions()
        self.packed = pickle.dumps(training, protocol=pickle.HIGHEST_PROTOCOL)

    def setup(self, worker: Any) -> None:
        theirs = software_versions()
        self.differences = [
            f"{name} is {theirs.get(name)} there and {version} here"
            for name, version in self.software.items()
            if theirs.get(name) != version
        ]
        if not self.differences:
            self.training = pickle.loads(self.packed)
            # BLAS has one limit a process: a job that restored it would lift it under the others.
            threadpool_limits(1, user_api="blas")
        self.packed = b""


class Removal(SchedulerPlugin):
    """Takes the rows off the cluster when their client goes, even if it is killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name = name
        self.client = client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def run_job[T](delivery_name: str, function: Callable[..., T], *arguments: Any) -> T:
    delivery: Any = get_worker().plugins[delivery_name]
    if delivery.differences:
        raise OtherSoftware("; ".join(delivery.differences))
    return function(delivery.training, *arguments)

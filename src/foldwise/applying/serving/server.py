"""Start the server, in this process or in several workers, behind its token."""

import json
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from foldwise.applying.serving.app import scoring_app
from foldwise.applying.serving.following import Follower
from foldwise.applying.serving.metrics import SHARED_FOLDER
from foldwise.core.access import LOOPBACK_HOSTS, Guard
from foldwise.core.errors import InputError
from foldwise.core.loopback import LOOPBACK, address_of, listening
from foldwise.core.stopwatch import progress
from foldwise.tracking.workspace import Workspace

TOKEN = "FOLDWISE_TOKEN"
# Uvicorn starts a worker from a name alone, so what to serve travels in the environment.
SERVED = "FOLDWISE_SERVED"
SETTINGS: dict[str, Any] = {
    "log_level": "warning",
    "access_log": False,
    "ws": "none",
    # Longer than a load balancer keeps an idle connection, so that it never finds one closed.
    "timeout_keep_alive": 75,
    "timeout_graceful_shutdown": 30,
}


def serve(
    workspace: Workspace, reference: str, port: int, host: str = LOOPBACK, workers: int = 1
) -> str:
    """Answer requests until Ctrl-C or SIGTERM, and give the URI of the model served first."""
    if not _is_loopback(host) and not _token():
        raise InputError(
            f"Other machines could reach {host}, and no token is set.",
            f"Set {TOKEN} to a long random secret; clients send it as a bearer token.",
        )
    follower = Follower(workspace, reference)
    uri = follower.current.loaded.uri
    with listening(port, host) as listener, suppress(KeyboardInterrupt):
        following = f" It follows the champion of {follower.name}." if follower.name else ""
        address = f"{address_of(listener)}/invocations"
        progress.info(f"Serving {uri} at {address}.{following} Stop with Ctrl-C.")
        if workers == 1:
            config = uvicorn.Config(guarded_app(follower, host), **SETTINGS)
            uvicorn.Server(config).run(sockets=[listener])
        else:
            with _environment_of_workers([str(workspace.root), reference, host]):
                uvicorn.run(
                    f"{__name__}:{worker_app.__name__}",
                    factory=True,
                    fd=listener.fileno(),
                    workers=workers,
                    # Importing the libraries keeps a worker from answering its parent.
                    timeout_worker_healthcheck=120,
                    **SETTINGS,
                )
    return uri


def guarded_app(follower: Follower, host: str) -> ASGIApp:
    """On loopback, other host names are refused, so that a web page cannot reach the model."""
    hosts = (*LOOPBACK_HOSTS, host) if _is_loopback(host) else None
    return Guard(scoring_app(follower), _token(), hosts, open_paths=("/ping",))


def worker_app() -> ASGIApp:
    root, reference, host = json.loads(os.environ[SERVED])
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return guarded_app(Follower(Workspace(root), reference), host)


def _stop_with_parent() -> None:
    """A worker whose parent was killed would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


@contextmanager
def _environment_of_workers(served: list[str]) -> Iterator[None]:
    with TemporaryDirectory(prefix="foldwise-metrics-") as folder:
        os.environ.update({SERVED: json.dumps(served), SHARED_FOLDER: folder})
        try:
            yield
        finally:
            del os.environ[SERVED], os.environ[SHARED_FOLDER]


def _token() -> str | None:
    return os.environ.get(TOKEN, "").strip() or None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"

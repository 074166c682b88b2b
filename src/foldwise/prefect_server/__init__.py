"""A Prefect server for the flows: the user's own, or a private one on loopback.

The private one is a child process that never outlives its parent, and asks for a secret.
"""

import atexit
import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from foldwise.prefect_server.internals import reload_settings, send_what_is_queued
from foldwise.prefect_server.private import PrivateServer
from foldwise.tracking.workspace import Workspace

_lock = threading.Lock()
_entered = ExitStack()
_users = 0
_private: PrivateServer | None = None


@contextmanager
def prefect_server(workspace: Workspace | Path | str, ui_port: int | None = None) -> Iterator[str]:
    """Give the flows inside a server, and yield its address. Nested uses share the outermost.

    The server is the one at PREFECT_API_URL, if that is set. With `ui_port` (0 for any free one), a
    private server also runs the scheduler and shows the UI. In a notebook or at Python's prompt,
    a private server without the UI stays for the next use of the same workspace.
    """
    global _users
    with _lock:
        if not _users:
            with ExitStack() as stack:
                _enter(stack, Workspace(workspace), ui_port)
                _entered.push(stack.pop_all())
        _users += 1
    try:
        yield os.environ["PREFECT_API_URL"]
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _entered.close()


def private_server(url: str) -> PrivateServer | None:
    """The server at `url`, if this process started it."""
    return _private if _private and _private.url == url else None


def import_prefect() -> None:
    """Import Prefect without letting it create ~/.prefect."""
    if "prefect.context" not in sys.modules and (home := _no_new_home()):
        with _environment(home):
            import prefect.context  # noqa: F401
        reload_settings()


def _no_new_home() -> dict[str, str]:
    """Prefect creates its home folder on import, unless something is there."""
    exists = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser().exists()
    return {} if exists else {"PREFECT_HOME": os.devnull}


def _enter(stack: ExitStack, workspace: Workspace, ui_port: int | None) -> None:
    global _private
    workspace.check_format()
    settings = _no_new_home() | {"PREFECT_LOCAL_STORAGE_PATH": str(workspace.cache)}
    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        settings["PREFECT_LOGGING_LEVEL"] = "CRITICAL"
        logger = logging.getLogger("prefect")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
    if not os.environ.get("PREFECT_API_URL"):
        if _private is None or ui_port is not None or not _private.serves(workspace):
            _stop_private()
            _private = PrivateServer(workspace, ui_port)
        if _private.full or not hasattr(sys, "ps1"):  # only an interactive Python has a prompt
            stack.callback(_stop_private)
        settings |= _private.client_environment()
    stack.callback(reload_settings)
    stack.enter_context(_environment(settings))
    reload_settings()
    stack.callback(send_what_is_queued)


@atexit.register
def _stop_private() -> None:
    global _private
    server, _private = _private, None
    if server:
        server.stop()


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)

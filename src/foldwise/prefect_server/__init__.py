"""A private Prefect server on loopback, in a child process that lives as long as its parent.

The parent binds the socket and hands it over, so the address is known at once, and the child
(child.py) starts up while the parent imports.
"""

import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

from foldwise.core.loopback import LOOPBACK, address_of, listening
from foldwise.core.stopwatch import progress
from foldwise.prefect_server.internals import reload_settings, send_what_is_queued
from foldwise.tracking.workspace import Workspace

SECONDS_TO_STOP = 15

_guard = threading.Lock()
_entered = ExitStack()
_users = 0
_private_url: str | None = None


@contextmanager
def prefect_server(workspace: Workspace | Path | str, ui_port: int | None = None) -> Iterator[str]:
    """Give the flows inside a server, and yield its address. Nested uses share the outermost.

    The server is the one at PREFECT_API_URL, if that is set. With `ui_port` (0 for any free one), a
    private server also runs the scheduler and shows the UI.
    """
    global _users
    with _guard:
        if not _users:
            with ExitStack() as stack:
                _enter(stack, Workspace(workspace), ui_port)
                _entered.push(stack.pop_all())
        _users += 1
    try:
        yield os.environ["PREFECT_API_URL"]
    finally:
        with _guard:
            _users -= 1
            if not _users:
                _entered.close()


def is_private(url: str) -> bool:
    return url == _private_url


def wake(url: str) -> None:
    """Have a private server open its database now, ahead of the first request."""
    if is_private(url):
        socket.create_connection((LOOPBACK, urlsplit(url).port)).close()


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
    global _private_url
    workspace.check_format()
    settings = _no_new_home() | {"PREFECT_LOCAL_STORAGE_PATH": str(workspace.cache)}
    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        settings["PREFECT_LOGGING_LEVEL"] = "CRITICAL"
        logger = logging.getLogger("prefect")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
    if not os.environ.get("PREFECT_API_URL"):
        _private_url = stack.enter_context(_child_server(workspace, ui_port))
        unproxied = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
        settings |= {
            "PREFECT_API_URL": _private_url,
            "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
            # The default would wait a minute for a private server that cannot come back.
            "PREFECT_CLIENT_MAX_RETRIES": "2" if ui_port is None else "5",
            "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
            # Each of a run's several clients would load every certificate, for plain HTTP.
            "PREFECT_API_TLS_INSECURE_SKIP_VERIFY": "true",
            "no_proxy": unproxied if unproxied == "*" else f"{LOOPBACK},{unproxied}".rstrip(","),
        }
    stack.callback(reload_settings)
    stack.enter_context(_environment(settings))
    reload_settings()
    stack.callback(send_what_is_queued)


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


@contextmanager
def _child_server(workspace: Workspace, ui_port: int | None) -> Iterator[str]:
    with listening(ui_port or 0) as listener:
        origin = address_of(listener)
        mode = "lean" if ui_port is None else "full"
        arguments = [str(workspace.root), str(listener.fileno()), mode]
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "foldwise.prefect_server.child", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=_server_environment(workspace, origin),
            cwd=Path(__file__).parent,  # away from any .env or prefect.toml
            start_new_session=True,  # it must outlive a Ctrl-C, to record it
        )
    try:
        yield f"{origin}/api"
    finally:
        try:
            child.communicate(timeout=SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            progress.warning("The Prefect server did not stop; ending it.")
        finally:
            child.kill()
            child.wait()


def _server_environment(workspace: Workspace, origin: str) -> dict[str, str]:
    database = quote(str(workspace.prefect / "prefect.db"))
    return {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")} | {
        "PREFECT_HOME": os.devnull,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        # SQLite refuses a request that meets the recorder's write, and the client then sleeps.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        # The default lets any web page in the user's browser edit a deployment.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(workspace.prefect / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_LOGGING_LEVEL": "CRITICAL",
        "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
        "PYTHONWARNINGS": "ignore",
    }

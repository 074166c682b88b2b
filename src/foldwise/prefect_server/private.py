"""Start and stop the private server's process, and tell Prefect's client how to reach it.

The parent binds the socket and hands it over, so the address is known at once, and the child
starts up while the parent imports.
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from foldwise.core.access import new_secret
from foldwise.core.loopback import LOOPBACK, address_of, listening
from foldwise.core.stopwatch import progress
from foldwise.tracking.workspace import Workspace

SECONDS_TO_STOP = 15
SECRET_VARIABLE = "FOLDWISE_SERVER_SECRET"


def secret_path(workspace: Workspace, port: int) -> Path:
    return workspace.prefect / f"secret-{port}"


class PrivateServer:
    """With a `ui_port` (0 for any free one) it is `full`: it has the scheduler and the UI."""

    def __init__(self, workspace: Workspace, ui_port: int | None) -> None:
        self.workspace, self.full = workspace, ui_port is not None
        self.secret = new_secret()
        with listening(ui_port or 0) as listener:
            self.origin, self.port = address_of(listener), listener.getsockname()[1]
            mode = "full" if self.full else "lean"
            arguments = [str(workspace.root), str(listener.fileno()), mode]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "foldwise.prefect_server.child", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                env=self._server_environment(),
                cwd=Path(__file__).parent,  # away from any .env or prefect.toml
                start_new_session=True,  # it must outlive a Ctrl-C, to record it
            )
        self.url = f"{self.origin}/api"
        self.secret_file = secret_path(workspace, self.port)

    def serves(self, workspace: Workspace) -> bool:
        """Whether it still runs, on that workspace, and the folder has not been deleted."""
        is_there = self._process.poll() is None and self.secret_file.exists()
        return is_there and workspace.root == self.workspace.root

    def wake(self) -> None:
        """Have it open its database now, ahead of the first request."""
        socket.create_connection((LOOPBACK, self.port)).close()

    def stop(self) -> None:
        try:
            self._process.communicate(timeout=SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            progress.warning("The Prefect server did not stop; ending it.")
        finally:
            self._process.kill()
            self._process.wait()

    def client_environment(self) -> dict[str, str]:
        unproxied = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
        return {
            "PREFECT_API_URL": self.url,
            # Unlike PREFECT_API_AUTH_STRING, these headers go with the events' websocket too.
            "PREFECT_CLIENT_CUSTOM_HEADERS": json.dumps({"Authorization": f"Bearer {self.secret}"}),
            "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
            # The default would wait a minute for a private server that cannot come back.
            "PREFECT_CLIENT_MAX_RETRIES": "5" if self.full else "2",
            "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
            # Each of a run's several clients would load every certificate, for plain HTTP.
            "PREFECT_API_TLS_INSECURE_SKIP_VERIFY": "true",
            "no_proxy": unproxied if unproxied == "*" else f"{LOOPBACK},{unproxied}".rstrip(","),
        }

    def _server_environment(self) -> dict[str, str]:
        database = quote(str(self.workspace.prefect / "prefect.db"))
        return {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")} | {
            SECRET_VARIABLE: self.secret,
            "PREFECT_HOME": os.devnull,
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
            "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
            # SQLite refuses a request that meets the recorder's write, and the client then sleeps.
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "2" if self.full else "5",
            "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.origin,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self.workspace.prefect / "ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "PREFECT_LOGGING_LEVEL": "CRITICAL",
            "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
            "PYTHONWARNINGS": "ignore",
        }

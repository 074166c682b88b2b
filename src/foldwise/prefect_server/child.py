"""The private Prefect server's own process; `prefect_server` starts it.

It creates no file until a flow connects, and leaves when its standard input closes, which also
happens when its parent is killed. It ends with `os._exit`, as the interpreter's teardown is slow.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
from contextlib import ExitStack, nullcontext
from select import select
from typing import Any

from foldwise.core.access import Guard, secret_file
from foldwise.core.errors import InputError
from foldwise.prefect_server import internals
from foldwise.prefect_server.private import SECONDS_TO_STOP, SECRET_VARIABLE, secret_path
from foldwise.tracking.workspace import Workspace


def main(workspace: Workspace, listener: socket.socket, full: bool) -> None:
    """A `full` server also runs the scheduler and the other services, and shows the UI."""
    secret, files = os.environ.pop(SECRET_VARIABLE), ExitStack()
    in_use, parent_left = threading.Event(), threading.Event()

    def watch_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        parent_left.set()
        if in_use.is_set():
            time.sleep(SECONDS_TO_STOP)
        os._exit(0)

    async def serve() -> None:
        import uvicorn

        app = internals.server_app(full)
        config = uvicorn.Config(
            Guard(app, secret),
            lifespan="on" if full else "off",
            log_config=None,
            timeout_graceful_shutdown=1,
        )
        config.load()
        await _build_routes(app)
        select([listener], [], [])
        in_use.set()
        workspace.prepare()
        with workspace.explaining_faults(), workspace.lock("prefect"):
            port = listener.getsockname()[1]
            files.enter_context(secret_file(secret_path(workspace, port), secret))
            await internals.migrate_database()
        gc.freeze()
        gc.enable()
        server = uvicorn.Server(config)
        async with nullcontext() if full else internals.recording_task_runs():
            serving = asyncio.create_task(server.serve([listener]))
            leaving = asyncio.create_task(asyncio.to_thread(parent_left.wait))
            await asyncio.wait([serving, leaving], return_when=asyncio.FIRST_COMPLETED)
        if full:
            server.should_exit = True
            await serving
        await internals.close_database()

    threading.Thread(target=watch_parent, daemon=True).start()
    gc.disable()  # starting up makes little garbage, and looking for it doubles the time
    try:
        with files:
            asyncio.new_event_loop().run_until_complete(serve())
    except Exception as error:  # noqa: BLE001 - shown here; the parent explains the lost connection
        cause = error.problem if isinstance(error, InputError) else str(error).partition("\n")[0]
        print(f"The private Prefect server failed: {cause}", file=sys.stderr, flush=True)
    os._exit(0)


async def _build_routes(app: Any) -> None:
    """Do now, while the parent is busy importing, what the first requests would wait for."""
    import httpx
    from sqlalchemy.orm import configure_mappers

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        await client.get("http://127.0.0.1/api/admin/version")
    configure_mappers()


if __name__ == "__main__":
    main(Workspace(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])), sys.argv[3] == "full")

"""The private Prefect server's own process; prefect_server.py starts it.

It touches no file until a flow connects, and leaves when its standard input closes, which also
happens when its parent is killed. It ends with `os._exit`, as the interpreter's teardown is slow.
"""

import gc
import os
import socket
import sys
import threading
import time
from pathlib import Path
from select import select
from typing import Any

from foldwise.core.errors import InputError
from foldwise.tracking.workspace import Workspace

SECONDS_TO_STOP = 15


def main(workspace: Workspace, listener: socket.socket, full: bool) -> None:
    """A `full` server also runs the scheduler and the other services, and shows the UI."""
    in_use, parent_left = threading.Event(), threading.Event()

    def watch_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        parent_left.set()
        if in_use.is_set():
            time.sleep(SECONDS_TO_STOP)
        os._exit(0)

    threading.Thread(target=watch_parent, daemon=True).start()
    gc.disable()  # starting up makes little garbage, and looking for it doubles the time
    import asyncio

    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface
    from prefect.server.services.task_run_recorder import TaskRunRecorder

    if not full:
        _queue_writers()

    async def serve() -> None:
        # Of the services that the app's lifespan starts, a plain run needs only the recorder.
        app = create_app(ephemeral=not full)
        config = uvicorn.Config(
            app, lifespan="on" if full else "off", log_config=None, timeout_graceful_shutdown=1
        )
        config.load()
        await _build_routes(app)
        gc.freeze()
        gc.enable()
        select([listener], [], [])
        in_use.set()
        await _open_database(workspace)
        server = uvicorn.Server(config)
        recorder = TaskRunRecorder()  # type: ignore[no-untyped-call]
        serving = asyncio.create_task(server.serve([listener]))
        recording = None if full else asyncio.create_task(recorder.start())
        leaving = asyncio.create_task(asyncio.to_thread(parent_left.wait))
        await asyncio.wait([serving, leaving], return_when=asyncio.FIRST_COMPLETED)
        if recording:
            await asyncio.sleep(0.02)  # events that have arrived are still passing through queues
            await recorder.stop()
            await recording
        else:
            server.should_exit = True
            await serving
        # Closing the last connection folds SQLite's log back into the database file.
        await (await provide_database_interface().engine()).dispose()

    try:
        asyncio.new_event_loop().run_until_complete(serve())
    except Exception as error:  # noqa: BLE001 - shown here; the parent explains the lost connection
        cause = error.problem if isinstance(error, InputError) else str(error).partition("\n")[0]
        print(f"The private Prefect server failed: {cause}", file=sys.stderr, flush=True)
    os._exit(0)


def _queue_writers() -> None:
    """SQLite refuses at once a transaction that read, and would write while another writes. The
    client then sleeps for 2 s. One that asks for the lock at its start waits a moment instead."""
    from sqlalchemy import Engine, event

    def immediate(_: Any, __: Any, statement: str, parameters: Any, *___: Any) -> tuple[str, Any]:
        return "BEGIN IMMEDIATE" if statement == "BEGIN DEFERRED" else statement, parameters

    event.listen(Engine, "before_cursor_execute", immediate, retval=True)


async def _build_routes(app: Any) -> None:
    """Do now, while the parent is busy importing, what the first requests would wait for."""
    import httpx
    from sqlalchemy.orm import configure_mappers

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        await client.get("http://127.0.0.1/api/admin/version")
    configure_mappers()


async def _open_database(workspace: Workspace) -> None:
    import sqlalchemy
    from prefect.server import database

    workspace.prepare()
    with workspace.explaining_faults():
        workspace.create_database(workspace.prefect / "prefect.db", "prefect")
        interface = database.provide_database_interface()
        async with interface.session_context() as session:
            query = sqlalchemy.text("SELECT version_num FROM alembic_version")
            revision = await session.scalar(query)
    # Asking Alembic for the newest revision would load every migration.
    migrations = Path(database.__file__).parent.glob("_migrations/versions/sqlite/2*.py")
    if revision not in max(migrations).name:
        await interface.create_db()


if __name__ == "__main__":
    main(Workspace(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])), sys.argv[3] == "full")

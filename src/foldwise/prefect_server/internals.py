"""All that foldwise uses of Prefect's private API. Each function imports only what it needs.

tests/prefect_server/test_internals.py names the one that another version of Prefect breaks.
"""

import asyncio
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo


def reload_settings() -> None:
    """Have Prefect read the environment again; by itself it reads it once, on import."""
    context = sys.modules.get("prefect.context")
    if old := getattr(context, "GLOBAL_SETTINGS_CONTEXT", None):
        new = type(old)(profile=old.profile, settings=type(old.settings)())
        vars(context)["GLOBAL_SETTINGS_CONTEXT"] = new


def send_what_is_queued() -> None:
    """Wait for the background threads that send task runs and logs to the server."""
    if "prefect.flow_engine" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        # On a thread with an event loop, as in a notebook, they would return without waiting.
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda w: w.drain_all(timeout=5), (EventsWorker, APILogWorker)))


def abandon_tasks(runner: Any) -> None:
    """Let a `ThreadPoolTaskRunner` close without waiting for the tasks that are at work."""
    if runner._executor:
        runner._executor.shutdown(wait=False, cancel_futures=True)
        runner._executor = None


def next_firing(cron: str, timezone: str) -> datetime | None:
    """When Prefect's scheduler would next fire a valid cron line, if ever."""
    from prefect._vendor.croniter.croniter import CroniterBadDateError, croniter

    try:
        return croniter(cron, datetime.now(ZoneInfo(timezone))).get_next(datetime)  # type: ignore
    except CroniterBadDateError:
        return None


def server_app(full: bool) -> Any:
    """The server as an ASGI app. Only a `full` one has the UI and the scheduler."""
    from prefect.server.api.server import create_app

    return create_app(ephemeral=not full)


async def migrate_database() -> None:
    """Create the server's database, or bring it up to date."""
    from prefect.server.database import provide_database_interface

    await provide_database_interface().create_db()


async def close_database() -> None:
    """Close the last connection, which folds SQLite's log back into the database file."""
    from prefect.server.database import provide_database_interface

    await (await provide_database_interface().engine()).dispose()


@asynccontextmanager
async def recording_task_runs() -> AsyncIterator[None]:
    """Run the one service that a plain run needs, which turns events into task runs."""
    from prefect.server.services.task_run_recorder import TaskRunRecorder

    recorder = TaskRunRecorder()  # type: ignore[no-untyped-call]
    recording = asyncio.create_task(recorder.start())
    yield
    await asyncio.sleep(0.02)  # events that have arrived are still passing through queues
    await recorder.stop()
    await recording

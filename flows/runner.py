"""Run deployments from this process, and leave with an error once their server is lost."""

import asyncio
import io
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.states import Cancelled

from foldwise.core.errors import InputError
from foldwise.core.stopwatch import progress
from foldwise.flows.connection import unusable

# Each flow with the options of its deployment.
Deployments = dict[Flow[..., Any], dict[str, Any]]

SECONDS_BETWEEN_POLLS = 5
# Long enough for a server to restart: the client tries again after 2, 6, 14 and 30 s.
MOST_MISSED_POLLS = 9
MISSED = "It fell due while the schedule was not served."


def drop_missed_firings(names: list[str]) -> None:
    """Cancel the firings that fell due after a killed process could not pause its schedule."""
    overdue: dict[str, Any] = {
        "state": {"type": {"any_": ["SCHEDULED"]}},
        "expected_start_time": {"before_": datetime.now(UTC)},
        "tags": {"all_": ["auto-scheduled"]},
    }
    with get_client(sync_client=True) as client:
        for name in names:
            with suppress(ObjectNotFound):  # it is served for the first time
                own: dict[str, Any] = {"id": {"any_": [client.read_deployment_by_name(name).id]}}
                while runs := client.read_flow_runs(
                    deployment_filter=DeploymentFilter(**own),
                    flow_run_filter=FlowRunFilter(**overdue),
                ):
                    for run in runs:
                        client.set_flow_run_state(run.id, Cancelled(message=MISSED), force=True)


def run_until_stopped(url: str, deployments: Deployments, on_start: Callable[[], None]) -> None:
    """Run one firing at a time until Ctrl-C or SIGTERM, and then pause the schedules."""
    # The runner's own pause would hang its shutdown where the server is down.
    runner = Runner(limit=1, query_seconds=SECONDS_BETWEEN_POLLS, pause_on_shutdown=False)
    ids: list[Any] = [runner.add_flow(flow, **options) for flow, options in deployments.items()]
    on_start()
    # The runner prints the traceback of each poll that fails.
    with suppress(KeyboardInterrupt), redirect_stdout(io.StringIO()):
        asyncio.run(_supervise(runner, url))
    _pause(ids)


async def _supervise(runner: Runner, url: str) -> None:
    running = asyncio.create_task(runner.start())
    missed, last = 0, runner.last_polled
    try:
        # Counting, where a clock would take a suspended machine for a lost server.
        while missed < MOST_MISSED_POLLS:
            if (await asyncio.wait([running], timeout=SECONDS_BETWEEN_POLLS))[0]:
                return running.result()
            missed, last = 0 if runner.last_polled != last else missed + 1, runner.last_polled
    except PermissionError as error:
        hint = "Set TMPDIR to a folder of your own."
        raise InputError(f"Prefect's runner cannot write {error.filename}.", hint) from None
    except Exception as error:  # noqa: BLE001 - whatever ends the polling ends the command
        raise unusable(url, error) from None
    seconds = MOST_MISSED_POLLS * SECONDS_BETWEEN_POLLS
    raise unusable(url, TimeoutError(f"it has not answered for {seconds} s"))


def _pause(ids: list[UUID]) -> None:
    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}),
            get_client(sync_client=True) as client,
        ):
            for deployment in ids:
                client.pause_deployment(deployment)
    except httpx.HTTPError, ObjectNotFound:
        progress.warning("warning: the server could not pause the schedule.")

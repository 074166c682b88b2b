"""Serve a problem file's scheduled flows as Prefect deployments."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from prefect import Flow
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from foldwise import __version__
from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError, unknown_name
from foldwise.core.stopwatch import progress
from foldwise.flows.managed import require_server
from foldwise.flows.scheduled import retraining_flow, scheduled_scoring_flow
from foldwise.prefect_server import is_private, prefect_server
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.problem.problem import Problem
from foldwise.tracking.registry import guard_name
from foldwise.tracking.workspace import Workspace

SECONDS_BETWEEN_POLLS = 5


def serve_schedule(
    problem_file: Path, workspace: Workspace, cron: str, timezone: str | None = None
) -> list[str]:
    """Serve the problem's deployments until stopped, one run at a time, and give their names."""
    problem = Problem.from_file(problem_file)
    timezone = timezone or get_localzone_name() or "UTC"
    plans: list[tuple[Flow[..., Any], Schedule | None]]
    plans = [(retraining_flow, _schedule(cron, timezone))]
    if job := problem.predict:
        plans.append((scheduled_scoring_flow, _schedule(job.cron, timezone) if job.cron else None))
    name = problem.model_name.replace("&", "_")  # the one that Prefect bans and foldwise allows
    parameters = {"problem_file": str(problem_file.resolve()), "workspace": str(workspace.root)}
    with prefect_server(workspace, ui_port=0) as url, workspace.explaining_faults():
        workspace.prepare()
        require_server(url)
        guard_name(workspace, problem.model_name, problem.target)
        _warn_of_bad_data(problem)
        runner = Runner(limit=1, query_seconds=SECONDS_BETWEEN_POLLS)
        for flow, schedule in plans:
            runner.add_flow(
                flow,
                name,
                schedule=schedule,
                paused=False,
                parameters=parameters,
                version=__version__,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            when = f"at '{schedule.cron}', {timezone} time" if schedule else "after each retraining"
            progress.info(f"Serving {flow.name}/{name} {when}.")
        ui = url.removesuffix("/api") if is_private(url) else get_current_settings().ui_url
        progress.info(redacted(f"Prefect UI: {ui}"))
        progress.info("Stop with Ctrl-C.")
        with suppress(KeyboardInterrupt):
            asyncio.run(runner.start())
    return [f"{flow.name}/{name}" for flow, _ in plans]


def _warn_of_bad_data(problem: Problem) -> None:
    """Better now than at night; but the file may yet arrive, so the schedule is served anyway."""
    try:
        load_dataset(problem)
    except InputError as error:
        progress.warning(f"warning: a run would fail as things are. {error.problem} {error.hint}")


def _schedule(cron: str, timezone: str) -> Schedule:
    if timezone not in available_timezones():
        raise unknown_name("time zone", timezone, ["UTC", *sorted(available_timezones())])
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise InputError(
            f"'{cron}' is not a cron expression.",
            'Give minute, hour, day, month and weekday, in quotes: "0 3 * * *" is 03:00 each day.',
        ) from None

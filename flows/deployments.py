"""A problem file's scheduled flows as Prefect deployments: served here, or on a work pool."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import Flow, get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Schedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from foldwise import __version__
from foldwise.core.access import login_link
from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError, unknown_name
from foldwise.core.shell import command
from foldwise.core.stopwatch import progress
from foldwise.flows.connection import connected, require_server
from foldwise.flows.cron import cron_schedule, local_timezone
from foldwise.flows.runner import Deployments, drop_missed_firings, run_until_stopped
from foldwise.flows.scheduled import retraining_flow, scheduled_scoring_flow
from foldwise.prefect_server import private_server
from foldwise.prefect_server.internals import next_firing
from foldwise.process import select_data
from foldwise.steps.problem.problem import Problem
from foldwise.tracking.registry import guard_name
from foldwise.tracking.workspace import Workspace


def serve_schedule(
    problem_file: Path, workspace: Workspace, cron: str, timezone: str | None = None
) -> list[str]:
    """Serve the problem's deployments until stopped, one run at a time, and give their names."""
    problem = Problem.from_file(problem_file, workspace=workspace.root)
    deployments = _deployments(problem, problem_file, cron, timezone)
    with _ready_to_deploy(problem, ui_port=0) as url:
        names = _announce(deployments)
        drop_missed_firings(names)
        run_until_stopped(url, deployments, lambda: _show_the_way_in(url))
    return names


def deploy_schedule(
    problem_file: Path, workspace: Workspace, cron: str, timezone: str | None, work_pool: str
) -> list[str]:
    """Leave the problem's deployments to the workers of a pool, and give their names."""
    if not os.environ.get("PREFECT_API_URL"):
        raise InputError(
            "A work pool belongs to your team's Prefect server, and PREFECT_API_URL is not set.",
            "Set it, or leave out --work-pool to serve the schedule from this process.",
        )
    problem = Problem.from_file(problem_file, workspace=workspace.root)
    deployments = _deployments(problem, problem_file, cron, timezone)
    with _ready_to_deploy(problem, work_pool=work_pool):
        for flow, options in deployments.items():
            RunnerDeployment.from_flow(
                flow, work_pool_name=work_pool, concurrency_limit=1, **options
            ).apply()
    return _announce(deployments)


@contextmanager
def _ready_to_deploy(
    problem: Problem, ui_port: int | None = None, work_pool: str | None = None
) -> Iterator[str]:
    workspace = Workspace(problem.workspace)
    with connected(workspace, ui_port) as url, workspace.explaining_faults():
        require_server(url)
        if work_pool:
            _require_pool(work_pool)
        workspace.prepare()
        guard_name(workspace, problem.model_name, problem.target)
        # Better now than at night; but the file may yet arrive, so the schedule stands anyway.
        try:
            select_data(problem)
        except InputError as fault:
            progress.warning(
                f"warning: a run would fail as things are. {fault.problem} {fault.hint}"
            )
        yield url


def _require_pool(name: str) -> None:
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(name)
        except ObjectNotFound:
            if pools := [pool.name for pool in client.read_work_pools()]:
                raise unknown_name("work pool", name, pools) from None
            create = command("prefect", "work-pool", "create", name, "--type", "process")
            raise InputError("The server has no work pool.", f"Create one: {create}") from None


def _deployments(
    problem: Problem, problem_file: Path, cron: str, timezone: str | None
) -> Deployments:
    timezone = timezone or local_timezone()
    schedules: dict[Flow[..., Any], Schedule | None]
    schedules = {retraining_flow: cron_schedule(cron, timezone)}
    if job := problem.predict:
        schedules[scheduled_scoring_flow] = cron_schedule(job.cron, timezone) if job.cron else None
    shared = {
        "name": problem.model_name.replace("&", "_"),  # Prefect bans it, and foldwise allows it
        "parameters": {
            "problem_file": str(problem_file.resolve()),
            "workspace": str(problem.workspace),
        },
        "paused": False,
        "version": __version__,
        "entrypoint_type": EntrypointType.MODULE_PATH,
    }
    return {flow: shared | {"schedule": schedule} for flow, schedule in schedules.items()}


def _announce(deployments: Deployments) -> list[str]:
    """Say when each deployment runs, and give their full names."""
    names = []
    for flow, options in deployments.items():
        when = "after each retraining"
        if schedule := options["schedule"]:
            first = next_firing(schedule.cron, schedule.timezone)
            when = f"at '{schedule.cron}', {schedule.timezone} time, next on {first:%Y-%m-%d %H:%M}"
        names.append(f"{flow.name}/{options['name']}")
        progress.info(f"{names[-1]} runs {when}.")
    return names


def _show_the_way_in(url: str) -> None:
    if server := private_server(url):
        progress.info(f"Prefect UI: {login_link(server.origin, server.secret)}")
        progress.info(f"The link holds the password, which is also in {server.secret_file}.")
    else:
        progress.info(redacted(f"Prefect UI: {get_current_settings().ui_url}"))
    progress.info("Stop with Ctrl-C.")

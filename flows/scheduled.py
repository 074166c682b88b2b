"""Retraining and scoring on a schedule, as Prefect deployments."""

import asyncio
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from prefect import Flow, State, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.settings import get_current_settings
from prefect.states import Completed, Failed
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from foldwise import __version__
from foldwise.credentials import redacted
from foldwise.data_selection import load_dataset
from foldwise.errors import InputError, unknown_name
from foldwise.flows.managed import managed_flow, rare_collections, require_server
from foldwise.flows.modelling import modelling_flow
from foldwise.flows.scoring import scoring_flow
from foldwise.prefect_server import is_private, prefect_server
from foldwise.problem import Problem
from foldwise.result import RunResult
from foldwise.tasks.step import step
from foldwise.tracking.inputs import EarlierRun, repeated_run
from foldwise.tracking.registry import guard_name
from foldwise.tracking.runs import as_code_block
from foldwise.workspace import Workspace

progress = logging.getLogger("foldwise")

SECONDS_BETWEEN_POLLS = 5


@managed_flow("retrain")
def retraining_flow(problem_file: str, workspace: str, force: bool = False) -> State[Any]:
    """Model the problem file's data as it is now. `force` runs even if nothing has changed."""

    def retrain_then_score() -> State[Any]:
        problem = Problem.from_file(problem_file, workspace=workspace)
        retrained = _state_of(lambda: _retrain(problem, force))
        if problem.predict is None or problem.predict.cron:
            return retrained
        # The champion is still in service, however the retraining went.
        scored = _state_of(lambda: _score(problem))
        return scored if scored.is_failed() and not retrained.is_failed() else retrained

    with _progress_in_the_ui():
        return _state_of(retrain_then_score)


@managed_flow("score")
def scheduled_scoring_flow(problem_file: str, workspace: str) -> State[Any]:
    """Apply the champion to the rows that the problem file's [predict] table names."""
    with _progress_in_the_ui():
        return _state_of(lambda: _score(Problem.from_file(problem_file, workspace=workspace)))


@step("look-for-changes")
def find_repeat(problem: Problem) -> EarlierRun | None:
    with suppress(InputError):  # the run proper meets the same fault, and records it
        return repeated_run(Workspace(problem.workspace), load_dataset(problem))
    return None


def _retrain(problem: Problem, force: bool) -> State[Any]:
    if not force and (earlier := find_repeat(problem)):
        message = (
            "Skipped: the data, the problem and the version are unchanged since run "
            f"{earlier.id}, a {earlier.verdict}."
        )
        progress.info(message)
        _summarise([message])
        return Completed(name="Skipped", message=message)
    # Called as a function, its steps show in this flow run and not in one below it.
    result = modelling_flow.fn(problem)
    _summarise(_verdict_lines(result))
    if result.verdict != "go":
        return Failed(message=f"No-go; any champion stays. {' '.join(result.reasons)}")
    return Completed(message=f"Go. {result.promotion.reason}")


def _score(problem: Problem) -> State[Any]:
    scoring_flow(problem)
    return Completed(message="The new rows are scored.")


def _state_of(work: Callable[[], State[Any]]) -> State[Any]:
    """A fault in the input fails the flow run with its cause and fix, and no traceback."""
    try:
        return work()
    except InputError as error:
        _summarise(["Failed; any champion stays.", error.problem, error.hint])
        return Failed(message=_plain(f"{error.problem} {error.hint}"))


def _verdict_lines(result: RunResult) -> list[str]:
    scores = {name: score for name, score in vars(result.scores).items() if score is not None}
    return [
        f"Verdict: {result.verdict}",
        *result.reasons,
        *result.advice,
        "",
        f"Model: {result.model}",
        f"{result.metric}: " + ", ".join(f"{name} {score:.4g}" for name, score in scores.items()),
        f"Promoted: {'yes' if result.promoted else 'no'}. {result.promotion.reason}",
        f"MLflow run: {result.run_id}",
        f"Report: {result.report}",
    ]


def _summarise(lines: list[str]) -> None:
    create_markdown_artifact(as_code_block(_plain("\n".join(lines))), key="verdict")


def _plain(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in redacted(text))


class _Forwarder(logging.Handler):
    def __init__(self, destination: Any) -> None:
        super().__init__()
        self.destination = destination

    def emit(self, record: logging.LogRecord) -> None:
        self.destination.log(record.levelno, _plain(record.getMessage()))


@contextmanager
def _progress_in_the_ui() -> Iterator[None]:
    """Send foldwise's progress to the flow run's log, which is also printed."""
    forwarder = _Forwarder(get_run_logger())
    # Left at this level, so that the flow run's final state is printed too.
    logging.getLogger("prefect.flow_runs").setLevel(logging.INFO)
    before = progress.handlers, progress.level, progress.propagate
    progress.handlers, progress.propagate = [forwarder], False
    progress.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="ignore"), rare_collections():
            yield
    finally:
        progress.handlers, level, progress.propagate = before
        progress.setLevel(level)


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
        runner = _runner(workspace)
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


def _runner(workspace: Workspace) -> Runner:
    """The runner notes a folder for itself under the system's temporary one."""
    workspace.prefect.mkdir(exist_ok=True)
    usual, tempfile.tempdir = tempfile.tempdir, str(workspace.prefect)
    try:
        return Runner(limit=1, query_seconds=SECONDS_BETWEEN_POLLS)
    finally:
        tempfile.tempdir = usual

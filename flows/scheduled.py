"""What a schedule fires: retraining, and scoring."""

import logging
import multiprocessing
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from typing import Any

from prefect import State, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import deployment
from prefect.states import Completed, Failed

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.core.stopwatch import progress
from foldwise.flows.managed import managed_flow, rare_collections
from foldwise.flows.modelling import modelling_flow
from foldwise.flows.scoring import scoring_flow
from foldwise.result import RunResult
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.step import step
from foldwise.tracking.inputs import EarlierRun, repeated_run
from foldwise.tracking.runs import as_code_block
from foldwise.tracking.workspace import Workspace

SECONDS_TO_RECORD_A_STOP = 2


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

    _end_with_the_runner()
    with _progress_in_the_ui():
        return _state_of(retrain_then_score)


@managed_flow("score")
def scheduled_scoring_flow(problem_file: str, workspace: str) -> State[Any]:
    """Apply the champion to the rows that the problem file's [predict] table names."""
    _end_with_the_runner()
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


def _end_with_the_runner() -> None:
    """If the runner is killed, Prefect would keep this process for 30 s, calling a dead server."""
    runner = multiprocessing.parent_process()

    def watch(runner: BaseProcess) -> None:
        runner.join()
        time.sleep(SECONDS_TO_RECORD_A_STOP)
        os._exit(1)

    if runner and deployment.id:
        threading.Thread(target=watch, args=[runner], daemon=True).start()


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

"""What a schedule fires: retraining, and scoring."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

from prefect import State
from prefect.runtime import deployment
from prefect.states import Completed, Failed

from foldwise.core.errors import InputError
from foldwise.core.stopwatch import progress
from foldwise.flows.managed import managed_flow
from foldwise.flows.modelling import process_in_tasks, run_tracked
from foldwise.flows.run_log import progress_in_the_ui
from foldwise.flows.scoring import scoring_flow
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.step import step
from foldwise.tasks.verdict_page import plain, show_outcome
from foldwise.tracking.inputs import repeated_run
from foldwise.tracking.workspace import Workspace

SECONDS_TO_RECORD_A_STOP = 2

find_repeat = step("look-for-changes")(repeated_run)


@managed_flow("retrain")
def retraining_flow(problem_file: str, workspace: str, force: bool = False) -> State[Any]:
    """Model the problem file's data as it is now.

    Args:
        problem_file: The path of a problem.toml.
        workspace: The folder that holds mlruns/ and reports/.
        force: Run even if nothing has changed since the last run.
    """

    def retrain_then_score() -> State[Any]:
        problem = Problem.from_file(problem_file, workspace=workspace)
        retrained = _state_of(lambda: _retrain(problem, force))
        if problem.predict is None or problem.predict.cron:
            return retrained
        # The champion is still in service, however the retraining went.
        scored = _state_of(lambda: _score(problem))
        return scored if scored.is_failed() and not retrained.is_failed() else retrained

    _end_with_the_runner()
    with progress_in_the_ui():
        return _state_of(retrain_then_score)


@managed_flow("score")
def scheduled_scoring_flow(problem_file: str, workspace: str) -> State[Any]:
    """Apply the champion to the rows that the problem file's [predict] table names.

    Args:
        problem_file: The path of a problem.toml.
        workspace: The folder that holds mlruns/ and reports/.
    """
    _end_with_the_runner()
    with progress_in_the_ui():
        return _state_of(lambda: _score(Problem.from_file(problem_file, workspace=workspace)))


def _retrain(problem: Problem, force: bool) -> State[Any]:
    process = process_in_tasks()
    dataset = process.prepare(problem)
    if not force and (earlier := find_repeat(Workspace(problem.workspace), dataset)):
        message = (
            "The data, the problem and the version are unchanged since run "
            f"{earlier.id}, a {earlier.verdict}."
        )
        progress.info(f"Skipped. {message}")
        show_outcome("Skipped", message)
        return Completed(name="Skipped", message=message)
    result = run_tracked(process, dataset)
    if result.verdict != "go":
        return Failed(message=plain(f"No-go; any champion stays. {' '.join(result.reasons)}"))
    if result.promotion.failed:
        return Failed(message=plain(f"Go, but the champion stays. {result.promotion.reason}"))
    return Completed(message=plain(f"Go. {result.promotion.reason}"))


def _score(problem: Problem) -> State[Any]:
    scoring_flow(problem)
    return Completed(message="The new rows are scored.")


def _state_of(work: Callable[[], State[Any]]) -> State[Any]:
    """A fault in the input fails the flow run with its cause and fix, and no traceback."""
    try:
        return work()
    except InputError as error:
        show_outcome("Failed; any champion stays", error.problem, error.hint)
        return Failed(message=plain(f"{error.problem} {error.hint}"))


def _end_with_the_runner() -> None:
    """If the runner is killed, Prefect would keep this process for 30 s, calling a dead server."""
    runner = multiprocessing.parent_process()

    def watch(runner: BaseProcess) -> None:
        runner.join()
        time.sleep(SECONDS_TO_RECORD_A_STOP)
        os._exit(1)

    if runner and deployment.id:
        threading.Thread(target=watch, args=[runner], daemon=True).start()

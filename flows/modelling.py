"""The main job: the seven steps as tasks, then the record, the promotion and the report."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from foldwise import tasks
from foldwise.applying.frames import predict_frame
from foldwise.flows.managed import checked_input, flow_tracked_run, managed_flow
from foldwise.flows.run_log import progress_in_the_ui
from foldwise.process import Process, select_data, set_up_problem
from foldwise.result import RunResult
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.events import announce_result
from foldwise.tasks.promotion import promote_model
from foldwise.tasks.record import log_models, log_outcome, write_report
from foldwise.tasks.verdict_page import show_verdict
from foldwise.tracking import record
from foldwise.tracking.registry import guard_name
from foldwise.tracking.summary import run_result
from foldwise.tracking.workspace import Workspace


@managed_flow("modelling", check=lambda problem: select_data(set_up_problem(problem)))
def modelling_flow(problem: Problem | Path | str) -> RunResult:
    """Take a problem to a tracked model and a verdict.

    Args:
        problem: The problem, or the path of its file.
    """
    return run_modelling(problem, select_data=partial(tasks.select_data, read=checked_input.get()))


def process_in_tasks() -> Process:
    """The process, with each step run as a Prefect task."""
    return Process(
        set_up_problem=tasks.set_up_problem,  # 1
        select_data=tasks.select_data,  # 2
        preprocess=tasks.preprocess,  # 3
        validate_dataset=tasks.validate_dataset,
        choose_models=tasks.choose_models,  # 4
        select_hyperparameters=tasks.select_hyperparameters,  # 5
        train_model=tasks.train_model,  # 6
        evaluate_model=tasks.evaluate_model,  # 7
        refit_model=tasks.refit_model,
    )


def run_modelling(problem: Problem | Path | str, **own_steps: Callable[..., Any]) -> RunResult:
    """Do all that `modelling_flow` does, inside the calling flow.

    Each of `own_steps` takes the place of the task of that name in `foldwise.tasks`.
    """
    process = replace(process_in_tasks(), **own_steps)  # type: ignore[arg-type]
    with progress_in_the_ui():
        return run_tracked(process, process.prepare(problem))


def run_tracked(process: Process, dataset: Dataset) -> RunResult:
    """Steps 3 to 7 inside an MLflow run; then log the model, challenge the champion and report."""
    watch = process.watch
    workspace, name = Workspace(dataset.problem.workspace), dataset.problem.model_name
    with flow_tracked_run(workspace, name, name, "modelling") as run:
        record.log_problem(run, dataset.problem)
        guard_name(workspace, name, dataset.training.target.name)
        record.log_data(run, dataset)
        with record.logging_failed_validation(run):
            learned = process.learn(dataset)
        modelled = process.judge(dataset, learned)
        with watch.stage("tracking", "    Logging the model and writing the report"):
            logged = log_models(run, modelled)
            log_outcome(run, modelled, logged)
            promotion = promote_model(run, modelled, logged.shipped.uri, logged.evaluated.uri)
        with watch.stage("report"):
            report = write_report(run, modelled, promotion, logged)
        run.log(metrics={f"time_{stage}": spent for stage, spent in watch.seconds.items()})
    predictor = partial(predict_frame, modelled.shipped)
    result = run_result(modelled, promotion, logged, run, report, watch.seconds, predictor)
    show_verdict(result, run)
    announce_result(result, run)
    return result

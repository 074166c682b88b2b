"""After step 7: log the models and the scores, and write the report."""

from pathlib import Path

from foldwise.report.modelling import render_report
from foldwise.result import Modelled, Promotion
from foldwise.steps.selection.jobs import one_thread
from foldwise.tasks.step import step
from foldwise.tracking import record
from foldwise.tracking.runs import Run
from foldwise.tracking.workspace import Workspace, replacing


@step("log models")
def log_models(run: Run, modelled: Modelled) -> record.LoggedModels:
    return record.log_models(run, modelled)


@step("log scores")
def log_outcome(run: Run, modelled: Modelled, logged: record.LoggedModels) -> None:
    record.log_outcome(run, modelled, logged)


@step("report")
def write_report(
    run: Run, modelled: Modelled, promotion: Promotion, logged: record.LoggedModels
) -> Path:
    shipped, problem = logged.shipped, modelled.dataset.problem
    with one_thread():
        page = render_report(
            modelled, promotion, run.id, shipped.uri, shipped.bytes, logged.microseconds_per_row
        )
    path = Workspace(problem.workspace).report_path(problem.model_name, run.id)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    run.log_file(path, "report.html")
    return path

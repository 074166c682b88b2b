"""Score the rows that a problem's `[predict]` table names, and record how that went."""

import logging
from pathlib import Path

from foldwise.applying.prediction import GrossChange, Predicted
from foldwise.core.stopwatch import progress
from foldwise.flows.managed import flow_tracked_run, managed_flow
from foldwise.flows.run_log import progress_in_the_ui
from foldwise.process import set_up_problem
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.scoring import predict_rows, record_scoring, scoring_job
from foldwise.tracking.workspace import Workspace


@managed_flow("scoring")
def scoring_flow(problem: Problem | Path | str) -> Predicted:
    """Apply the champion to new rows; row counts, drift and scores go to MLflow.

    A gross change fails the flow, and leaves the last output in place.
    """
    problem = set_up_problem(problem)
    workspace, name = Workspace(problem.workspace), f"score {scoring_job(problem).data.name}"
    with (
        progress_in_the_ui(),
        flow_tracked_run(workspace, problem.model_name, name, "scoring") as run,
    ):
        try:
            predicted = predict_rows(problem)
        except GrossChange as stopped:
            if stopped.predicted:
                record_scoring(run, problem, stopped.predicted)
            raise
        record_scoring(run, problem, predicted)
        progress.info(f"Wrote {predicted.rows:,} rows to {predicted.output}.")
        for finding in predicted.findings:
            level = logging.INFO if finding.severity == "note" else logging.WARNING
            progress.log(level, finding.message)
    return predicted

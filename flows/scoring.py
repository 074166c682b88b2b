"""Score the rows that a problem's `[predict]` table names, and record how that went."""

import logging

from foldwise.applying.prediction import Predicted
from foldwise.core.stopwatch import progress
from foldwise.flows.managed import flow_tracked_run, managed_flow
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.scoring import predict_rows, record_scoring, scoring_job
from foldwise.tracking.workspace import Workspace


@managed_flow("scoring")
def scoring_flow(problem: Problem) -> Predicted:
    """Apply the champion to new rows; row counts, drift and scores go to MLflow."""
    name = f"score {scoring_job(problem).data.name}"
    with flow_tracked_run(Workspace(problem.workspace), problem.model_name, name, "scoring") as run:
        predicted = predict_rows(problem)
        record_scoring(run, problem, predicted)
    progress.info(f"Wrote {predicted.rows:,} rows to {predicted.output}.")
    for finding in predicted.findings:
        progress.log(
            logging.INFO if finding.severity == "note" else logging.WARNING, finding.message
        )
    return predicted

"""The steps of scoring new rows with a champion."""

from foldwise.applying.prediction import Predicted, predict_file
from foldwise.core.errors import InputError
from foldwise.steps.problem.problem import Problem, ScoringJob
from foldwise.tasks.step import step
from foldwise.tracking.models import load_model
from foldwise.tracking.runs import Run
from foldwise.tracking.workspace import Workspace


def scoring_job(problem: Problem) -> ScoringJob:
    if problem.predict is None:
        raise InputError(
            "The problem names no rows to score.",
            'Add a [predict] table with data = "FILE" and output = "FILE" to the problem file.',
        )
    return problem.predict


@step("predict-rows")
def predict_rows(problem: Problem) -> Predicted:
    """Apply the champion to the problem's `[predict]` rows, as `foldwise predict` does."""
    job = scoring_job(problem)
    model, uri = load_model(Workspace(problem.workspace), problem.model_name)
    spared = [problem.data, problem.test]
    return predict_file(
        model, uri, job.data, job.output, problem.for_other_file(), also_spare=spared
    )


@step("record-scoring")
def record_scoring(run: Run, problem: Problem, predicted: Predicted) -> None:
    drifted = [f.columns[0] for f in predicted.findings if f.code == "drift"]
    run.log(
        params={
            "model_uri": predicted.model_uri,
            "data": str(scoring_job(problem).data.resolve()),
            "output": predicted.output,
        },
        metrics={
            "rows": predicted.rows,
            "scored_rows": predicted.scored_rows,
            "drifted_columns": len(drifted),
            "warnings": sum(finding.severity != "note" for finding in predicted.findings),
            **{f"new_{name}": score for name, score in predicted.scores.items()},
            **{f"drift_{name}": size for name, size in predicted.drift.items()},
        },
        tags={"drifted": ", ".join(drifted) or "none"},
    )
    run.log_json(predicted.to_dict(), "scoring.json")

"""The steps of scoring new rows with a champion."""

from foldwise.applying.frames import load_model
from foldwise.applying.job import PredictOptions
from foldwise.applying.prediction import Predicted, predict_file
from foldwise.core.errors import InputError
from foldwise.reading.location import describe
from foldwise.steps.problem.problem import Problem, ScoringJob
from foldwise.tasks.events import Kind, announce
from foldwise.tasks.step import step
from foldwise.tracking.runs import Run

EVENTS: dict[Kind, tuple[str, ...]] = {"drift": ("gross_change", "drift"), "decay": ("decay",)}


def scoring_job(problem: Problem) -> ScoringJob:
    if problem.predict is None:
        raise InputError(
            "The problem names no rows to score.",
            'Add a [predict] table with data = "FILE" and output = "FILE" to the problem file.',
        )
    return problem.predict


@step("predict-rows")
def predict_rows(problem: Problem) -> Predicted:
    """Apply the champion to the problem's `[predict]` rows. A gross change writes nothing."""
    job = scoring_job(problem)
    loaded = load_model(problem.model_name, problem.workspace)
    reading = problem.for_other_file(job.data, job.table, job.query)
    options = PredictOptions(
        output_table=job.output_table,
        reasons=job.reasons,
        top=job.top,
        spared=[problem.data, problem.test],
        stop_on_gross_change=True,
        accepted=problem.accept_change,
    )
    return predict_file(
        loaded.model, loaded.uri, job.data, job.output, reading, options, loaded.origin
    )


@step("record-scoring")
def record_scoring(run: Run, problem: Problem, predicted: Predicted) -> None:
    """Log the scoring to MLflow, and emit a Prefect event for drift and for decay."""
    drifted = [f.columns[0] for f in predicted.findings if f.code == "drift"]
    run.log(
        params={
            "model_uri": predicted.model_uri,
            "version": predicted.version,
            "data": describe(scoring_job(problem).data),
            "output": predicted.output,
        },
        metrics={
            "rows": predicted.rows_read,
            "scored_rows": predicted.scored_rows,
            "trained_rows": predicted.trained_rows,
            "drifted_columns": len(drifted),
            "warnings": sum(finding.severity != "note" for finding in predicted.findings),
            **{f"new_{name}": score for name, score in predicted.scores.items()},
            **{f"drift_{name}": size for name, size in predicted.drift.items()},
        },
        tags={
            "drifted": ", ".join(drifted) or "none",
            "decay": any(finding.code == "decay" for finding in predicted.findings),
        },
    )
    run.log_json(predicted.to_dict(), "scoring.json")
    for kind, codes in EVENTS.items():
        if found := [finding for finding in predicted.findings if finding.code in codes]:
            columns = list({name: None for finding in found for name in finding.columns})
            message = " ".join(finding.message for finding in found[:5])
            name = problem.model_name
            announce(kind, run, name, message, version=predicted.version, columns=columns)

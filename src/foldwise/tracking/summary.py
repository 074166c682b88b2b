"""A run in brief: the result that `--json` prints."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from foldwise.result import Modelled, Promotion, RowCounts, RunResult, Scores
from foldwise.steps.selection.leaderboard import Entry
from foldwise.tracking.record import LoggedModels
from foldwise.tracking.runs import Run


def run_result(
    modelled: Modelled,
    promotion: Promotion,
    logged: LoggedModels,
    run: Run,
    report: Path,
    seconds: dict[str, float],
) -> RunResult:
    dataset, board, evaluation = modelled.dataset, modelled.leaderboard, modelled.evaluation
    training, decision = dataset.training, modelled.model.decision
    target = training.target
    return RunResult(
        run_id=run.id,
        flow_run_id=run.flow_run_id,
        name=modelled.dataset.problem.model_name,
        target=target.name,
        task=target.task,
        task_reason=target.reason,
        classes=target.classes,
        positive=None if target.positive is None else target.classes[target.positive],
        metric=training.metric.name,
        model=board.winner.name,
        weights=board.weights,
        best_single=board.best_single.name,
        rows=RowCounts(dataset.rows_read, len(training.rows), len(dataset.holdout)),
        fingerprint=dataset.fingerprint,
        features=training.features,
        excluded=dataset.excluded,
        findings=modelled.findings,
        leaderboard=[_line(entry) for entry in board.entries],
        left_out=board.left_out,
        scores=Scores.of(modelled),
        metrics={
            name: asdict(estimate) | {"baseline": evaluation.baseline.scores[name].value}
            for name, estimate in evaluation.scores.items()
        },
        confusion=evaluation.confusion,
        threshold=decision.threshold,
        decisions=decision.summary,
        verdict=evaluation.verdict,
        reasons=evaluation.reasons,
        advice=evaluation.advice,
        promoted=promotion.promoted,
        promotion=promotion,
        refit=modelled.refitted is not None,
        model_uri=logged.shipped.uri,
        evaluated_model_uri=logged.evaluated.uri,
        model_bytes=logged.shipped.bytes,
        microseconds_per_row=round(logged.microseconds_per_row, 1),
        report=str(report),
        seconds=seconds,
    )


def _line(entry: Entry) -> dict[str, Any]:
    return {
        "model": entry.name,
        "status": entry.status,
        "score": entry.score,
        "spread": entry.spread,
        "train_score": entry.train_score,
        # A grid of the user's own may hold any object.
        "settings": json.loads(json.dumps(entry.settings, default=str), parse_constant=str),
        "seconds": round(entry.seconds, 2),
        "note": entry.note,
    }

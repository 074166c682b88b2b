"""A run in brief: its link, and the result that `--json` prints."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd

from foldwise.result import Modelled, Promotion, RowCounts, RunResult, Scores, leaderboard_lines
from foldwise.tracking.record import LoggedModels
from foldwise.tracking.runs import Run

LOCAL_UI = "http://127.0.0.1:5000"


def run_link(run: Run) -> str:
    """The run's page on the tracking server, or else in `foldwise ui` at its default port."""
    address = urlsplit(run.store.uri if run.store.uri.startswith("http") else LOCAL_UI)
    server = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"
    return f"{server}/#/experiments/{run.experiment_id}/runs/{run.id}"


def run_result(
    modelled: Modelled,
    promotion: Promotion,
    logged: LoggedModels,
    run: Run,
    report: Path,
    seconds: dict[str, float],
    predictor: Callable[..., pd.DataFrame],
) -> RunResult:
    dataset, board, evaluation = modelled.dataset, modelled.leaderboard, modelled.evaluation
    training, decision = dataset.training, modelled.model.decision
    target, metric = training.target, training.metric.name
    return RunResult(
        run_id=run.id,
        flow_run_id=run.flow_run_id,
        name=modelled.dataset.problem.model_name,
        target=target.name,
        task=target.task,
        task_reason=target.reason,
        classes=target.classes,
        positive=None if target.positive is None else target.classes[target.positive],
        metric=metric,
        model=board.winner.name,
        weights=board.weights,
        best_single=board.best_single.name,
        split=training.splitter.split.to_dict(),
        rows=RowCounts(dataset.rows_read, len(training.rows), len(dataset.holdout)),
        fingerprint=dataset.fingerprint,
        features=training.features,
        excluded=dataset.excluded,
        findings=modelled.findings,
        leaderboard=leaderboard_lines(board),
        left_out=board.left_out,
        scores=Scores.of(modelled),
        metrics={
            name: asdict(estimate) | {"baseline": evaluation.baseline.scores[name].value}
            for name, estimate in evaluation.scores.items()
        },
        rivals=evaluation.rival_scores(metric),
        other_use=evaluation.other_use.to_dict(metric) if evaluation.other_use else None,
        requirements=[asdict(check) | {"met": check.met} for check in evaluation.requirements],
        costs=asdict(evaluation.costs) if evaluation.costs else None,
        fairness=evaluation.fairness_dict(),
        confusion=evaluation.confusion,
        threshold=decision.threshold,
        decisions=decision.summary,
        summary=evaluation.summary,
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
        predictor=predictor,
    )

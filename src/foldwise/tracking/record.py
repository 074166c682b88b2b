"""What a modelling run logs. Names are the same from run to run, so that runs compare."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from timeit import repeat
from typing import Any

import pandas as pd

from foldwise.core.software import software_versions
from foldwise.core.wording import number
from foldwise.reading.location import describe
from foldwise.reading.writing import table_writer
from foldwise.result import Modelled, Scores
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.data.sides import fingerprint_of
from foldwise.steps.preprocessing.validation import BrokenConstraint
from foldwise.steps.problem.problem import Problem
from foldwise.steps.selection.leaderboard import BLEND, Entry
from foldwise.tracking import provenance
from foldwise.tracking.changes import HOLDOUT_KEYS_TAG
from foldwise.tracking.out_of_fold import OutOfFold
from foldwise.tracking.runs import LoggedModel, Run, as_code_block

ROWS_FOR_TIMING = 200
MOST_CHILD_RUNS = 30
# The options that every run shows as a column, given or not.
ALWAYS_LOGGED = ("folds", "seed", "simple", "budget", "rule", "where", "id", "group", "time")


@dataclass(frozen=True)
class LoggedModels:
    """The two are the same model, unless it was refitted."""

    shipped: LoggedModel
    evaluated: LoggedModel
    microseconds_per_row: float


def log_problem(run: Run, problem: Problem) -> None:
    options = dict.fromkeys(("models", "require", "drop", "keep"), "") | problem.settings()
    options |= {name: getattr(problem, name) or "" for name in ALWAYS_LOGGED}
    options |= {"seed": problem.seed, "simple": problem.simple, "refit": problem.refits}
    # These are logged as the data settles them.
    for settled in ("target", "task", "metric", "positive", "name", "split"):
        options.pop(settled, None)
    versions = {f"version_{name}": version for name, version in software_versions().items()}
    run.log(params={name: _as_text(value) for name, value in options.items()}, tags=versions)
    run.log_text(problem.to_toml(), provenance.PROBLEM_FILE)


def log_data(run: Run, dataset: Dataset) -> None:
    training = dataset.training
    problem, target, split = dataset.problem, training.target, training.splitter.split
    run.log(
        params={
            "target": target.name,
            "task": target.task,
            "metric": training.metric.name,
            "positive": None if target.positive is None else target.classes[target.positive],
            "split": f"{split.kind} by {', '.join(split.by)}" if split.by else split.kind,
            "fingerprint": dataset.fingerprint,
            "holdout_fingerprint": dataset.holdout_fingerprint,
        },
        tags={HOLDOUT_KEYS_TAG: _holdout_keys(dataset)},
    )
    if dataset.split_choice is not None:
        run.log_json(dataset.split_choice.model_dump(mode="json"), provenance.SPLIT_FILE)
    name = problem.data.name if isinstance(problem.data, Path) else problem.model_name
    run.log_dataset(name, dataset.fingerprint, describe(problem.data), training.rows.table)


def _holdout_keys(dataset: Dataset) -> str | None:
    held, keys = dataset.holdout, dataset.training.splitter.row_keys
    if not (names := [name for name in (keys.unit, keys.time) if name in held.table]):
        return None
    keyed = replace(held, table=held.table[list(dict.fromkeys(names))])
    return fingerprint_of(keyed, dataset.training.target)


@contextmanager
def logging_failed_validation(run: Run) -> Iterator[None]:
    try:
        yield
    except BrokenConstraint as error:
        run.log_json(error.result, "validation.json")
        raise


def log_models(run: Run, modelled: Modelled) -> LoggedModels:
    model = modelled.refitted or modelled.model
    rows = modelled.dataset.training.rows.table.iloc[:ROWS_FOR_TIMING]
    # The first call also unpacks the trees.
    microseconds = 1e6 * min(repeat(lambda: model.estimates(rows), number=1, repeat=2)) / len(rows)
    shipped = evaluated = run.log_model(modelled.shipped)
    if modelled.shipped is not modelled.model:
        evaluated = run.log_model(modelled.model, name=provenance.EVALUATED_MODEL)
    return LoggedModels(shipped, evaluated, microseconds)


def log_outcome(run: Run, modelled: Modelled, logged: LoggedModels) -> None:
    board, evaluation = modelled.leaderboard, modelled.evaluation
    training, scores = modelled.dataset.training, Scores.of(modelled)
    metric, other_use = training.metric.name, evaluation.other_use
    headline = f"{evaluation.verdict}: {metric} {number(scores.test)}"
    description = [headline, evaluation.summary, *evaluation.reasons, *evaluation.advice]
    run.log(
        params={"model": board.winner.name, "best_single": board.best_single.name},
        metrics={
            # MLflow's parallel-coordinates plot opens on the first metric logged.
            "test_score": scores.test,
            "cv_score": scores.cv,
            "train_score": scores.train,
            "test_low": scores.test_low,
            "test_high": scores.test_high,
            "baseline_score": scores.baseline,
            "rule_score": scores.rule,
            "other_use_score": other_use.scores[metric].value if other_use else None,
            "cost_per_row": evaluation.costs.model.value if evaluation.costs else None,
            "best_single_cv_score": board.best_single.score,
            "threshold": modelled.model.decision.threshold,
            "rows_read": modelled.dataset.rows_read,
            "rows_train": len(training.rows),
            "rows_test": len(modelled.dataset.holdout),
            "features": len(training.features),
            "model_bytes": logged.shipped.bytes,
            "microseconds_per_row": logged.microseconds_per_row,
        }
        | {f"test_{each}": estimate.value for each, estimate in evaluation.scores.items()}
        | {f"rival_{name}": score for name, score in evaluation.rival_scores(metric).items()}
        | _interval_metrics(modelled),
        tags={
            "verdict": evaluation.verdict,
            provenance.SCORED_TAG: "model"
            if logged.shipped is logged.evaluated
            else provenance.EVALUATED_MODEL,
            "mlflow.runName": f"{evaluation.verdict} {number(scores.test)} {board.winner.name}",
            "mlflow.note.content": as_code_block("\n".join(description)),
        },
    )
    run.log_json(modelled.validation, "validation.json")
    run.log_json([asdict(finding) for finding in modelled.findings], "findings.json")
    run.log_json(modelled.model.suite, "suite.json")
    estimates = {each: asdict(of) for each, of in evaluation.scores.items()}
    run.log_json(estimates, provenance.SCORES_FILE)
    judged = {
        "split": training.splitter.split.to_dict(),
        "rivals": evaluation.rival_scores(metric),
        "other_use": other_use.to_dict(metric) if other_use else None,
        "requirements": [asdict(check) for check in evaluation.requirements],
        "costs": asdict(evaluation.costs) if evaluation.costs else None,
        "fairness": evaluation.fairness_dict(),
    }
    run.log_json(judged, "evaluation.json")
    with run.artifact(provenance.OUT_OF_FOLD_FILE) as path:
        OutOfFold.of(modelled).save(path)
    families = [entry for entry in board.entries if entry.name != BLEND]
    with run.artifact("cv_results.csv") as path, table_writer(path, never_over=[]) as write:
        write(_cv_table(families))
    # The UI lists the newest first, so the best goes last.
    for entry in reversed(families[:MOST_CHILD_RUNS]):
        _log_family(run, entry, metric, board.weights.get(entry.name, 0.0))


def _interval_metrics(modelled: Modelled) -> dict[str, float]:
    if modelled.model.classes:
        return {}
    held = modelled.dataset.holdout
    low, high = modelled.model.decision.interval(modelled.evaluation.predictions, held.table)
    covered = (low <= held.y) & (held.y <= high)
    return {"interval_coverage": covered.mean(), "interval_width": (high - low).mean()}


def _log_family(run: Run, entry: Entry, metric: str, weight: float) -> None:
    # A dropped family's score is of one fold, and would mislead beside the others.
    score = "cv_score" if entry.status == "scored" else "first_fold_score"
    run.child(
        entry.name,
        params={"model": entry.name, "metric": metric}
        | {f"setting_{name}": value for name, value in entry.settings.items()},
        metrics={
            score: entry.score,
            "cv_spread": entry.spread,
            "train_score": entry.train_score,
            "blend_weight": weight,
            "time_fitting": entry.seconds,
        },
        tags={"status": entry.status, "note": entry.note or None},
        failed=entry.status == "failed",
    )


def _cv_table(families: list[Entry]) -> pd.DataFrame:
    rows = [
        {"family": entry.name, "status": entry.status}
        | {"settings": _as_text(trial.settings), "chosen": trial.settings == entry.settings}
        | {"score": trial.score, "train_score": trial.train_score, "error": trial.error}
        for entry in families
        for trial in entry.trials
    ]
    failed = [
        {"family": entry.name, "status": entry.status, "error": entry.note}
        for entry in families
        if not entry.trials
    ]
    return pd.DataFrame([*rows, *failed])


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return ", ".join(map(str, value)) if isinstance(value, list) else value

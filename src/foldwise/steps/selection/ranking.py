"""From the families' results to the leaderboard and its winner."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.core.metrics import defined
from foldwise.core.training import Training
from foldwise.steps.selection.blending import blend_of
from foldwise.steps.selection.family_result import FamilyResult, entry_of
from foldwise.steps.selection.folds import OUT_OF_TIME, scored_rows
from foldwise.steps.selection.leaderboard import BLEND, Entry, Leaderboard

STATUS_ORDER = {"scored": 0, "dropped": 1, "failed": 2}


@dataclass(frozen=True)
class Selection:
    """The leaderboard, and the results of the winner's families, for step 6."""

    leaderboard: Leaderboard
    chosen: list[FamilyResult]
    pooling: float
    findings: list[Finding]


def rank(training: Training, results: list[FamilyResult], left_out: dict[str, str]) -> Selection:
    def badness(entry: Entry) -> tuple[int, float]:
        return STATUS_ORDER[entry.status], training.metric.loss(entry.score)

    results = sorted(results, key=lambda r: (*badness(r.entry), r.candidate.complexity))
    finished = [result for result in results if result.entry.status == "scored"]
    if not finished:
        raise InputError(
            "Every model failed: " + "; ".join(f"{r.entry.name}: {r.entry.note}" for r in results),
            "Name other families with --models, or leave it out for the default portfolio.",
        )
    best = finished[0]
    entries = [result.entry for result in results]
    winner, weights, predictions = best.entry, {best.entry.name: 1.0}, best.predictions
    blended = blend_of(finished, training)
    if len(blended.weights) > 1:
        blend = entry_of(BLEND, blended.predictions, training)
        entries.append(
            replace(
                blend,
                settings=dict(blended.weights),
                train_score=_train_score(blended.weights, entries),
            )
        )
        # The best single score is a maximum of many, so the blend wins unless clearly behind.
        if _is_close(blend, best.entry, training):
            winner, weights, predictions = entries[-1], blended.weights, blended.predictions
    if training.options.simple:
        simplest = _simplest(finished, min(entries, key=badness), training)
        winner, predictions = simplest.entry, simplest.predictions
        weights = {winner.name: 1.0}
    chosen = [result for result in finished if result.entry.name in weights]
    board = Leaderboard(
        entries=sorted(entries, key=badness),
        winner=winner,
        best_single=best.entry,
        weights=weights,
        left_out=left_out,
        leading=max(chosen, key=lambda result: weights[result.entry.name]).tuned,
        predictions=np.concatenate(predictions),
        scored_rows=np.concatenate([scored_rows(training, k) for k in range(len(predictions))]),
    )
    order = np.argsort(board.scored_rows)
    board = replace(
        board, predictions=board.predictions[order], scored_rows=board.scored_rows[order]
    )
    return Selection(board, chosen, blended.pooling if len(chosen) > 1 else 0.0, _findings(entries))


def _train_score(weights: dict[str, float], entries: list[Entry]) -> float | None:
    """The weighted mean of the families' training scores."""
    scores = [entry.train_score for entry in entries if entry.name in weights]
    shares = [weights[entry.name] for entry in entries if entry.name in weights]
    return defined(float(np.array(scores, dtype=float) @ shares))


def _is_close(entry: Entry, top: Entry, training: Training) -> bool:
    """Whether `entry` is within one standard error of `top`."""
    error = (top.spread or 0) / np.sqrt(len(training.folds))
    return bool(training.metric.loss(entry.score) <= training.metric.loss(top.score) + error)


def _simplest(finished: list[FamilyResult], top: Entry, training: Training) -> FamilyResult:
    """The simplest family within one standard error of `top`, or else the best single one."""
    close = [result for result in finished if _is_close(result.entry, top, training)]
    return min(close or finished[:1], key=lambda result: result.candidate.complexity)


def _findings(entries: list[Entry]) -> list[Finding]:
    findings = [
        Finding("failed_family", "warning", f"The family {entry.name} failed: {entry.note}")
        for entry in entries
        if entry.status == "failed"
    ]
    if late := sum(entry.note == OUT_OF_TIME for entry in entries):
        message = f"The budget ran out before {late} of the families had finished."
        findings.append(Finding("budget_reached", "note", message))
    return findings

"""Weights for a blend, by greedy selection on out-of-fold predictions (Caruana et al., 2004)."""

import numpy as np

from foldwise.arrays import Array
from foldwise.dataset import Training
from foldwise.selection.family_result import FamilyResult
from foldwise.selection.folds import scored_rows
from foldwise.selection.losses import essence, row_losses

ROUNDS = 25
MOST_ROWS = 40_000


def essences_on(results: list[FamilyResult], fold: int, training: Training) -> Array:
    """(families, rows). A blend's essence is the weighted mean of its families'."""
    y = training.rows.y[scored_rows(training, fold)]
    return np.array([essence(result.predictions[fold], y) for result in results])


def greedy_weights(essences: Array, training: Training) -> Array:
    essences = np.ascontiguousarray(essences[:, :: -(-essences.shape[1] // MOST_ROWS)])
    counts, total = np.zeros(len(essences)), np.zeros(essences.shape[1])
    for taken in range(1, ROUNDS + 1):
        best = row_losses((total + essences) / taken, training).mean(axis=1).argmin()
        counts[best] += 1
        total += essences[best]
    return counts / ROUNDS


def blend_weights(
    results: list[FamilyResult], training: Training
) -> tuple[dict[str, float], list[Array]]:
    """The weights from all folds, and each fold's predictions under the other folds' weights."""
    folds = range(len(training.folds))
    essences = [essences_on(results, fold, training) for fold in folds]
    predictions = []
    for fold in folds:
        weights = greedy_weights(np.hstack(essences[:fold] + essences[fold + 1 :]), training)
        parts = [w * result.predictions[fold] for w, result in zip(weights, results, strict=True)]
        predictions.append(np.sum(parts, axis=0))
    weights = greedy_weights(np.hstack(essences), training)
    heaviest = [at for at in np.argsort(-weights, kind="stable") if weights[at]]
    return {results[at].candidate.name: float(weights[at]) for at in heaviest}, predictions

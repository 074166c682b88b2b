"""Weights for a blend, by greedy selection on out-of-fold predictions (Caruana et al., 2004)."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.training import Training
from foldwise.runtime.blend import pooled
from foldwise.steps.selection.family_result import FamilyResult
from foldwise.steps.selection.folds import scored_rows
from foldwise.steps.selection.losses import essence, row_losses

ROUNDS = 25
POOLINGS = (0.0, 0.5, 1.0)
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


@dataclass(frozen=True)
class Blended:
    """The weights and pooling from all folds, and each fold's predictions under the others'."""

    weights: dict[str, float]
    pooling: float
    predictions: list[Array]


def blend_of(results: list[FamilyResult], training: Training) -> Blended:
    folds = list(range(len(training.folds)))
    essences = [essences_on(results, fold, training) for fold in folds]
    truths = [training.rows.y[scored_rows(training, fold)] for fold in folds]
    poolings = POOLINGS if training.target.classes else POOLINGS[:1]
    options, losses = [], np.zeros((len(folds), len(poolings)))
    for fold in folds:
        weights = greedy_weights(np.hstack(essences[:fold] + essences[fold + 1 :]), training)
        parts = [(w, r.predictions[fold]) for w, r in zip(weights, results, strict=True) if w]
        options.append([pooled(parts, pooling) for pooling in poolings])
        losses[fold] = [row_losses(essence(p, truths[fold]), training).sum() for p in options[-1]]
    total = losses.sum(axis=0)
    weights = greedy_weights(np.hstack(essences), training)
    heaviest = [at for at in np.argsort(-weights, kind="stable") if weights[at]]
    return Blended(
        weights={results[at].candidate.name: float(weights[at]) for at in heaviest},
        pooling=poolings[total.argmin()],
        predictions=[options[fold][(total - losses[fold]).argmin()] for fold in folds],
    )

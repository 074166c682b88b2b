"""Weights for a blend, by greedy selection on out-of-fold predictions (Caruana et al., 2004)."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.training import Training
from foldwise.runtime.blend import pooled
from foldwise.steps.selection.family_result import FamilyResult
from foldwise.steps.selection.folds import fold_scorer
from foldwise.steps.selection.losses import Scorer

ROUNDS = 25
POOLINGS = (0.0, 0.5, 1.0)
MOST_ROWS = 40_000


def greedy_weights(reduced: Array, scorer: Scorer) -> Array:
    """`reduced` is (families, rows), as `scorer.reduce` gives it."""
    some = slice(None, None, -(-reduced.shape[1] // MOST_ROWS))
    reduced, scorer = np.ascontiguousarray(reduced[:, some]), scorer.take(some)
    counts, total = np.zeros(len(reduced)), np.zeros(reduced.shape[1])
    for taken in range(1, ROUNDS + 1):
        best = scorer.reduced_losses((total + reduced) / taken).mean(axis=1).argmin()
        counts[best] += 1
        total += reduced[best]
    return counts / ROUNDS


@dataclass(frozen=True)
class Blended:
    """The weights and pooling from all folds, and each fold's predictions under the others'."""

    weights: dict[str, float]
    pooling: float
    predictions: list[Array]


def blend_of(results: list[FamilyResult], training: Training) -> Blended:
    folds = list(range(len(training.folds)))
    scorers = [fold_scorer(training, [fold]) for fold in folds]
    reduced = [np.array([scorers[k].reduce(r.predictions[k]) for r in results]) for k in folds]

    def weights_on(some: list[int]) -> Array:
        found = greedy_weights(np.hstack([reduced[k] for k in some]), fold_scorer(training, some))
        # A family that was drawn once adds more to a prediction's time than to its quality.
        found[found < min(1.5 / ROUNDS, found.max())] = 0
        return np.asarray(found / found.sum())

    poolings = POOLINGS if training.target.classes else POOLINGS[:1]
    options, losses = [], np.zeros((len(folds), len(poolings)))
    for fold in folds:
        weights = weights_on(folds[:fold] + folds[fold + 1 :])
        parts = [(w, r.predictions[fold]) for w, r in zip(weights, results, strict=True) if w]
        options.append([pooled(parts, pooling) for pooling in poolings])
        losses[fold] = [scorers[fold].losses(p).sum() for p in options[-1]]
    total = losses.sum(axis=0)
    weights = weights_on(folds)
    heaviest = [at for at in np.argsort(-weights, kind="stable") if weights[at]]
    return Blended(
        weights={results[at].candidate.name: float(weights[at]) for at in heaviest},
        pooling=poolings[total.argmin()],
        predictions=[options[fold][(total - losses[fold]).argmin()] for fold in folds],
    )

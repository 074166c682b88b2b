"""The loss of each row, which guides every choice in step 5.

It is log loss for classes, and squared or (under MAE) absolute error for values. Accuracy, F1 and
their like move in jumps and would choose on noise; they rank the leaderboard instead.
"""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics import SMALLEST_PROBABILITY, Answers
from foldwise.core.training import Training
from foldwise.runtime.blend import Scaling


def essence(predictions: Array, y: Array) -> Array:
    """All of a prediction that its loss depends on: the truth's probability, or the error."""
    return predictions[np.arange(len(y)), y] if predictions.ndim == 2 else predictions - y


def row_losses(essences: Array, training: Training) -> Array:
    if training.target.classes:
        return np.asarray(-np.log(np.maximum(essences, SMALLEST_PROBABILITY)))
    return np.abs(essences) if training.metric.name == "mae" else essences**2


def metric_score(predictions: Array, y: Array, training: Training) -> float | None:
    return training.metric.score(Answers(y, predictions, training.target.positive))


def errors_behind(losses: Array, best: Array) -> float:
    """By how many standard errors `losses` exceed `best` on the same rows."""
    gaps = losses - best
    return float(gaps.mean() / (gaps.std() / np.sqrt(len(gaps)) + 1e-300))


def fitted_scaling(scores: Array, y: Array, unseen: float) -> Scaling:
    """The slope and class shifts under which `scores` have the least log loss, by Newton's method.

    For values, the slope of least squared error: it undoes the bias of a log target.
    """
    if scores.ndim == 1:
        return Scaling(float(scores @ y / (scores @ scores)))
    is_seen = np.isfinite(scores)
    usable = is_seen[np.arange(len(y)), y]
    if usable.sum() < 2:
        return Scaling(unseen=unseen)
    scores, is_seen, y = scores[usable], is_seen[usable], y[usable]
    rows, classes = scores.shape
    known, absent = np.where(is_seen, scores, 0), np.where(is_seen, 0, -np.inf)
    # As in Platt's method, slightly soft targets keep the slope finite on separable scores.
    wanted = (y[:, None] == np.arange(classes)) + is_seen * (0.3 / rows / classes)
    wanted /= wanted.sum(axis=1, keepdims=True)
    prior = np.append(1e-3, np.full(classes, 1.0))

    def state(theta: Array) -> tuple[float, Array]:
        logits = theta[0] * known + theta[1:]
        top = (logits + absent).max(axis=1, keepdims=True)
        shares = np.exp(logits + absent - top)
        totals = shares.sum(axis=1, keepdims=True)
        loss = (np.log(totals) + top).sum() - (wanted * logits).sum() + prior @ theta**2 / 2
        return loss, shares / totals

    theta = np.append(1.0, np.zeros(classes))
    loss, shares = state(theta)
    for _ in range(30):
        centred = known - (shares * known).sum(axis=1, keepdims=True)
        gradient = np.append(((shares - wanted) * known).sum(), (shares - wanted).sum(axis=0))
        hessian = np.diag(prior + np.append((shares * centred**2).sum(), shares.sum(axis=0)))
        hessian[0, 1:] = hessian[1:, 0] = (shares * centred).sum(axis=0)
        hessian[1:, 1:] -= shares.T @ shares
        step = np.linalg.solve(hessian, gradient + prior * theta)
        while (trial := state(theta - step))[0] > loss + 1e-9:
            step /= 2
        theta, gain, (loss, shares) = theta - step, loss - trial[0], trial
        if gain < 1e-4 * loss:
            break
    if theta[0] > 1e-3:
        return Scaling(float(theta[0]), theta[1:], unseen)
    # Scores that point the wrong way are noise: all that is known is the class shares.
    return Scaling(1e-3, np.log(wanted.mean(axis=0) + 1e-12), unseen)

"""Platt scaling for any number of classes: the fit of softmax(slope * scores + shifts)."""

import numpy as np

from foldwise.core.arrays import Array

SMALLEST_SLOPE = 1e-3


def fit_platt(
    scores: Array, y: Array, weight: Array | None = None, doubt: float = 0.3
) -> tuple[float, Array]:
    """The slope and class shifts under which `scores` have the least log loss, by Newton's method.

    `scores` is (n, classes), with -inf for a class that a row's model never saw. The slope is
    positive, so the ranking of the rows is kept. `doubt` rows' worth of the labels is spread over
    all classes, which keeps the slope finite where the scores separate the classes.
    """
    is_seen = np.isfinite(scores)
    usable = is_seen[np.arange(len(y)), y]
    weight = np.ones(len(y)) if weight is None else weight
    if np.count_nonzero(weight[usable]) < 2:
        return 1.0, np.zeros(scores.shape[1])
    scores, is_seen, y = scores[usable], is_seen[usable], y[usable]
    weight = weight[usable, None] / weight[usable].mean()
    rows, classes = scores.shape
    known, absent = np.where(is_seen, scores, 0), np.where(is_seen, 0, -np.inf)
    wanted = (y[:, None] == np.arange(classes)) + is_seen * (doubt / rows / classes)
    wanted = weight * (wanted / wanted.sum(axis=1, keepdims=True))
    prior = np.append(1e-3, np.full(classes, 1.0))

    def state(theta: Array) -> tuple[float, Array]:
        logits = theta[0] * known + theta[1:]
        top = (logits + absent).max(axis=1, keepdims=True)
        shares = np.exp(logits + absent - top)
        totals = shares.sum(axis=1, keepdims=True)
        loss = (weight * (np.log(totals) + top)).sum() - (wanted * logits).sum()
        return loss + prior @ theta**2 / 2, shares / totals

    theta = np.append(1.0, np.zeros(classes))
    loss, shares = state(theta)
    for _ in range(30):
        centred, mass = known - (shares * known).sum(axis=1, keepdims=True), weight * shares
        gradient = np.append(((mass - wanted) * known).sum(), (mass - wanted).sum(axis=0))
        hessian = np.diag(prior + np.append((mass * centred**2).sum(), mass.sum(axis=0)))
        hessian[0, 1:] = hessian[1:, 0] = (mass * centred).sum(axis=0)
        hessian[1:, 1:] -= mass.T @ shares
        step = np.linalg.solve(hessian, gradient + prior * theta)
        while (trial := state(theta - step))[0] > loss + 1e-9:
            step /= 2
        theta, gain, (loss, shares) = theta - step, loss - trial[0], trial
        if gain < 1e-4 * loss:
            break
    if theta[0] > SMALLEST_SLOPE:
        return float(theta[0]), theta[1:]
    # Scores that point the wrong way are noise: all that is known is the class shares.
    return SMALLEST_SLOPE, np.log(wanted.mean(axis=0) + 1e-12)

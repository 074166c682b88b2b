"""Minimise the penalised log loss along a path of weakening penalties."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search.solvers.logistic_loss import LogLoss, Penalty, Point
from foldwise.search.solvers.newton import NewtonSteps
from foldwise.search.solvers.quasi_newton import QuasiNewtonSteps

MOST_WEIGHTS_FOR_NEWTON = 500
# Rounding hides changes in the loss below this share of it, and slopes below the second.
LOSS_RESOLUTION = 1e-14
SMALLEST_TOLERANCE = 1e-11


def descend_path(
    loss: LogLoss, start: Array, penalties: Sequence[Penalty], tolerance: float, most_steps: int
) -> Iterator[tuple[Array | None, int]]:
    """For each penalty, its weights (None if they were not reached) and the steps taken."""
    is_sparse = bool(penalties[0].l1.any())
    steps: NewtonSteps | QuasiNewtonSteps
    if start.size <= MOST_WEIGHTS_FOR_NEWTON:
        steps = NewtonSteps(loss)
    else:
        steps = QuasiNewtonSteps(loss, is_sparse=is_sparse)
    tolerance = max(tolerance, SMALLEST_TOLERANCE)
    point = loss.at(start)
    for penalty in penalties:
        point, taken = _descend(loss, steps, point, penalty, tolerance, most_steps)
        yield point.weights if _is_solved(point, penalty, tolerance) else None, taken


def _is_solved(point: Point, penalty: Penalty, tolerance: float) -> bool:
    return bool(np.abs(penalty.slope(point.weights, point.gradient)).max() <= tolerance)


def _descend(
    loss: LogLoss,
    steps: NewtonSteps | QuasiNewtonSteps,
    point: Point,
    penalty: Penalty,
    tolerance: float,
    most_steps: int,
) -> tuple[Point, int]:
    was_stuck = False
    for taken in range(most_steps):
        # Where the classes separate, slopes shrink with the objective, and so must the tolerance.
        # A warm start may pass even that untouched, and would then lag ever further behind.
        share = min(1.0, 4 * (point.loss + penalty.of(point.weights))) if taken else 0.0
        if _is_solved(point, penalty, max(share * tolerance, SMALLEST_TOLERANCE)):
            return point, taken
        if not taken:
            steps.begin(point)
        lower = _line_search(loss, point, penalty, steps.proposals(point, penalty))
        if lower is not None:
            steps.update(lower.weights - point.weights, lower.gradient - point.gradient)
            point = lower
        elif was_stuck:
            return point, taken
        else:
            steps.reset()
        was_stuck = lower is None
    return point, most_steps


def _line_search(
    loss: LogLoss, point: Point, penalty: Penalty, proposals: Iterator[Array]
) -> Point | None:
    objective = point.loss + penalty.of(point.weights)
    for weights in proposals:
        if np.array_equal(weights, point.weights):
            break
        proposal = loss.at(weights)
        if proposal.loss + penalty.of(weights) < objective + LOSS_RESOLUTION * max(objective, 0.01):
            return proposal
    return None

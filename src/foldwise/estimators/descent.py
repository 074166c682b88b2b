"""The loop behind every descent method: step, measure, and say so when it goes wrong."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from foldwise.estimators.common import Array

# θ -> the cost J(θ) and its gradient.
Objective = Callable[[Array], tuple[float, Array]]
# θ, its gradient and the number of steps so far -> the next θ.
Step = Callable[[Array, Array, int], Array]


class DivergenceError(ValueError):
    """The cost rose instead of falling."""


def gradient_step(learning_rate: float) -> Step:
    """θ ← θ − η ∇J(θ)."""
    return lambda theta, gradient, _: theta - learning_rate * gradient


def descend(
    objective: Objective, step: Step, theta: Array, max_iter: int, tol: float
) -> tuple[Array, Array]:
    """Step until no part of the gradient exceeds `tol`. Gives θ and the cost from the start on."""
    cost, gradient = objective(theta)
    costs = [cost]
    with np.errstate(over="ignore", invalid="ignore"):
        for iteration in range(max_iter):
            theta = step(theta, gradient, iteration)
            cost, gradient = objective(theta)
            costs.append(cost)
            if np.abs(gradient).max() <= tol:
                return theta, np.array(costs)
            if not np.isfinite(cost):
                break
    if not cost <= costs[0]:
        raise DivergenceError(
            f"The descent diverged: the cost rose from {costs[0]:.4g} to {cost:.4g}. "
            "Lower learning_rate, or leave it unset for a safe one."
        )
    warn_unconverged(max_iter, "Raise max_iter or the penalty, or use the default solver.")
    return theta, np.array(costs)


def warn_unconverged(iterations: int, remedy: str) -> None:
    message = f"The solver did not converge in {iterations:,} iterations. {remedy}"
    warnings.warn(message, ConvergenceWarning, stacklevel=3)

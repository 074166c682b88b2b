"""Generalised linear models with an L2 penalty, row weights and bounds on the signs."""

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

from foldwise.core.arrays import Array
from foldwise.families.learner import FitInputs, FittedPath, Learner, Shape
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors import Linear

PENALTIES = (1e5, 1e4, 3e3, 1e3, 300, 100, 30, 10, 3, 1, 0.1, 1e-3)
MOST_NEWTON_STEPS = 40
# About how many Newton steps a penalty takes, from the solution of the one before.
STEPS_A_PENALTY = 3


class GeneralisedLinear(Learner):
    """Least squares, logistic regression of two classes, or with `power` a Tweedie model on a log
    link. It minimises the weighted sum of half deviances plus alpha |coefficients|² / 2.
    """

    path = "alpha"
    keeps_directions = True

    def __init__(self, shape: Shape, power: float | None = None) -> None:
        self.shape, self.power = shape, power
        self.settings = [{self.path: alpha} for alpha in PENALTIES]

    def work(self, wanted: list[int]) -> Work:
        rows, width = self.shape.rows, self.shape.width
        a_row = Work({"glm.row": 1, "ridge.cell": width, "ridge.product": width**2})
        a_step = a_row * rows + Work({"kernel.solve_cube": width**3, "process.step": 1})
        return a_step * (STEPS_A_PENALTY * len(wanted))

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        design = np.column_stack([inputs.X, np.ones(len(inputs.X))])
        theta, models = np.zeros(design.shape[1]), []
        for position in wanted:
            theta = self._solved(design, inputs, PENALTIES[position], theta)
            models.append(Linear(theta[None, :-1], theta[-1:]))
        outputs = [np.stack([model.predict(query) for model in models]) for query in inputs.queries]
        return FittedPath(outputs, models)

    def _solved(self, design: Array, inputs: FitInputs, alpha: float, theta: Array) -> Array:
        weight = np.ones(len(design)) if inputs.weight is None else inputs.weight
        penalty = np.append(np.full(len(theta) - 1, alpha), 0)

        def state(theta: Array) -> tuple[float, Array, Array]:
            loss, slope, curvature = weight * self._derivatives(design @ theta, inputs)
            return float(loss.sum() + penalty @ theta**2 / 2), slope, curvature

        loss, slope, curvature = state(theta)
        for _ in range(MOST_NEWTON_STEPS):
            scaled = design * np.sqrt(curvature)[:, None]
            hessian = scaled.T @ scaled + np.diag(penalty + 1e-9 * weight.mean())
            gradient = slope @ design + penalty * theta
            step = _newton_target(hessian, gradient, theta, inputs.directions) - theta
            while not (trial := state(theta + step))[0] <= loss + 1e-12 * abs(loss):
                step /= 2
            theta, (loss, slope, curvature) = theta + step, trial
            # Newton's method converges quadratically, so the next step would be far smaller.
            if -gradient @ step < 1e-7 * weight.sum():
                break
        return theta

    def _derivatives(self, raw: Array, inputs: FitInputs) -> Array:
        """Each row's loss, up to a constant, and its first two derivatives by the raw score."""
        y = inputs.y
        if inputs.classes:
            share = expit(raw)
            return np.array([np.logaddexp(0, raw) - y * raw, share - y, share * (1 - share)])
        if self.power is None:
            return np.array([(raw - y) ** 2 / 2, raw - y, np.ones(len(y))])
        a, b = 1 - self.power, 2 - self.power
        falling, rising = y * np.exp(a * raw), np.exp(b * raw)
        loss = (rising / b if b else raw) - (falling / a if a else y * raw)
        return np.array([loss, rising - falling, b * rising - a * falling])


def _newton_target(hessian: Array, gradient: Array, theta: Array, signs: Array | None) -> Array:
    """The minimum of the quadratic model, among coefficients that have the given `signs`."""
    factor = np.linalg.cholesky(hessian)
    if signs is None:
        return np.asarray(theta - cho_solve((factor, True), gradient))
    signs = np.append(signs, 0)
    low, high = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    wanted = factor.T @ theta - solve_triangular(factor, gradient, lower=True)
    return np.asarray(lsq_linear(factor.T, wanted, (low, high), method="bvls").x.clip(low, high))

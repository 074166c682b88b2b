"""Logistic regression: the sigmoid of a linear score, fitted by maximum likelihood."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from foldwise.estimators.common import (
    Array,
    check_choice,
    check_count,
    check_positive,
    highest_scoring,
    new_rows,
    one_vs_all,
    squared_lengths,
)
from foldwise.estimators.descent import Objective, Step, descend, gradient_step, warn_unconverged

SCIPY_METHODS = {"lbfgs": "L-BFGS-B", "bfgs": "BFGS", "conjugate_gradient": "CG"}
SOLVERS = (*SCIPY_METHODS, "gradient_descent", "sgd")


def sigmoid(z: ArrayLike) -> Array:
    """σ(z) = 1 / (1 + e⁻ᶻ). Where e⁻ᶻ overflows, the result is rightly 0."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-np.asarray(z, dtype=float))))


def logistic_cost(
    theta: Array, X: Array, y: Array, strength: float | Array = 0.0
) -> tuple[float, Array]:
    """J = −(1/m) Σ [y log h + (1−y) log(1−h)] + (λ/2m) Σ_{j≥1} θⱼ², and its gradient.

    h = σ(θ₀ + Xθ₁…ₙ) for X (m, n), y (m,) and θ (n + 1,). With y (m, k) and θ (n + 1, k), it is
    the sum of k such costs.

    >>> cost, gradient = logistic_cost(np.zeros(2), np.array([[1.0], [3.0]]), np.array([0, 1]))
    >>> round(cost, 4), gradient
    (0.6931, array([ 0. , -0.5]))
    """
    z = theta[0] + X @ theta[1:]
    # The bracket is yz − log(1 + eᶻ), here in a form that cannot overflow.
    losses = np.maximum(z, 0) - y * z + np.log1p(np.exp(-np.abs(z)))
    error, shrinkage = sigmoid(z) - y, strength * theta[1:]
    cost = losses.sum() + np.sum(shrinkage * theta[1:]) / 2
    gradient = np.concatenate([error.sum(axis=0, keepdims=True), X.T @ error + shrinkage])
    return float(cost) / len(X), gradient / len(X)


class Logistic(ClassifierMixin, BaseEstimator):
    """P(y = 1 | x) = σ(θ₀ + θ·x), minimising `logistic_cost`; one-vs-all for more classes.

    `strength` is λ, which is scikit-learn's `alpha`. `solver` is `"lbfgs"`, `"bfgs"`,
    `"conjugate_gradient"`, `"gradient_descent"` or `"sgd"`. A fit sets `coef_` (k, n) and
    `intercept_` (k,), with k = 1 for two classes, and `cost_history_`: J at the start and after
    each iteration, which for SGD is a pass over the rows.

    >>> Logistic().fit([[0], [1], [4], [5]], ["no", "no", "yes", "yes"]).predict([[6]]).tolist()
    ['yes']
    """

    def __init__(
        self,
        strength: float = 1.0,
        solver: str = "lbfgs",
        learning_rate: float | None = None,
        batch_size: int = 16,
        max_iter: int = 5_000,
        tol: float = 1e-6,
        random_state: Any = 0,
    ) -> None:
        self.strength = strength
        self.solver = solver
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._check_parameters()
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, Y = one_vs_all(labels)
        # Solvers work on standardised columns, where they need far fewer steps. The penalty is
        # rescaled with them, so the minimum is that of the columns as given.
        means = rows.mean(axis=0)
        Z = rows - means
        scales = np.sqrt((squared_lengths(Z.T) + self.strength) / len(Z))
        scales[scales <= 1e-10 * np.abs(means)] = np.inf
        Z /= scales
        theta, self.cost_history_ = self._solve(Z, Y * 1.0, self.strength / scales[:, None] ** 2)
        self.coef_ = theta[1:].T / scales
        self.intercept_ = theta[0] - self.coef_ @ means
        self.n_iter_ = len(self.cost_history_) - 1
        if not self.strength and ((theta[0] + Z @ theta[1:] > 0) == Y).all(axis=0).any():
            message = (
                "A class is separated perfectly, so the cost has no minimum and the coefficients "
                "grow without end. Set strength above 0."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        scores = new_rows(self, X) @ self.coef_.T + self.intercept_
        return np.asarray(scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict_proba(self, X: ArrayLike) -> Array:
        z = self.decision_function(X)
        if z.ndim == 1:
            return sigmoid(np.column_stack([-z, z]))
        # Each class's σ(z) over their sum, by logarithms in case they are all tiny.
        return np.asarray(special.softmax(special.log_expit(z), axis=1))

    def predict(self, X: ArrayLike) -> Array:
        scores = self.decision_function(X)
        return highest_scoring(self.classes_, scores)

    def _solve(self, Z: Array, Y: Array, strengths: Array) -> tuple[Array, Array]:
        objective = partial(logistic_cost, X=Z, y=Y, strength=strengths)
        start = np.zeros((Z.shape[1] + 1, Y.shape[1]))
        if self.solver in SCIPY_METHODS:
            return self._minimise(objective, start)
        # σ′ is at most ¼, which bounds the curvature, and so the step that is safe.
        curvature = max(linalg.eigvalsh(Z.T @ Z / 4 + np.diag(strengths[:, 0]))[-1] / len(Z), 0.25)
        if self.solver == "gradient_descent":
            step = gradient_step(self.learning_rate or 1 / curvature)
            return descend(objective, step, start, self.max_iter, self.tol)
        step = self._stochastic_pass(Z, Y, strengths, self.learning_rate or 0.1 / curvature)
        # Noisy steps settle slowly, so SGD is asked for half the digits.
        return descend(objective, step, start, self.max_iter, np.sqrt(self.tol))

    def _stochastic_pass(self, Z: Array, Y: Array, strengths: Array, rate: float) -> Step:
        """A gradient step for each batch of shuffled rows, with a rate that falls pass by pass."""
        random, m = check_random_state(self.random_state), len(Z)

        def one_pass(theta: Array, full_gradient: Array, passes: int) -> Array:
            slowed = rate / (1 + passes * m / self.batch_size / 100) ** 0.7
            for batch in np.array_split(random.permutation(m), -(-m // self.batch_size)):
                _, gradient = logistic_cost(theta, Z[batch], Y[batch], strengths * len(batch) / m)
                theta = theta - slowed * gradient
            return theta

        return one_pass

    def _minimise(self, objective: Objective, start: Array) -> tuple[Array, Array]:
        costs = [objective(start)[0]]

        def flat_objective(theta: Array) -> tuple[float, Array]:
            cost, gradient = objective(theta.reshape(start.shape))
            return cost, gradient.ravel()

        options = {"maxiter": self.max_iter, "gtol": self.tol}
        result = optimize.minimize(
            flat_objective,
            start.ravel(),
            jac=True,
            method=SCIPY_METHODS[self.solver],
            callback=lambda intermediate_result: costs.append(intermediate_result.fun),
            options=options | ({"ftol": 0, "maxcor": 30} if self.solver == "lbfgs" else {}),
        )
        # Any other early end means that rounding leaves nothing to gain.
        if result.status == 1:
            warn_unconverged(result.nit, "Raise max_iter or strength.")
        return result.x.reshape(start.shape), np.array(costs)

    def _check_parameters(self) -> None:
        check_choice("solver", self.solver, SOLVERS)
        check_positive("strength", self.strength, or_zero=True)
        check_count("batch_size", self.batch_size)
        check_count("max_iter", self.max_iter)
        if self.learning_rate is not None:
            check_positive("learning_rate", self.learning_rate)

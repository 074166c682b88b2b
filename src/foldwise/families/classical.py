"""The linear, basis, neighbour and support vector families, each as an estimator and a grid."""

from math import prod
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from foldwise.families.grid import Cost, Grid
from foldwise.families.learner import Shape
from foldwise.runtime.predictors import on_grid
from foldwise.runtime.splines import Splines
from foldwise.search.solvers.descent import MOST_WEIGHTS_FOR_NEWTON

SPLINE_KNOTS = 5


def steps(low: float, high: float, count: int) -> list[float]:
    return [float(f"{value:.3g}") for value in np.geomspace(low, high, count)]


def _ridge_cost(width: float, shape: Shape, times: float = 1) -> Cost:
    cube = min(width, shape.rows) ** 3
    return Cost(times * width * (6e-9 + width * 2e-11), fixed=times * (0.003 + cube * 2e-10))


def _logistic_cost(width: float, shape: Shape, times: float = 1) -> Cost:
    unknowns = width * shape.outputs
    dense = min(unknowns, MOST_WEIGHTS_FOR_NEWTON)
    # Few unknowns take Newton steps, which cost their square; many take cheaper steps.
    a_row = shape.outputs * 6e-7 + unknowns * 3e-8 + dense**2 * 1.5e-10
    return Cost(times * a_row, fixed=times * (0.01 + dense**3 * 2e-10))


def _penalised(
    shape: Shape, before: Any, width: float, more: dict[str, Any], effort: float = 1
) -> Grid:
    """A transformer, then ridge or logistic regression along its penalty."""
    times = prod(len(values) for values in more.values())
    grid = {f"before__{key}": values for key, values in more.items()}
    if shape.classes:
        model = Pipeline([("before", before), ("model", LogisticRegression(max_iter=300))])
        grid["model__C"] = steps(0.003, 30, 7)
        cost = _logistic_cost(width, shape, 0.7 * times * effort)
        learner = Grid(model, grid, cost, "predict_proba", path="C")
    else:
        model = Pipeline([("before", before), ("model", Ridge())])
        grid["model__alpha"] = steps(0.01, 3000, 12)
        learner = Grid(model, grid, _ridge_cost(width, shape, 2 * times), path="alpha")
    learner.built_width = 3 * width
    return learner


def linear(shape: Shape) -> Grid:
    # The default cut-off drops real columns; a smaller one takes rounding errors for data.
    return Grid(LinearRegression(tol=1e-11), {}, _ridge_cost(shape.width, shape, 3))


def ridge(shape: Shape) -> Grid:
    grid = {"alpha": steps(1e-3, 10 * shape.rows, 16)}
    return Grid(Ridge(), grid, _ridge_cost(shape.width, shape), path="alpha")


def lasso(shape: Shape) -> Grid:
    grid = {"alpha": steps(3e-4 if shape.rows > shape.width else 1e-2, 0.5, 14)}
    return Grid(Lasso(max_iter=3000), grid, _ridge_cost(shape.width, shape, 4), path="alpha")


def logistic(shape: Shape) -> Grid:
    model, grid = LogisticRegression(max_iter=300), {"C": steps(1e-3, 300, 12)}
    return Grid(model, grid, _logistic_cost(shape.width, shape), "predict_proba", path="C")


def logistic_l1(shape: Shape) -> Grid:
    model = LogisticRegression(l1_ratio=1, solver="saga", max_iter=300, random_state=shape.seed)
    grid = {"C": steps(3 / shape.rows, 3, 9)}
    return Grid(model, grid, _logistic_cost(shape.width, shape, 2), "predict_proba", path="C")


def pca(shape: Shape) -> Grid:
    reduction = PCA(svd_solver="covariance_eigh" if shape.rows > shape.width else "full")
    return _penalised(shape, reduction, 0.7 * shape.width, {"n_components": [0.7, 0.9, 0.99]})


def polynomial(shape: Shape) -> Grid:
    width = shape.width * (shape.width + 3) / 2
    # Products are so correlated that, without Newton's method, they take far more steps.
    effort = 20 if width * shape.outputs > MOST_WEIGHTS_FOR_NEWTON else 1
    return _penalised(shape, PolynomialFeatures(2, include_bias=False), width, {}, effort)


def spline(shape: Shape) -> Grid:
    return _penalised(shape, Splines(SPLINE_KNOTS), shape.width + 6 * min(shape.width, 25), {})


def gaussian(shape: Shape) -> Grid:
    centres = min(250, shape.rows // 2)
    basis = Nystroem(n_components=centres, random_state=shape.seed)
    grid = {
        "basis__gamma": steps(0.1 / shape.width, 1.6 / shape.width, 3),
        "model__alpha": steps(1e-4, 10, 8),
    }
    model = Pipeline([("basis", basis), ("model", Ridge())])
    cost = Cost(3 * centres * (2e-8 + (3 * centres + shape.width) * 3e-11), fixed=centres * 3e-4)
    learner = Grid(model, grid, cost, path="alpha", on_signs=bool(shape.classes))
    learner.built_width = 3 * centres
    return learner


def knn(shape: Shape) -> Grid:
    kind = KNeighborsClassifier if shape.classes else KNeighborsRegressor
    model = Pipeline([("grid", FunctionTransformer(on_grid)), ("model", kind(algorithm="brute"))])
    counts = [k for k in (3, 5, 8, 13, 21, 34, 55) if k == 3 or k < shape.rows / 3]
    grid = {"model__n_neighbors": counts, "model__weights": ["distance"]}
    cost = Cost(1e-5, 2e-9 + 2e-11 * shape.width)
    method = "predict_proba" if shape.classes else "predict"
    return Grid(model, grid, cost, method, path="n_neighbors", needs_scaling=True)


def svm(shape: Shape) -> Grid:
    grid = {"C": steps(0.3, 30, 4), "gamma": steps(0.1 / shape.width, 1.6 / shape.width, 3)}
    cost = Cost(3e-5, (2e-7 if shape.classes else 5e-7) + 1e-10 * shape.width)
    if shape.classes:
        return Grid(SVC(), grid, cost, "decision_function", path="C", narrow_to=4)
    return Grid(SVR(epsilon=0.05), grid, cost, path="C", narrow_to=4)


def linear_svm(shape: Shape) -> Grid:
    grid = {"C": steps(1e-3, 1, 4)}
    cost = Cost(shape.outputs * (1e-6 + shape.width * 3e-7))
    if shape.classes:
        return Grid(LinearSVC(dual=False), grid, cost, "decision_function", path="C")
    model = LinearSVR(epsilon=0.1, loss="squared_epsilon_insensitive", dual=False)
    return Grid(model, grid, cost, path="C")

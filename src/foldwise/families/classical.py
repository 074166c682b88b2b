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

from foldwise.families.glm import GeneralisedLinear
from foldwise.families.grid import MOST_REPEATS, ONE_FIT, Grid, LinearGrid, SplineGrid
from foldwise.families.learner import Learner, Shape
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors import on_grid
from foldwise.runtime.splines import Splines
from foldwise.search.solvers.descent import MOST_WEIGHTS_FOR_NEWTON

SPLINE_KNOTS = 5


def steps(low: float, high: float, count: int) -> list[float]:
    return [float(f"{value:.3g}") for value in np.geomspace(low, high, count)]


def _ridge_work(width: float, shape: Shape) -> Work:
    cells = Work({"ridge.cell": 1, "ridge.product": width}) * (shape.rows * width)
    return (cells + Work({"ridge.fit": 1, "matrix.cube": min(width, shape.rows) ** 3})) * _fits(
        shape
    )


def _logistic_work(width: float, shape: Shape) -> Work:
    unknowns = width * shape.outputs
    dense = min(unknowns, MOST_WEIGHTS_FOR_NEWTON)
    # Few unknowns take Newton steps, which cost their square; many take cheaper steps.
    a_row = {
        "logistic.output": shape.outputs,
        "logistic.unknown": unknowns,
        "logistic.product": dense**2,
    }
    return (ONE_FIT + Work(a_row) * shape.rows + Work({"matrix.cube": dense**3})) * _fits(shape)


def _fits(shape: Shape) -> int:
    """Weighted rows are repeated, or each setting is fitted alone."""
    return 1 if shape.total_weight is None else MOST_REPEATS


def _penalised(
    shape: Shape,
    before: Any,
    width: float,
    more: dict[str, Any],
    effort: float = 1,
    kind: type[Grid] = Grid,
) -> Grid:
    """A transformer, then ridge or logistic regression along its penalty."""
    times = prod(len(values) for values in more.values())
    grid = {f"before__{key}": values for key, values in more.items()}
    if shape.classes:
        model = Pipeline([("before", before), ("model", LogisticRegression(max_iter=300))])
        grid["model__alpha"] = steps(1 / 0.003, 1 / 30, 7)
        work = _logistic_work(width, shape) * (0.7 * times * effort)
        learner = kind(model, grid, work, "predict_proba", path="alpha")
    else:
        model = Pipeline([("before", before), ("model", Ridge())])
        grid["model__alpha"] = steps(0.01, 3000, 12)
        learner = kind(model, grid, _ridge_work(width, shape) * (2 * times), path="alpha")
    learner.built_width = 3 * width
    return learner


def linear(shape: Shape) -> Grid:
    # The default cut-off drops real columns; a smaller one takes rounding errors for data.
    return LinearGrid(LinearRegression(tol=1e-11), {}, _ridge_work(shape.width, shape) * 3)


def ridge(shape: Shape) -> Learner:
    if shape.monotone:
        return GeneralisedLinear(shape)
    grid = {"alpha": steps(1e-3, 10 * shape.counted_rows, 16)}
    return LinearGrid(Ridge(), grid, _ridge_work(shape.width, shape), path="alpha")


def lasso(shape: Shape) -> Grid:
    grid = {"alpha": steps(3e-4 if shape.counted_rows > shape.width else 1e-2, 0.5, 14)}
    return LinearGrid(Lasso(max_iter=3000), grid, _ridge_work(shape.width, shape) * 4, path="alpha")


def logistic(shape: Shape) -> Learner:
    if shape.monotone:
        return GeneralisedLinear(shape)
    model, grid = LogisticRegression(max_iter=300), {"alpha": steps(1000, 1 / 300, 12)}
    return LinearGrid(
        model, grid, _logistic_work(shape.width, shape), "predict_proba", path="alpha"
    )


def logistic_l1(shape: Shape) -> Grid:
    model = LogisticRegression(l1_ratio=1, max_iter=300, random_state=shape.seed)
    grid = {"alpha": steps(shape.counted_rows / 3, 1 / 3, 9)}
    return LinearGrid(
        model, grid, _logistic_work(shape.width, shape) * 2, "predict_proba", path="alpha"
    )


def pca(shape: Shape) -> Grid:
    reduction = PCA(svd_solver="covariance_eigh" if shape.rows > shape.width else "full")
    return _penalised(shape, reduction, 0.7 * shape.width, {"n_components": [0.7, 0.9, 0.99]})


def polynomial(shape: Shape) -> Grid:
    width = shape.width * (shape.width + 3) / 2
    # Products are so correlated that, without Newton's method, they take far more steps.
    effort = 20 if width * shape.outputs > MOST_WEIGHTS_FOR_NEWTON else 1
    return _penalised(shape, PolynomialFeatures(2, include_bias=False), width, {}, effort)


def spline(shape: Shape) -> Grid:
    width = shape.width + 6 * min(shape.width, 25)
    return _penalised(shape, Splines(SPLINE_KNOTS), width, {}, kind=SplineGrid)


def gaussian(shape: Shape) -> Grid:
    centres = min(250, shape.rows // 2)
    basis = Nystroem(n_components=centres, random_state=shape.seed)
    grid = {
        "basis__gamma": steps(0.1 / shape.width, 1.6 / shape.width, 3),
        "model__alpha": steps(1e-4, 10, 8),
    }
    model = Pipeline([("basis", basis), ("model", Ridge())])
    a_cell = Work({"basis.cell": 1, "basis.product": 3 * centres + shape.width})
    work = a_cell * (3 * centres * shape.rows) + Work({"basis.centre": centres})
    learner = Grid(model, grid, work, path="alpha", on_signs=bool(shape.classes))
    learner.built_width = 3 * centres
    return learner


def knn(shape: Shape) -> Grid:
    kind = KNeighborsClassifier if shape.classes else KNeighborsRegressor
    model = Pipeline([("grid", FunctionTransformer(on_grid)), ("model", kind(algorithm="brute"))])
    counts = [k for k in (3, 5, 8, 13, 21, 34, 55) if k == 3 or k < shape.rows / 3]
    grid = {"model__n_neighbors": counts, "model__weights": ["distance"]}
    a_pair = Work({"neighbours.pair": 1, "neighbours.product": shape.width})
    work = ONE_FIT + Work({"neighbours.row": shape.rows}) + a_pair * shape.rows**2
    method = "predict_proba" if shape.classes else "predict"
    return Grid(model, grid, work, method, path="n_neighbors", needs_scaling=True)


def svm(shape: Shape) -> Grid:
    grid = {"C": steps(0.3, 30, 4), "gamma": steps(0.1 / shape.width, 1.6 / shape.width, 3)}
    a_pair = Work(
        {"svm.class_pair" if shape.classes else "svm.value_pair": 1, "svm.product": shape.width}
    )
    work = ONE_FIT + Work({"svm.row": shape.rows}) + a_pair * shape.rows**2
    if shape.classes:
        return Grid(SVC(), grid, work, "decision_function", path="C", narrow_to=4)
    return Grid(SVR(epsilon=0.05), grid, work, path="C", narrow_to=4)


def linear_svm(shape: Shape) -> Grid:
    grid = {"C": steps(1e-3, 1, 4)}
    a_row = Work({"linear_svm.row": 1, "linear_svm.cell": shape.width})
    work = ONE_FIT + a_row * (shape.rows * shape.outputs)
    if shape.classes:
        return Grid(LinearSVC(dual=False), grid, work, "decision_function", path="C")
    model = LinearSVR(epsilon=0.1, loss="squared_epsilon_insensitive", dual=False)
    return Grid(model, grid, work, path="C")

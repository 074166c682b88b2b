"""The course's NumPy estimators as families. They run only when named."""

from typing import Any

from foldwise import estimators
from foldwise.families.classical import steps
from foldwise.families.grid import Cost, Grid
from foldwise.families.learner import Shape


def least_squares(shape: Shape) -> Grid:
    penalised = {"penalty": ["l2"], "strength": steps(0.01, 1000, 6)}
    grid: list[dict[str, Any]] = [{"penalty": [None]}, penalised]
    return Grid(estimators.LeastSquares(), grid, Cost(shape.width * (2e-7 + shape.width * 1e-9)))


def logistic(shape: Shape) -> Grid:
    grid, cost = {"strength": steps(0.01, 100, 5)}, Cost(shape.outputs * shape.width * 5e-7)
    return Grid(estimators.Logistic(), grid, cost, "predict_proba", path="strength")


def neighbours(shape: Shape) -> Grid:
    grid = {"k": [k for k in (3, 7, 15, 31) if k == 3 or k < shape.rows / 3]}
    cost = Cost(square=2e-8 + 1e-9 * shape.width)
    if shape.classes:
        model = estimators.NeighboursClassifier()
        return Grid(model, grid, cost, "predict_proba", path="k", needs_scaling=True)
    return Grid(estimators.NeighboursRegressor(), grid, cost, path="k")


def support_vectors(shape: Shape) -> Grid:
    model, grid = estimators.SupportVectorMachine(), {"C": steps(0.3, 10, 3)}
    return Grid(model, grid, Cost(1e-4, 3e-7 * shape.outputs), "decision_function", path="C")

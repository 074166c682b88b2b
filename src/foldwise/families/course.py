"""The course's NumPy estimators as families. They run only when named."""

from typing import Any

from foldwise import estimators
from foldwise.families.classical import steps
from foldwise.families.grid import ONE_FIT, Grid
from foldwise.families.learner import Shape
from foldwise.runtime.costs import Work


def least_squares(shape: Shape) -> Grid:
    penalised = {"penalty": ["l2"], "strength": steps(0.01, 1000, 6)}
    grid: list[dict[str, Any]] = [{"penalty": [None]}, penalised]
    a_cell = Work({"course.cell": 1, "course.product": shape.width})
    return Grid(estimators.LeastSquares(), grid, ONE_FIT + a_cell * (shape.rows * shape.width))


def logistic(shape: Shape) -> Grid:
    grid = {"strength": steps(0.01, 100, 5)}
    work = ONE_FIT + Work({"course.logistic_cell": shape.rows * shape.width * shape.outputs})
    return Grid(estimators.Logistic(), grid, work, "predict_proba", path="strength")


def neighbours(shape: Shape) -> Grid:
    grid = {"k": [k for k in (3, 7, 15, 31) if k == 3 or k < shape.rows / 3]}
    work = ONE_FIT + Work({"course.pair": 1, "course.product": shape.width}) * shape.rows**2
    if shape.classes:
        model = estimators.NeighboursClassifier()
        return Grid(model, grid, work, "predict_proba", path="k", needs_scaling=True)
    return Grid(estimators.NeighboursRegressor(), grid, work, path="k")


def support_vectors(shape: Shape) -> Grid:
    model, grid = estimators.SupportVectorMachine(), {"C": steps(0.3, 10, 3)}
    work = Work({"course.svm_row": 1, "course.svm_pair": shape.rows * shape.outputs}) * shape.rows
    return Grid(model, grid, ONE_FIT + work, "decision_function", path="C")

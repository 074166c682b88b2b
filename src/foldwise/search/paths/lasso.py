"""Lasso and elastic net: one Gram matrix, and each solution starts the next."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import enet_path

from foldwise.search import checks
from foldwise.search.fold import FoldData
from foldwise.search.linear import regression_solution
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Settings, grouped, ordered
from foldwise.search.solvers.least_squares import Centred
from foldwise.search.solvers.memory import fits_in_memory


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    problem = Centred.of(fold.matrix, fold.values, model.fit_intercept)
    inputs = _inputs(problem)
    for l1_ratio, group in grouped(settings, lambda setting: setting.get("l1_ratio", 1.0)):
        alphas = ordered(group, "alpha", descending=True)
        _, path, gaps, sweeps = enet_path(
            **inputs,
            y=problem.y,
            l1_ratio=l1_ratio,
            alphas=np.array([alpha for _, alpha in alphas], dtype=float),
            positive=model.positive,
            tol=model.tol,
            max_iter=model.max_iter,
            selection=model.selection,
            random_state=model.random_state,
            check_input=False,
            return_n_iter=True,
        )
        for index, (position, _) in enumerate(alphas):
            yield regression_solution(
                position,
                model,
                settings[position],
                fold,
                path[:, index],
                problem.intercept(path[:, index]),
                n_iter_=sweeps[index],
                dual_gap_=gaps[index],
            )


def _inputs(problem: Centred) -> dict[str, Any]:
    rows, columns = problem.X.shape
    if columns >= rows or not fits_in_memory(2 * columns**2):
        return {"X": np.subtract(problem.X, problem.x_mean, order="F"), "precompute": False}
    gram, moments = problem.normal_equations()
    # Given the Gram matrix, enet_path reads only the shape and type of X.
    return {"X": np.broadcast_to(0.0, problem.X.shape), "precompute": gram, "Xy": moments}


PATH = Path(
    "lasso",
    ("sklearn.Lasso", "sklearn.ElasticNet"),
    solve,
    along={"alpha": checks.positive, "l1_ratio": checks.between(0, 1)},
    accepts={
        "fit_intercept": checks.boolean,
        "copy_X": checks.boolean,
        "precompute": checks.boolean,
        "positive": checks.boolean,
        "warm_start": checks.boolean,
        "selection": checks.one_of("cyclic", "random"),
        "random_state": checks.seed,
        # A fit that is stopped early on purpose depends on where it started.
        "tol": checks.between(0, 1e-3),
        "max_iter": checks.whole_from(1000),
    },
    separable=("l1_ratio",),
    suits_threads=True,
    refits=True,
)

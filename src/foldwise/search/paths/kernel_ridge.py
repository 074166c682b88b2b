"""Kernel ridge: one kernel matrix serves every penalty."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from foldwise.core.arrays import Array
from foldwise.search import checks
from foldwise.search.fold import FoldData
from foldwise.search.linear import as_if_fitted
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Settings, ordered
from foldwise.search.solvers.kernels import QueryKernels
from foldwise.search.solvers.least_squares import shifted_solutions


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    X = fold.matrix
    kernel = partial(
        pairwise_kernels,
        metric=model.kernel,
        filter_params=True,
        gamma=model.gamma,
        degree=model.degree,
        coef0=model.coef0,
    )
    queries = QueryKernels(fold, partial(kernel, Y=X))

    def respond(dual: Array, query: int, method: str) -> Array:
        return np.concatenate([block @ dual for block in queries.blocks(query)])

    gram = np.asarray(kernel(X), dtype=float)
    for position, dual in shifted_solutions(gram, fold.values, ordered(settings, "alpha")):
        fitted = as_if_fitted(model, settings[position], fold, dual_coef_=dual, X_fit_=X)
        yield Solution(position, model, partial(respond, dual), fitted)


PATH = Path(
    "kernel ridge",
    ("sklearn.KernelRidge",),
    solve,
    along={"alpha": checks.non_negative},
    accepts={
        "kernel": checks.one_of(
            "linear", "rbf", "laplacian", "poly", "polynomial", "cosine", "chi2"
        ),
        "gamma": checks.either(checks.one_of(None), checks.non_negative),
        "degree": checks.non_negative,
        "coef0": checks.between(-1e300, 1e300),
    },
    suits_threads=True,
)

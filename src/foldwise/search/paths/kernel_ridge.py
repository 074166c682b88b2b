"""Kernel ridge: one kernel matrix serves every penalty."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from foldwise.core.arrays import Array
from foldwise.search.fold import FoldData
from foldwise.search.linear import as_if_fitted
from foldwise.search.path import Path, Solution, between, either, non_negative, one_of
from foldwise.search.settings import Estimator, Settings, ordered
from foldwise.search.solvers.kernels import QueryKernels
from foldwise.search.solvers.least_squares import shifted_solutions


def walk(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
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
    walk,
    along={"alpha": non_negative},
    accepts={
        "kernel": one_of("linear", "rbf", "laplacian", "poly", "polynomial", "cosine", "chi2"),
        "gamma": either(one_of(None), non_negative),
        "degree": non_negative,
        "coef0": between(-1e300, 1e300),
    },
    suits_threads=True,
)

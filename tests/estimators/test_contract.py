"""One check suite over all the estimators."""

import doctest
import importlib
import pkgutil

import numpy as np
import pytest
import skops.io
from sklearn.utils.estimator_checks import check_estimator

import foldwise.estimators
from foldwise.estimators import (
    GaussianBasis,
    KMeans,
    LeastSquares,
    Logistic,
    NeighboursClassifier,
    NeighboursRegressor,
    PrincipalComponents,
    SupportVectorMachine,
)

ESTIMATORS = [
    LeastSquares(),
    LeastSquares(solver="normal"),
    LeastSquares(penalty="l2", solver="gradient_descent", max_iter=200),
    LeastSquares(penalty="l1", strength=0.01),
    Logistic(),
    Logistic(solver="sgd", max_iter=5),
    GaussianBasis(),
    PrincipalComponents(),
    NeighboursClassifier(),
    NeighboursRegressor(),
    KMeans(),
    SupportVectorMachine(),
    SupportVectorMachine(kernel="linear"),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_passes_the_estimator_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 30
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_is_stored_by_skops_trusting_only_its_own_class(estimator):
    X = np.random.default_rng(0).normal(size=(40, 3))
    estimator.fit(X, (X[:, 0] > 0).astype(int))
    kind = type(estimator)
    back = skops.io.loads(skops.io.dumps(estimator), trusted=[f"{kind.__module__}.{kind.__name__}"])
    method = "predict" if hasattr(estimator, "predict") else "transform"
    np.testing.assert_allclose(getattr(back, method)(X), getattr(estimator, method)(X))


def test_the_docstring_examples_hold():
    modules = pkgutil.iter_modules(foldwise.estimators.__path__, "foldwise.estimators.")
    results = [doctest.testmod(importlib.import_module(module.name)) for module in modules]
    assert sum(result.attempted for result in results) >= 10
    assert not sum(result.failed for result in results)


@pytest.mark.parametrize(
    ("estimator", "advice"),
    [
        (LeastSquares(penalty="l3"), "choose from None, 'l2', 'l1'"),
        (LeastSquares(penalty="l1", solver="normal"), "'coordinate_descent'"),
        (LeastSquares(penalty="l2", strength=-1), "0 or a positive"),
        (Logistic(solver="newton"), "'lbfgs'"),
        (NeighboursClassifier(k=0), "1 or more"),
        (NeighboursClassifier(k=9), "lower k"),
        (PrincipalComponents(3), "from 1 to 2"),
        (KMeans(2, init=[[0, 0]]), "2 centres"),
        (SupportVectorMachine(C=float("nan")), "positive"),
    ],
)
def test_a_bad_parameter_is_refused_with_advice(estimator, advice):
    with pytest.raises(ValueError, match=advice):
        estimator.fit([[0, 1], [1, 0], [2, 5], [3, 1]], [0, 0, 1, 1])

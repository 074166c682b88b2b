"""The dual solver against libsvm and the conditions for an optimum."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from foldwise.estimators.kernel_rows import KernelRows
from foldwise.estimators.svm_dual import SvmDual


def problem(seed, kind):
    random = np.random.default_rng(seed)
    X = random.normal(size=(300, 4))
    X[:40] = X[40:80]
    y = X[:, 0] + X[:, 1] ** 2 + random.normal(size=300)
    return (X @ X.T if kind == "linear" else rbf_kernel(X, gamma=10.0 ** (seed - 2))), y


def cached(K, rows):
    return KernelRows(K.__getitem__, K.diagonal(), np.empty(rows * len(K)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["linear", "rbf"])
@pytest.mark.parametrize("epsilon", [None, 0.0, 0.3])
def test_warm_starts_reach_libsvms_solution(seed, kind, epsilon):
    K, y = problem(seed, kind)
    if epsilon is None:
        y, model = np.sign(y), SVC()
        dual = SvmDual(cached(K, 300), y, np.minimum(y, 0), np.maximum(y, 0))
    else:
        model = SVR(epsilon=epsilon)
        dual = SvmDual(cached(K, 300), y, -np.ones(300), np.ones(300), epsilon)
    for C in (0.1, 3, 0.5):
        assert dual.solve(C, 1e-7, 500)
        model.set_params(kernel="precomputed", C=C, tol=1e-7).fit(K, y)
        expected = K[:, model.support_] @ model.dual_coef_[0] + model.intercept_
        np.testing.assert_allclose(K @ dual.beta + dual.offset, expected, atol=1e-3)
        assert abs(dual.beta.sum()) < 1e-10
        assert np.abs(dual.beta).max() <= C


@pytest.mark.parametrize("cached_rows", [2, 90])
def test_pair_steps_finish_what_does_not_fit_in_the_cache(cached_rows):
    K, y = problem(2, "rbf")
    dual = SvmDual(cached(K, cached_rows), y, -np.ones(300), np.ones(300), 0.2)
    assert not dual.solve(1, 1e-5, 100)
    assert dual.solve(1, 1e-5, 100_000)
    expected = SVR(kernel="precomputed", epsilon=0.2, tol=1e-5).fit(K, y).predict(K)
    np.testing.assert_allclose(K @ dual.beta + dual.offset, expected, atol=1e-3)


@pytest.mark.parametrize("scale", [1, 1e5])
def test_a_single_precision_kernel_meets_the_tolerance(scale):
    K, y = problem(1, "rbf")
    K, y = K.astype(np.float32), scale * (y + 10)
    kernel = KernelRows(K.__getitem__, np.ones(300), np.empty(K.size, np.float32))
    dual = SvmDual(kernel, y, -np.ones(300), np.ones(300))
    for C in (1, 30, 1000):
        assert dual.solve(C, 1e-3, 20_000)
        residuals = y - K.astype(float) @ dual.beta
        assert residuals[dual.beta < C].max() - residuals[dual.beta > -C].min() < 2e-3

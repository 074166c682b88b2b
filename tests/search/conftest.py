"""Tables that trouble solvers, and the comparison with GridSearchCV."""

import warnings

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from foldwise import PathSearchCV


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The matrices are tiny, and threads that wait for each other would only slow the suite."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def table():
    return _table


@pytest.fixture
def both():
    return _both


def _table(shape="ordinary", classes=0, seed=0, rows=90):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows // 2, 60) if shape == "wide" else (rows, 6))
    y = X[:, 0] - 0.7 * X[:, 1] + 0.5 * X[:, 2] ** 2 + random.normal(size=len(X))
    if shape == "collinear":
        levels = np.eye(3)[random.integers(3, size=rows)]
        X = np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2], levels, np.full(rows, 0.3), 0 * y])
    if shape == "badly scaled":
        X = X * [1e-3, 1, 1e3, 1e5, 1e-5, 1] + [0, 1e3, 0, 0, 0, 0]
    if shape == "ties":
        X = X[:, :3].round()
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    return X, y


def _both(estimator, grid, X, y, *, route=None, within=1e-9, fit=None, **options):
    """Fit both searches and require the same scores, and that `route` did all of the work."""
    options.setdefault("cv", 3)
    searches, raised = [], []
    for kind in (PathSearchCV, GridSearchCV):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            searches.append(kind(estimator, grid, **options).fit(X, y, **(fit or {})))
        raised.append({warning.category.__name__ for warning in caught})
    ours, theirs = searches
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith(("split", "mean_t", "std_t")):
            actual = ours.cv_results_[key]
            np.testing.assert_allclose(actual, expected, rtol=within, atol=within, err_msg=key)
    assert ("FitFailedWarning" in raised[0]) == ("FitFailedWarning" in raised[1])
    if route:
        assert set(ours.routes_) == {route}
    return ours, theirs

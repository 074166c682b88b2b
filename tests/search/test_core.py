from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from foldwise.search import walk_path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "name", "method"),
    [
        (Ridge(), "alpha", "predict"),
        (KernelRidge(kernel="rbf"), "alpha", "predict"),
        (Lasso(0.1, tol=1e-12), "max_iter", "predict"),
        (LogisticRegression(tol=1e-9), "alpha", "predict_log_proba"),
        (KNeighborsClassifier(), "n_neighbors", "predict_proba"),
        (SVC(), "C", "decision_function"),
        (ExtraTreesClassifier(random_state=0), "n_estimators", "predict_proba"),
        (GaussianNB(), "var_smoothing", "predict_proba"),
        (
            make_pipeline(Nystroem(n_components=9, random_state=0), Ridge()),
            "ridge__alpha",
            "predict",
        ),
    ],
)
def test_stacks_and_fitted_estimators_match_plain_fits(table, model, name, method):
    X, y = table(classes=3)
    X = pd.DataFrame(X, columns=list("abcdef"))
    settings = [{name: value} for value in ((2000, 1000) if name == "max_iter" else (5, 2))]
    queries = [X[:10], X[10:30]]
    result = walk_path(model, settings, X[30:], y[30:], queries, method)
    assert result.errors == [None, None]
    for position, setting in enumerate(settings):
        plain, fitted = clone(model).set_params(**setting), result.fitted(position)
        assert repr(fitted) == repr(plain)
        plain.fit(X[30:], y[30:])
        for rows, stack in zip(queries, result.predictions, strict=True):
            expected = getattr(plain, method)(rows)
            np.testing.assert_allclose(stack[position], expected, atol=1e-5)
            np.testing.assert_allclose(getattr(fitted, method)(rows), expected, atol=1e-5)


def test_a_failed_setting_is_recorded_and_the_others_go_on(table):
    X, y = table()
    result = walk_path(Ridge(), [{"alpha": -1}, {"alpha": 1}], X, y, [X])
    assert [error is None for error in result.errors] == [False, True]
    assert np.isnan(result.predictions[0]).all(axis=1).tolist() == [True, False]
    with pytest.raises(ValueError, match="alpha"):
        result.fitted(0)


def test_a_query_that_the_estimator_would_refuse_is_an_error(table):
    X, y = table()
    for query, method in ((X * np.nan, "predict"), (X[:, :2], "predict"), (X, "predict_proba")):
        assert walk_path(Ridge(), [{}], X, y, [query], method).errors[0] is not None


def test_threads_get_the_same_bits_and_leave_the_rows_alone(table):
    X, y = table(classes=3, rows=400)
    X.flags.writeable = False
    settings = [{"alpha": alpha, "l1_ratio": ratio} for alpha in (10, 1, 0.1) for ratio in (0, 1)]

    def solve(_):
        model = LogisticRegression(solver="saga")
        return walk_path(model, settings, X, y, [X], "predict_proba").predictions[0]

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(solve, range(4))
    assert np.isfinite(first).all()
    assert all(np.array_equal(first, other) for other in others)

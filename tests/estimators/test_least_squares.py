import json

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LinearRegression, Ridge

from foldwise.estimators import CollinearityWarning, DivergenceError, GaussianBasis, LeastSquares
from foldwise.estimators.quadratic import Quadratic
from support import SHARED, needs_shared

pytestmark = pytest.mark.filterwarnings("error")
NIST = ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Pontius"]
NIST += [f"Wampler{number}" for number in range(1, 6)]


def problem(seed, rows=60, columns=5):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + random.normal(size=columns)
    y = X @ random.normal(size=columns) + 3 + random.normal(size=rows)
    return X * 10 ** random.uniform(-1, 2, size=columns), y


@needs_shared
@pytest.mark.parametrize("name", NIST)
def test_matches_the_certified_nist_values(name):
    certified = json.loads((SHARED / "nist" / "certified.json").read_text())[name]
    table = pd.read_csv(SHARED / "nist" / certified["file"])
    X = table[certified["predictors"]].to_numpy(float)
    X = np.hstack([X**power for power in range(1, certified["polynomial_degree"] + 1)])
    model = LeastSquares(fit_intercept=certified["intercept"]).fit(X, table[certified["target"]])
    first = 0 if certified["intercept"] else 1
    found = [model.intercept_, *model.coef_][first:]
    errors = [model.intercept_standard_error_, *model.standard_errors_][first:]
    np.testing.assert_allclose(found, certified["coefficients"], rtol=10**-5.5)
    np.testing.assert_allclose(errors, certified["standard_errors"], rtol=1e-5, atol=1e-8)


def test_keeps_its_rank_on_badly_scaled_columns():
    X = np.arange(21.0)[:, None] ** np.arange(1, 7)
    model = LeastSquares().fit(X, 1 + X.sum(axis=1))
    np.testing.assert_allclose([model.intercept_, *model.coef_], 1, rtol=1e-6)


@pytest.mark.parametrize("solver", ["svd", "normal", "gradient_descent", "coordinate_descent"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_every_solver_agrees_with_scikit_learn(solver, fit_intercept):
    for seed in range(5):
        X, y = problem(seed)
        for penalty, theirs in ((None, LinearRegression(tol=0)), ("l2", Ridge(7.0))):
            ours = LeastSquares(penalty, 7.0, solver, fit_intercept).fit(X, y)
            theirs.set_params(fit_intercept=fit_intercept).fit(X, y)
            np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-5, atol=1e-7)
            assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-5)


def test_ridge_is_the_formula_with_a_free_intercept():
    X, y = problem(0)
    design, L = np.column_stack([np.ones(len(X)), X]), np.diag([0, 1, 1, 1, 1, 1])
    model = LeastSquares("l2", 30).fit(X, y)
    expected = np.linalg.solve(design.T @ design + 30 * L, design.T @ y)
    np.testing.assert_allclose([model.intercept_, *model.coef_], expected)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
@pytest.mark.parametrize("seed", range(4))
def test_lasso_agrees_with_scikit_learn_zeros_included(shape, seed):
    X, y = problem(seed, *shape)
    ours, theirs = LeastSquares("l1", 0.5), Lasso(0.5, tol=1e-13, max_iter=10**6)
    np.testing.assert_allclose(ours.fit(X, y).coef_, theirs.fit(X, y).coef_, atol=1e-6)
    np.testing.assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert (np.diff(ours.cost_history_) <= 1e-9).all()


def test_lasso_settles_quickly_on_a_nearly_collinear_basis():
    x = np.random.default_rng(0).uniform(size=(100, 1))
    X = GaussianBasis(30, width=3).fit_transform(x)
    assert LeastSquares("l1", 1e-4).fit(X, np.sin(9 * x[:, 0])).n_iter_ < 200


def test_the_gradient_matches_finite_differences():
    cost = Quadratic(np.column_stack(problem(0)), l1=0.3, l2=2.0)
    theta = np.random.default_rng(1).normal(size=5)
    numerical = optimize.approx_fprime(theta, lambda point: cost(point)[0])
    np.testing.assert_allclose(cost(theta)[1], numerical, atol=1e-5)


def test_standard_errors_and_noise_variance():
    X, y = problem(0, columns=1)
    model, line = LeastSquares().fit(X, y), stats.linregress(X[:, 0], y)
    assert model.standard_errors_[0] == pytest.approx(line.stderr)
    assert model.intercept_standard_error_ == pytest.approx(line.intercept_stderr)
    assert model.noise_variance_ == pytest.approx(np.mean((y - model.predict(X)) ** 2))


@pytest.mark.parametrize("solver", ["svd", "gradient_descent", "coordinate_descent"])
def test_collinear_and_constant_columns_give_a_solution_and_a_warning(solver):
    X, y = problem(0)
    padded = np.column_stack([X, X[:, 0] - X[:, 1] + 1e6, np.full(len(X), 1e9 + 0.1)])
    with pytest.warns(CollinearityWarning, match="rank 5.*penalty='l2'"):
        model = LeastSquares(solver=solver).fit(padded, y)
    np.testing.assert_allclose(model.predict(padded), LeastSquares().fit(X, y).predict(X), 1e-4)
    assert np.isnan(model.standard_errors_).all()


def test_more_columns_than_rows_are_fitted_exactly():
    X, y = problem(0, rows=10, columns=300)
    with pytest.warns(CollinearityWarning, match="rank 9"):
        np.testing.assert_allclose(LeastSquares().fit(X, y).predict(X), y)


def test_the_normal_equation_says_when_it_runs_out_of_digits():
    X = np.linspace(3, 9, 80)[:, None] ** np.arange(1, 11)
    with pytest.warns(linalg.LinAlgWarning, match="solver='svd'"):
        LeastSquares(solver="normal").fit(X, X[:, 0])


def test_a_descent_that_fails_names_the_remedy():
    X, y = problem(0)
    with pytest.raises(DivergenceError, match="Lower learning_rate"):
        LeastSquares(solver="gradient_descent", learning_rate=5).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        LeastSquares(solver="gradient_descent", max_iter=2).fit(X, y)

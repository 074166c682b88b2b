import numpy as np
import pytest
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from foldwise.estimators import DivergenceError, Logistic, logistic_cost, sigmoid
from foldwise.estimators.logistic import SOLVERS

pytestmark = pytest.mark.filterwarnings("error")


def problem(seed, classes=2):
    random = np.random.default_rng(seed)
    X = random.normal(size=(150, 4))
    y = (X @ random.normal(size=(4, classes)) / 2 + random.gumbel(size=(150, classes))).argmax(1)
    return (X + 2) * [0.01, 1, 10, 1000], y


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("seed", "classes"), [(0, 2), (1, 2), (2, 3)])
def test_every_solver_agrees_with_scikit_learn(solver, seed, classes):
    X, y = problem(seed, classes)
    ours = Logistic(strength=2, solver=solver).fit(X, y)
    theirs = OneVsRestClassifier(LogisticRegression(alpha=2, solver="newton-cholesky", tol=1e-10))
    expected = theirs.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        ours.predict_proba(X), expected, atol=1e-2 if solver == "sgd" else 2e-5
    )


def test_the_history_runs_from_log_two_down_to_the_cost_in_the_given_units():
    X, y = problem(0)
    model = Logistic(solver="gradient_descent").fit(X, y)
    final, _ = logistic_cost(np.r_[model.intercept_, model.coef_[0]], X, y, 1.0)
    assert model.cost_history_[[0, -1]] == pytest.approx([np.log(2), final])
    assert (np.diff(model.cost_history_) <= 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_matches_finite_differences(seed):
    random = np.random.default_rng(seed)
    X, y, theta = random.normal(size=(30, 4)), random.integers(2, size=30), random.normal(size=5)
    numerical = optimize.approx_fprime(theta, lambda point: logistic_cost(point, X, y, 3)[0])
    np.testing.assert_allclose(logistic_cost(theta, X, y, 3)[1], numerical, atol=1e-6)


def test_huge_scores_neither_overflow_nor_lose_the_cost():
    cost, gradient = logistic_cost(np.array([0, 1e4]), np.array([[1], [-1]]), np.array([0, 0]))
    assert (cost, list(gradient)) == (5000, [0.5, 0.5])
    assert list(sigmoid([-1e4, 0, 1e4])) == [0, 0.5, 1]


def test_a_constant_column_changes_nothing():
    X, y = problem(0)
    padded = np.column_stack([X, np.full(len(X), 0.1), np.zeros(len(X))])
    plain = Logistic(strength=0).fit(X, y).coef_[0]
    np.testing.assert_allclose(Logistic(strength=0).fit(padded, y).coef_[0], [*plain, 0, 0])


@pytest.mark.parametrize("solver", SOLVERS)
def test_stopping_early_is_said(solver):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        Logistic(solver=solver, max_iter=1).fit(*problem(0))


@pytest.mark.parametrize("solver", ["gradient_descent", "sgd"])
def test_divergence_is_said(solver):
    with pytest.raises(DivergenceError, match="Lower learning_rate"):
        Logistic(solver=solver, learning_rate=1e3, max_iter=50).fit(*problem(0))


def test_perfect_separation_is_said():
    with pytest.warns(ConvergenceWarning, match="strength above 0"):
        Logistic(strength=0).fit([[0], [1], [2], [3]], [0, 0, 1, 1])

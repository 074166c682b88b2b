"""Every path against scikit-learn's plain fits."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import config_context, ensemble
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from foldwise.search import walk_path
from foldwise.search.solvers import descent, support_vectors

SHAPES = ["ordinary", "wide", "collinear", "badly scaled"]
ALPHAS = np.logspace(-2, 3, 14)


@pytest.fixture(params=["newton", "limited memory"])
def either_solver(request, monkeypatch):
    monkeypatch.setattr(descent, "MOST_WEIGHTS_FOR_NEWTON", 999 if request.param == "newton" else 0)


@pytest.fixture(params=["warm starts", "libsvm"])
def either_svm_solver(request, monkeypatch):
    fewest = 999 if request.param == "libsvm" else 0
    monkeypatch.setattr(support_vectors, "FEWEST_ROWS_FOR_WARM_STARTS", fewest)


@pytest.mark.parametrize("shape", SHAPES)
def test_ridge(both, table, shape):
    grid = [{"alpha": ALPHAS}, {"alpha": [1.0], "fit_intercept": [False]}]
    both(Ridge(), grid, *table(shape), route="ridge", within=1e-8)


@pytest.mark.parametrize("seed", range(10))
def test_ridge_keeps_a_tiny_column_beside_huge_ones(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(50, 5))
    y = X.sum(axis=1)
    X *= 10.0 ** random.permutation([-4, 0, 4, 8, 10])
    settings = [{"alpha": alpha} for alpha in [0, *np.logspace(-20, -16, 15)]]
    result = walk_path(Ridge(), settings, X, y, [X])
    assert set(result.routes) == {"ridge"}
    np.testing.assert_allclose(result.predictions[0] - y, 0, atol=1e-7)


def test_singular_ridge_is_left_to_scikit_learn(both, table):
    ours, _ = both(Ridge(), {"alpha": [0, 1]}, *table("collinear"))
    assert ours.routes_ == ["plain", "ridge"]


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_kernel_ridge(both, table, kernel):
    both(KernelRidge(kernel=kernel), {"alpha": ALPHAS}, *table(), route="kernel ridge", within=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
def test_lasso_and_elastic_net(both, table, shape):
    exact = {"tol": 1e-13, "max_iter": 100_000}
    grid = [{"alpha": [0.1, 3, 0.02]}, {"positive": [True], "fit_intercept": [False]}]
    both(Lasso(0.1, **exact), grid, *table(shape), route="lasso", within=1e-5)
    grid = {"alpha": [0.5, 0.05], "l1_ratio": [0.2, 0.9]}
    both(ElasticNet(**exact), grid, *table(shape), route="lasso", within=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_refitted_lasso_is_the_plain_one_at_the_default_tolerance(both, table, shape):
    X, y = table(shape)
    ours, theirs = both(make_pipeline(StandardScaler(), Lasso()), {"lasso__alpha": [0.05]}, X, y)
    assert vars(ours.best_estimator_[-1]).keys() == vars(theirs.best_estimator_[-1]).keys()
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-10)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("shape", SHAPES[:3])
def test_logistic_l2(both, table, either_solver, shape, classes):
    model = LogisticRegression(tol=1e-9, solver="newton-cg")
    grid = [{"alpha": [0.1, 100, 1]}, {"fit_intercept": [False]}]
    X, y = table(shape, classes)
    both(model, grid, X, y, route="logistic", within=1e-5, scoring="neg_log_loss", refit=False)


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
def test_logistic_takes_its_penalty_as_c_too_but_not_as_both(both, table):
    model, (X, y) = LogisticRegression(tol=1e-9), table(classes=2)
    both(model, {"C": [10, 0.01]}, X, y, route="logistic", within=1e-5, scoring="neg_log_loss")
    result = walk_path(model, [{"C": 2, "alpha": 3}, {"alpha": 3}], X, y, [X], "predict")
    assert "not both" in str(result.errors[0])
    assert result.fitted(1).solver_ == model.fit(X, y).solver_


def test_logistic_on_badly_scaled_columns(both, table):
    X, y = table(classes=2)
    X = X * [0.01, 1, 1000, 100, 1, 1] + [0, 50, 0, 0, 0, 0]
    model = LogisticRegression(tol=1e-9, solver="newton-cholesky")
    both(
        model,
        {"alpha": [100, 1, 0.01]},
        X,
        y,
        route="logistic",
        within=1e-5,
        scoring="neg_log_loss",
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_reaches_the_optimum_on_columns_that_defeat_the_plain_fit(table, classes):
    X, y = table("badly scaled", classes)
    result = walk_path(LogisticRegression(tol=1e-8), [{"alpha": 0.01}], X, y, [X], "predict_proba")
    weights = result.fitted(0).coef_
    residuals = (result.predictions[0][0] - np.eye(classes)[y])[:, -len(weights) :]
    gradient = (residuals.T @ (X - X.mean(axis=0)) + weights / 100) / len(y)
    np.testing.assert_allclose(gradient, 0, atol=2e-8)


@pytest.mark.parametrize(
    ("solver", "classes"), [("saga", 2), ("saga", 3), ("auto", 3), ("liblinear", 2)]
)
def test_logistic_l1(both, table, either_solver, solver, classes):
    model = LogisticRegression(tol=1e-8, max_iter=20_000, solver=solver, random_state=0)
    grid = {"alpha": [5, 1], "l1_ratio": [1, 0 if solver == "liblinear" else 0.5]}
    X, y = table("ordinary", classes)
    both(model, grid, X + 0.5, y, route="logistic", within=1e-5, scoring="neg_log_loss")


@pytest.mark.parametrize("seed", range(6))
def test_logistic_l1_meets_the_conditions_for_an_optimum(table, either_solver, seed):
    X, y = table(SHAPES[seed % 3], classes=2 + seed % 4, seed=seed)
    model = LogisticRegression(l1_ratio=1, solver="saga", tol=1e-7)
    Cs = [0.001, 0.3, 10]
    result = walk_path(model, [{"alpha": 1 / C} for C in Cs], X, y, [X], "predict_proba")
    assert set(result.routes) == {"logistic"}
    for position, C in enumerate(Cs):
        weights = result.fitted(position).coef_
        residuals = (result.predictions[0][position] - np.eye(y.max() + 1)[y])[:, -len(weights) :]
        pull = C * residuals.T @ X
        np.testing.assert_allclose(residuals.mean(axis=0), 0, atol=1e-6)
        np.testing.assert_allclose(pull[weights != 0], -np.sign(weights[weights != 0]), atol=1e-3)
        assert np.abs(pull).max() <= 1 + 1e-3


@pytest.mark.parametrize("algorithm", ["auto", "brute", "ball_tree"])
@pytest.mark.parametrize("seed", range(2))
def test_neighbours_break_ties_as_scikit_learn_does(table, algorithm, seed):
    X, y = table("ties", classes=3, seed=seed, rows=700)
    X = StandardScaler().fit_transform(X)
    settings = [
        {"n_neighbors": k, "weights": weights, "p": 1 + seed}
        for k in (1, 2, 7, 30, 250)
        for weights in ("uniform", "distance")
    ]
    for kind, methods in (
        (KNeighborsClassifier, ["predict", "predict_proba"]),
        (KNeighborsRegressor, ["predict"]),
    ):
        result = walk_path(
            kind(algorithm=algorithm), settings, X[:400], y[:400], [X[400:]], methods
        )
        assert set(result.routes) == {"neighbours"}
        for position, setting in enumerate(settings):
            plain = kind(algorithm=algorithm, **setting).fit(X[:400], y[:400])
            for method in methods:
                expected = getattr(plain, method)(X[400:])
                actual = result.by_method[method][0][position]
                np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_neighbours_on_sparse_rows_and_past_the_number_of_rows(both, table):
    X, y = table("ties", 2)
    grid = {"n_neighbors": [1, 4, 60, 61]}
    ours, _ = both(KNeighborsClassifier(), grid, sparse.csr_array(X), y)
    assert ours.routes_ == ["neighbours"] * 3 + ["plain"]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("shape", SHAPES[:3])
def test_svc(table, either_svm_solver, shape, classes):
    X, y = table(shape, classes)
    y = np.array(list("abcd"))[y]
    settings = [{"C": C, "gamma": gamma} for C in (1e4, 0.3, 1e3) for gamma in ("scale", 0.3)]
    settings += [{"kernel": "linear"}, {"kernel": "poly", "coef0": 1, "gamma": "auto"}]
    settings += [{"class_weight": {"a": 3}}, {"class_weight": "balanced"}]
    methods = ["decision_function", "predict"]
    result = walk_path(SVC(tol=1e-7), settings, X[15:], y[15:], [X[:15]], methods)
    assert set(result.routes) == {"svm"}
    for position, setting in enumerate(settings):
        plain = SVC(tol=1e-7, **setting).fit(X[15:], y[15:])
        decisions, labels = (result.by_method[method][0][position] for method in methods)
        np.testing.assert_allclose(decisions, plain.decision_function(X[:15]), atol=1e-4)
        np.testing.assert_array_equal(labels, plain.predict(X[:15]))


def test_svr(both, table, either_svm_solver):
    grid = {"C": [0.5, 50], "gamma": [0.05, "scale"], "epsilon": [0.1, 100]}
    both(SVR(tol=1e-7), grid, *table(), route="svm", within=1e-5)


@pytest.mark.parametrize(("mebibytes", "route"), [(0.03, "svm"), (0.01, "plain")])
def test_svm_keeps_within_working_memory(both, table, mebibytes, route):
    with config_context(working_memory=mebibytes):
        both(SVC(), {"gamma": [0.1, 1]}, *table(classes=2), route=route, scoring="roc_auc")


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_svm_scores_that_depend_on_the_solver_are_libsvms(
    both, table, either_svm_solver, class_weight
):
    X, y = table(classes=5, rows=200)
    model, grid = SVC(class_weight=class_weight), {"C": [0.001, 0.1], "gamma": [1e-4, 0.003]}
    both(model, grid, X, y == 2, route="svm", scoring=["accuracy", "roc_auc"], refit=False)


def test_a_large_svm_needs_only_part_of_its_kernel(both, table):
    with config_context(working_memory=1):
        X, y = table(classes=2, rows=1300)
        both(SVC(tol=1e-5), {"C": [0.1, 1]}, X, y, route="svm", scoring="roc_auc", within=1e-4)


@pytest.mark.parametrize("shape", SHAPES[:3])
def test_pca_is_decomposed_once_a_fold(both, table, shape, monkeypatch):
    X, y = table(shape, rows=120)
    pipeline = make_pipeline(PCA(), Ridge(alpha=30))
    grid = {"pca__n_components": [1, 4, 0.8, 999], "pca__whiten": [False, True]}
    both(pipeline, grid, X, y)

    fits, fit_transform = [], PCA.fit_transform
    monkeypatch.setattr(
        PCA, "fit_transform", lambda *given: fits.append(1) or fit_transform(*given)
    )
    result = walk_path(pipeline, [{"pca__n_components": size} for size in (2, 3, 5)], X, y, [X])
    assert len(fits) == 1
    ours, theirs = result.fitted(0)[0], PCA(2).fit(X)
    np.testing.assert_allclose(ours.score_samples(X), theirs.score_samples(X))


def test_randomised_pca_is_not_replaced_by_the_exact_one(both):
    X = np.random.default_rng(0).normal(size=(800, 70))
    pipeline = make_pipeline(PCA(random_state=0), Ridge())
    both(pipeline, {"pca__n_components": [2, 9]}, X, X[:, 0])


@pytest.mark.parametrize(
    ("model", "route"),
    [
        (ensemble.RandomForestClassifier(class_weight="balanced_subsample"), "forest"),
        (ensemble.ExtraTreesRegressor(), "forest"),
        (ensemble.GradientBoostingClassifier(subsample=0.7), "boosting"),
        (ensemble.GradientBoostingRegressor(n_iter_no_change=1, learning_rate=1), "boosting"),
        (ensemble.HistGradientBoostingClassifier(min_samples_leaf=5), "boosting"),
        (ensemble.HistGradientBoostingRegressor(max_features=0.5), "boosting"),
        (LGBMClassifier(subsample=0.7, subsample_freq=1, verbose=-1, n_jobs=1), "lightgbm"),
        (LGBMRegressor(colsample_bytree=0.5, verbose=-1, n_jobs=1), "lightgbm"),
        (LGBMRegressor(boosting_type="dart", drop_rate=0.9, verbose=-1, n_jobs=1), "plain"),
        (LGBMRegressor(num_iterations=4, verbose=-1, n_jobs=1), "plain"),
    ],
)
def test_one_fit_serves_every_tree_count(both, table, model, route):
    for_classes = "Classifier" in type(model).__name__
    rounds = "max_iter" if hasattr(model, "max_iter") else "n_estimators"
    scoring = ["accuracy", "neg_log_loss", "roc_auc"] if for_classes else ["r2"]
    X, y = table(classes=2 * for_classes, rows=120)
    model.set_params(random_state=0)
    both(model, {rounds: [7, 1, 3]}, X, y, route=route, scoring=scoring, refit=False, cv=2)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (LogisticRegression(tol=1e-9), {"alpha": [10, 1]}),
        (KNeighborsClassifier(), {"n_neighbors": [1, 5]}),
        (SVC(), {"C": [0.1, 1]}),
    ],
)
def test_a_class_missing_from_a_fold(both, table, model, grid):
    X, y = table(classes=3)
    y[:4] = 7
    scoring = ["accuracy", "f1_macro", "balanced_accuracy"]
    scoring += ["neg_log_loss"] * hasattr(model, "predict_proba")
    ours, _ = both(model, grid, X, y, cv=KFold(3), scoring=scoring, refit=False, within=1e-5)
    assert "plain" not in ours.routes_


class Shifted(Ridge):
    def predict(self, X):
        return super().predict(X) + 1


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (Shifted(), {"alpha": [1, 2]}),
        (Ridge(positive=True), {"alpha": [1, 2]}),
        (Ridge(solver="lsqr", tol=0.1), {"alpha": [1, 2]}),
        (Lasso(max_iter=1), {"alpha": [0.01, 0.1]}),
        (LogisticRegression(class_weight={0: 5}), {"alpha": [1, 2]}),
        (LogisticRegression(max_iter=2), {"alpha": [1, 2]}),
        (LogisticRegression(), {"alpha": [0]}),
        (SVC(max_iter=5), {"C": [1, 2]}),
        (KNeighborsClassifier(weights=np.exp), {"n_neighbors": [1, 3]}),
    ],
)
def test_what_a_path_does_not_cover_is_fitted_plainly(both, table, model, grid):
    both(model, grid, *table(classes=2), route="plain", within=1e-12)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (Ridge(), {"alpha": [1, -1, "big"]}),
        (Ridge(), {"tol": [1e-4, -1], "max_iter": [None, -3]}),
        (LogisticRegression(tol=1e-8), {"l1_ratio": [0, 1], "solver": ["lbfgs", "liblinear"]}),
        (SVC(), {"C": [1, 0], "cache_size": [10, -1]}),
        (KNeighborsClassifier(), {"n_neighbors": [3, 0, 2.0], "leaf_size": [5, 0]}),
    ],
)
def test_what_scikit_learn_refuses_still_fails(both, table, model, grid):
    ours, _ = both(model, grid, *table(classes=3))
    assert np.isnan(ours.cv_results_["mean_test_score"][1:]).all()

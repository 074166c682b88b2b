"""PathSearchCV's interface against GridSearchCV's."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from joblib import cpu_count
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, get_scorer, make_scorer
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from foldwise import PathSearchCV
from foldwise.search.stacked_metrics import STACKED_METRICS
from support import mixed_table

ALPHAS = {"alpha": [0.1, 30]}


def mixed(task, model, encoder=None):
    X = mixed_table(120, task)
    y = X.pop("y")
    preprocessing = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["size", "age"]),
        (encoder or OneHotEncoder(), ["colour"]),
    )
    return Pipeline([("prepare", preprocessing), ("model", model)]), X, y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "grid"), [(Ridge(), ALPHAS), (LogisticRegression(), {"alpha": [10, 1]})]
)
def test_estimator_checks(model, grid):
    checks = check_estimator(PathSearchCV(model, grid, cv=2, error_score="raise"), on_fail=None)
    assert len(checks) > 40
    assert [(c["check_name"], c["exception"]) for c in checks if c["status"] == "failed"] == []


def test_it_imports_without_the_heavy_libraries():
    code = "import sys; from foldwise import PathSearchCV; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "sklearn" in loaded.split()
    assert not {"prefect", "mlflow", "great_expectations", "lightgbm"} & set(loaded.split())


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_attributes_over_a_list_of_grids(both, n_jobs):
    pipeline, X, y = mixed("regression", Ridge())
    grids = [
        {"model__alpha": [0.1, 50]},
        {"model": [KNeighborsRegressor()], "model__n_neighbors": [2, 9]},
        {"model": [Lasso(tol=1e-12)], "model__alpha": [0.5], "model__selection": ["cyclic"]},
    ]
    ours, theirs = both(pipeline, grids, X, y, n_jobs=n_jobs, return_train_score=True)
    assert ours.routes_ == ["ridge", "ridge", "neighbours", "neighbours", "lasso"]
    assert {name for name in vars(theirs) if not name.startswith("_")} <= set(vars(ours))
    for name in ("best_index_", "best_params_", "n_splits_", "multimetric_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name)
    for key, expected in theirs.cv_results_.items():
        if key.startswith(("param_", "rank_")):
            assert ours.cv_results_[key].tolist() == expected.tolist()
            assert ours.cv_results_[key].dtype == expected.dtype
    assert (ours.cv_results_["mean_fit_time"] > 0).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X))
    assert ours.score(X, y) == theirs.score(X, y)
    assert not hasattr(pipeline[0], "transformers_")


def test_scores_do_not_depend_on_the_workers(table):
    grid = {"C": [0.1, 1, 10], "gamma": [0.01, 0.1, 1]}
    alone, shared = (
        PathSearchCV(SVC(), grid, scoring="roc_auc", n_jobs=n_jobs).fit(*table(classes=2))
        for n_jobs in (1, 3)
    )
    key = "mean_test_score"
    np.testing.assert_array_equal(alone.cv_results_[key], shared.cv_results_[key])


@pytest.mark.parametrize("model", [Ridge(), Ridge(solver="svd")], ids=["threads", "processes"])
def test_workers_share_the_cores(table, model, monkeypatch):
    # joblib passes these on to its workers, in place of a share of the cores.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)

    def threads(y, predicted):
        return max(pool["num_threads"] for pool in threadpool_info())

    with threadpool_limits(cpu_count()):
        search = PathSearchCV(model, ALPHAS, scoring=make_scorer(threads), n_jobs=2).fit(*table())
    assert search.best_score_ <= max(1, cpu_count() // 2)


@pytest.mark.parametrize("labels", [None, [0, 1], ["no", "yes"], [1, 2], [-1.0, 1.0], list("abc")])
def test_every_stacked_metric(both, table, labels):
    X, y = table("ties", len(labels or []))
    names = [name for name, metric in STACKED_METRICS.items() if metric.for_classes == bool(labels)]
    model = KNeighborsClassifier() if labels else KNeighborsRegressor()
    y = np.array(labels)[y] if labels else y
    # GridSearchCV would hand one scorer the column that it had picked for another's positive class.
    apart = {"average_precision"} & set(names)
    for scoring in filter(None, [sorted(set(names) - apart), sorted(apart)]):
        both(model, {"n_neighbors": [3, 45]}, X, y, scoring=scoring, refit=False, cv=2)


def test_a_constant_target_scores_as_in_scikit_learn(both, table):
    X, y = table()
    y[:30] = 0.1
    both(Ridge(), ALPHAS, X, y, scoring=["r2", "explained_variance"], refit=False)


def test_made_scorers_and_callables(both):
    pipeline, X, y = mixed("binary", LogisticRegression(tol=1e-10))

    def looks_inside(model, X, y):
        return model[-1].coef_.sum() + model.score(X[:9], y[:9]) + X["size"].sum()

    scoring = {
        "f2": make_scorer(fbeta_score, beta=2, pos_label="no"),
        "inside": looks_inside,
        "mcc": "matthews_corrcoef",
        "own": None,
    }
    grid = {"model__alpha": [10, 1]}
    both(pipeline, grid, X, y, scoring=scoring, refit="f2", route="logistic", within=1e-5)


def test_a_callable_may_return_a_dict_and_refit_may_choose(both, table):
    def scoring(model, X, y):
        return {"vectors": len(model.support_), "accuracy": model.score(X, y)}

    def fewest(results):
        return results["mean_test_vectors"].argmin()

    ours, theirs = both(
        SVC(), {"C": [0.1, 9, -1]}, *table(classes=2), scoring=scoring, refit=fewest, error_score=99
    )
    assert ours.multimetric_
    assert ours.best_params_ == theirs.best_params_ == {"C": 9}
    assert not hasattr(ours, "best_score_")


def test_each_distinct_preprocessing_is_fitted_once_a_fold(table):
    fitted = []

    class Counted(StandardScaler):
        def fit(self, X, y=None):
            fitted.append(self.with_std)
            return super().fit(X)

    pipeline = Pipeline([("scale", Counted()), ("model", DecisionTreeClassifier())])
    grid = {"scale__with_std": [True, False], "model__max_depth": [1, 2, 3]}
    PathSearchCV(pipeline, grid, cv=3, refit=False).fit(*table(classes=2))
    assert sorted(fitted) == [False] * 3 + [True] * 3


def test_steps_that_are_swapped_skipped_or_write_to_their_input(both, table):
    def doubled(X):
        X *= 2
        return X

    pipeline = Pipeline([("first", None), ("second", "passthrough"), ("model", Ridge())])
    grid = {
        "first": [FunctionTransformer(doubled), "passthrough"],
        "second": [StandardScaler(copy=False), PCA(2), None],
        "model__alpha": [1, 100],
    }
    both(pipeline, grid, *table(), route="ridge", refit=False)


def test_training_scores_use_transform_and_not_fit_transform(both):
    encoder = TargetEncoder(cv=KFold(3, shuffle=True, random_state=0))
    pipeline, X, y = mixed("regression", Ridge(), encoder)
    both(pipeline, {"model__alpha": [1, 9]}, X, y, return_train_score=True)


def test_rows_that_cannot_be_transformed_fail_in_scoring(both):
    pipeline, X, y = mixed("regression", Ridge())
    X.loc[0, "colour"] = "unseen"
    ours, _ = both(pipeline, {"model__alpha": [1, 9]}, X, y, error_score=-5)
    assert ours.cv_results_["split0_test_score"].tolist() == [-5, -5]
    with pytest.raises(ValueError, match="unseen"):
        clone(ours).set_params(error_score="raise").fit(X, y)


def test_groups_and_weights(both, table):
    X, y = table()
    fit = {"groups": np.arange(90) // 5, "sample_weight": list(np.linspace(0.1, 5, 90))}
    scoring = ["r2", "neg_max_error"]
    both(Ridge(), ALPHAS, X, y, fit=fit, cv=GroupKFold(3), scoring=scoring, refit="r2")
    both(Ridge(), ALPHAS, X, y, fit=fit, cv=GroupKFold(3), route="plain")
    pipeline = make_pipeline(StandardScaler(), Ridge())
    for step in ("ridge", "standardscaler"):
        weights = {f"{step}__sample_weight": fit["sample_weight"]}
        both(pipeline, {"ridge__alpha": [1, 9]}, X, y, fit=weights)


def test_metadata_routing(both, table):
    fit = {"groups": np.arange(90) // 5, "sample_weight": np.linspace(0.1, 5, 90)}
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), ridge)
        several = {
            str(wanted): get_scorer("r2").set_score_request(sample_weight=wanted)
            for wanted in (True, False)
        }
        for scoring in (None, several):
            options = {"fit": fit, "cv": GroupKFold(3), "scoring": scoring, "refit": False}
            both(pipeline, {"ridge__alpha": [1, 9]}, *table(), **options)


def test_other_kinds_of_input(both, table):
    X, y = table()
    both(Ridge(), ALPHAS, X.tolist(), y.tolist(), route="ridge")
    both(Ridge(), ALPHAS, X.astype("float32"), y, route="ridge", within=1e-5)
    both(Ridge(), ALPHAS, sparse.coo_array(X), y, route="plain")
    both(Ridge(), ALPHAS, X, np.column_stack([y, -y]), route="plain", scoring="r2")
    both(SVC(kernel="precomputed"), {"C": [0.1, 1]}, X @ X.T, y > 0, route="plain")
    both(KMeans(random_state=0), {"n_clusters": [2, 3]}, X, None, route="plain")


def test_out_of_fold_predictions(table):
    X, y = table(classes=3)
    y[:4] = -1
    grid = {"n_neighbors": [3, 8]}
    search = PathSearchCV(KNeighborsClassifier(), grid, cv=KFold(3), keep_predictions=True)
    with pytest.warns(RuntimeWarning, match="Number of classes"):
        expected = cross_val_predict(
            KNeighborsClassifier(8), X, y, cv=KFold(3), method="predict_proba"
        )
    np.testing.assert_allclose(search.fit(X, y).oof_predictions_[1], expected)

    search.set_params(cv=TimeSeriesSplit(2), keep_predictions="predict").fit(X, y)
    assert np.isnan(search.oof_predictions_).sum(axis=1).tolist() == [30, 30]
    assert not hasattr(search.set_params(keep_predictions=False).fit(X, y), "oof_predictions_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": {"alpha": [-1]}}, "All the 5 fits failed"),
        ({"param_grid": {"alpha": [1, -1]}, "error_score": "raise"}, "'alpha' parameter"),
        ({"param_grid": {"alfa": [1]}}, "Invalid parameter 'alfa'"),
        ({"scoring": ["r2", "neg_max_error"]}, "refit must be set to a scorer key"),
        ({"scoring": lambda *_: "good"}, "must return a number"),
        ({"error_score": "rase"}, "'error_score' parameter"),
        ({"keep_predictions": "all"}, "'keep_predictions' parameter"),
        ({"cv": []}, "No fits were performed"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        PathSearchCV(Ridge(), ALPHAS).set_params(**options).fit(*table())


def test_memory_does_not_grow_with_the_candidates(table):
    X, y = table(rows=60_000)
    peaks = []
    for count in (30, 600):
        tracemalloc.start()
        PathSearchCV(Ridge(), {"alpha": np.logspace(0, 3, count)}, cv=2).fit(X, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]

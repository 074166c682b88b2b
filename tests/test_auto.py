import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from foldwise import AutoClassifier, AutoRegressor, InputError, Problem
from support import mixed_table

# Repeated rows change the folds, and so the setting that cross-validation chooses.
# The array API is checked only under a variable of SciPy's.
PASSED_OVER = "sample_weight_equivalence|array_api"


def rows(task="binary", count=300, seed=0):
    table = mixed_table(count, task, seed)
    return table.drop(columns="y"), table["y"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "wanted"),
    [
        (AutoClassifier(models="logistic", folds=2), ""),
        # The other checks test what the two share.
        (AutoRegressor(models="ridge", folds=2), "regressor|supervised_y|requires_y"),
    ],
)
def test_scikit_learn_s_contract(estimator, wanted):
    assert estimator.get_params().keys() <= Problem.model_fields.keys()
    checks = [c for _, c in estimator_checks_generator(estimator) if re.search(wanted, repr(c))]
    assert len(checks) >= 5
    for check in (each for each in checks if not re.search(PASSED_OVER, repr(each))):
        check(estimator)


def test_a_pipeline_scores_as_scikit_learn_s_own_model_does_and_leaves_no_file(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    X, y = rows()
    ours, theirs = (
        cross_val_score(make_pipeline(SimpleImputer(), last), X[["size", "age"]], y, cv=3).mean()
        for last in (AutoClassifier(models="logistic"), LogisticRegression())
    )
    assert ours == pytest.approx(theirs, abs=0.03)
    assert not list(tmp_path.iterdir())


def test_every_row_is_learned_from():
    X, y = rows("regression")
    X = X[["size"]]
    ours = AutoRegressor(models=[LinearRegression()]).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), LinearRegression().fit(X, y).predict(X), atol=1e-4)
    low, high = ours.predict_interval(X).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.05)


def test_labels_that_a_reader_would_merge_or_blank_stay_classes():
    X, y = rows("multiclass")
    y = y.map({"low": "NA", "mid": "yes", "high": "Yes"})
    X = X.assign(target=X["size"] * 0.5).set_index(np.zeros(len(X), dtype=int))
    model = pickle.loads(pickle.dumps(AutoClassifier(models="logistic").fit(X, y)))
    assert model.classes_.tolist() == ["NA", "Yes", "yes"]
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()
    assert model.score(X, y) > 0.65
    assert model.leaderboard_["model"].tolist() == ["logistic"]


def test_costs_move_the_threshold_toward_the_positive_class():
    X, y = rows()
    plain = AutoClassifier(models="logistic")
    careful = clone(plain).set_params(positive="yes", cost_fp=1, cost_fn=20)
    flagged = [np.mean(model.fit(X, y).predict(X) == "yes") for model in (plain, careful)]
    assert flagged[1] > flagged[0] + 0.15
    with pytest.raises(InputError, match="no class 'maybe'"):
        careful.set_params(positive="maybe").fit(X, y)


def test_sample_weights_decide_between_two_slopes():
    x = np.random.default_rng(0).normal(size=400)
    first = np.arange(400) % 2 == 0
    X, y = pd.DataFrame({"x": x}), np.where(first, x, -x)
    model = AutoRegressor(models="ridge").fit(X, y, sample_weight=np.where(first, 99, 1))
    assert model.predict(pd.DataFrame({"x": [1.0]})) == pytest.approx([0.98], abs=0.05)


def test_a_leak_is_a_warning_as_there_is_no_verdict_to_stop_it():
    X, y = rows()
    with pytest.warns(UserWarning, match="outcome"):
        model = AutoClassifier(models="logistic").fit(X.assign(outcome=y), y)
    assert "blocker" in model.findings_["severity"].tolist()

"""One suite for every kind of `Predictor`."""

from copy import copy

import numpy as np
import pytest
import skops.io

from foldwise.core.metrics.objectives import LogLoss, SquaredError
from foldwise.families import FAMILIES
from foldwise.families.learner import FitInputs, Shape
from foldwise.runtime.blend import Member, Scaling, TargetCoding
from foldwise.runtime.plain_parts import NotPlain, load_plain_parts
from foldwise.runtime.predictors import KINDS, Constant, lightgbm_library

X = np.random.default_rng(0).normal(size=(300, 4))
QUERIES = np.vstack([X[:5], X[:50] + 0.3])
SIGNAL = 2 * X[:, 2] + 0.3 * X[:, 0]
CASES = [
    *(
        (name, classes)
        for name in ("lightgbm", "forest", "kernel", "process", "network", "knn", "spline")
        for classes in (0, 3)
    ),
    ("ridge", 0),
    ("poisson", 0),
    ("logistic", 3),
    ("constant", 0),
]


def fitted_path(name, classes):
    learner = FAMILIES[name].build(
        Shape(300, 4, classes, 0.05, 0, LogLoss() if classes else SquaredError())
    )
    y = np.digitize(SIGNAL, [-1, 1][: classes - 1]) if classes else SIGNAL / SIGNAL.std()
    y = np.exp(y / 2) if name == "poisson" else y
    inputs = FitInputs(X, y, classes, [QUERIES])
    return learner, learner.fit_path(inputs, [len(learner.settings) // 2])


def fitted(name, classes):
    if name == "constant":
        return Constant(1.5)
    learner, path = fitted_path(name, classes)
    estimator = learner.model_at(path.fitted, 0)
    return Member(name, 1, None, estimator, TargetCoding(learner.method), Scaling()).predictor


@pytest.fixture(scope="module")
def predictors():
    return {case: fitted(*case) for case in CASES}


@pytest.fixture(params=CASES, ids=str)
def case(request, predictors):
    return predictors[request.param], max(1, request.param[1])


def test_every_kind_is_checked(predictors):
    assert {type(predictor) for predictor in predictors.values()} == set(KINDS)


def test_a_row_alone_gets_what_it_gets_in_a_batch(case):
    predictor, outputs = case
    batch = predictor.predict(X)
    assert batch.shape == (len(X), outputs)
    alone = np.vstack([predictor.predict(X[[row]]) for row in range(10)])
    np.testing.assert_allclose(alone, batch[:10], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_spline_predicts_what_scikit_learn_did_in_the_search(classes):
    searched = fitted_path("spline", classes)[1].outputs[0][0]
    np.testing.assert_allclose(fitted("spline", classes).predict(QUERIES), searched, atol=1e-6)


@pytest.mark.parametrize("classes", [0, 3])
def test_lightgbm_s_library_gives_what_its_python_package_does(classes, monkeypatch):
    direct, rows = fitted("lightgbm", classes), np.where(X > 1.5, np.nan, X)
    expected = [direct.predict(rows), direct.predict(np.asfortranarray(rows, np.float32))]
    with pytest.raises(ValueError, match="number of features"):
        direct.predict(X[:, :2])
    monkeypatch.setattr(lightgbm_library, "_library", lambda: None)
    package = copy(direct)
    np.testing.assert_array_equal(expected, [package.predict(rows.astype(t)) for t in "df"])


def test_it_predicts_the_same_after_storing(case):
    predictor, _ = case
    before, stored = predictor.predict(X), skops.io.dumps(predictor)
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    np.testing.assert_array_equal(loaded.predict(X), before)
    if "sklearn" in predictor.packages():
        with pytest.raises(NotPlain):
            load_plain_parts(stored)
    else:
        np.testing.assert_array_equal(load_plain_parts(stored).predict(X), before)


def test_it_states_its_cost_and_packages(case):
    predictor, _ = case
    assert 1e-8 < predictor.work().seconds < 1e-3
    assert predictor.packages() <= {"foldwise", "sklearn", "lightgbm"}


def test_the_input_that_drives_the_target_contributes_most(case):
    predictor, _ = case
    contributions = predictor.contributions(X)
    assert contributions.shape == (4,)
    assert contributions.min() >= 0
    assert contributions.argmax() == 2 or not np.ptp(predictor.predict(X))


def test_linear_terms_give_the_predictions(predictors):
    linear = {name for (name, _), each in predictors.items() if each.linear_terms() is not None}
    assert linear == {"ridge", "poisson", "logistic"}
    coefficients, intercepts = predictors["ridge", 0].linear_terms()
    np.testing.assert_allclose(X @ coefficients.T + intercepts, predictors["ridge", 0].predict(X))

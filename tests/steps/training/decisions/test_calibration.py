import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from foldwise.runtime.decision import Decision
from foldwise.steps.training.decisions.calibration import choose_calibration


def chosen(probabilities, y):
    return choose_calibration(probabilities, y, np.ones(len(y)), np.arange(len(y)), ordered=False)


def drawn(rows, classes, seed):
    random = np.random.default_rng(seed)
    scores = 1.5 * random.normal(size=(rows, classes))
    return scores, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("classes", [2, 4])
def test_true_probabilities_are_left_alone(classes):
    samples = (drawn(400, classes, seed) for seed in range(30))
    assert sum(chosen(softmax(scores, axis=1), y) is not None for scores, y in samples) <= 1


def test_two_classes_get_the_fit_of_a_logistic_regression_on_their_log_odds():
    scores, y = drawn(5000, 2, 0)
    odds = 2 * (scores[:, 1] - scores[:, 0]) + 1
    given = np.column_stack([expit(-odds), expit(odds)])
    found = chosen(given, y)
    expected = LogisticRegression(alpha=0).fit(odds[:, None], y).predict_proba(odds[:, None])
    calibrated = Decision(found.slope, found.offsets).calibrated(given)
    np.testing.assert_allclose(calibrated, expected, atol=0.005)
    assert found.loss_after < found.loss_before


def test_more_classes_get_their_temperature_back():
    scores, y = drawn(5000, 5, 0)
    assert chosen(softmax(scores / 2, axis=1), y).slope == pytest.approx(2, abs=0.12)


def test_rows_that_happen_to_be_separated_do_not_become_certain():
    y = np.arange(100) % 2
    given = np.where(y[:, None] == [0, 1], 0.9, 0.1)
    found = chosen(given, y)
    assert 0.9 < Decision(found.slope, found.offsets).calibrated(given).max() < 0.99


def test_weights_are_followed_as_a_logistic_regression_follows_them():
    scores, y = drawn(5000, 2, 0)
    given, weight = softmax(scores, axis=1), 1.0 + 3 * y
    found = choose_calibration(given, y, weight, np.arange(5000), ordered=False)
    odds = np.diff(scores)
    expected = LogisticRegression(alpha=0).fit(odds, y, weight).predict_proba(odds)
    calibrated = Decision(found.slope, found.offsets).calibrated(given)
    np.testing.assert_allclose(calibrated, expected, atol=0.005)


@pytest.mark.parametrize("slope", [-3, 0, 0.3, 4])
def test_calibration_never_reverses_an_order_so_constraints_hold(slope):
    scores, y = drawn(2000, 2, 0)
    found = chosen(softmax(slope * scores + [0, 1], axis=1), y)
    rising = np.linspace(0, 1, 500)
    calibrated = Decision(found.slope, found.offsets).calibrated(np.c_[1 - rising, rising])
    assert (np.diff(calibrated[:, 1]) >= 0).all()

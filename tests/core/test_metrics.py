import numpy as np
import pytest
from sklearn import metrics as reference

from foldwise import InputError
from foldwise.core.metrics import METRICS, Answers
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.steps.problem.requirements import parse_requirement


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_class_metrics_agree_with_scikit_learn_under_weights_and_ties(classes, seed):
    random = np.random.default_rng(seed)
    y, weights = random.integers(classes, size=150), random.integers(0, 3, size=150).astype(float)
    votes = random.integers(1, 5, size=(150, classes))
    shares = votes / votes.sum(axis=1, keepdims=True)
    named, indicators = shares.argmax(axis=1), np.eye(classes)[y]
    ranked = (y, shares[:, 1]) if classes == 2 else (indicators, shares)
    counted = {"average": "binary" if classes == 2 else "macro", "sample_weight": weights}
    expected = {
        "log_loss": reference.log_loss(y, shares, sample_weight=weights),
        "accuracy": reference.accuracy_score(y, named, sample_weight=weights),
        "recall": reference.recall_score(y, named, **counted),
        "precision": reference.precision_score(y, named, **counted),
        "f1": reference.f1_score(y, named, **counted),
        "roc_auc": reference.roc_auc_score(*ranked, sample_weight=weights),
        "average_precision": reference.average_precision_score(*ranked, sample_weight=weights),
    }
    answers = Answers(y, shares, 1 if classes == 2 else None)
    found = {name: METRICS[name].scores(answers, weights[None])[0] for name in expected}
    assert found == pytest.approx(expected)


def test_value_metrics_agree_with_scikit_learn():
    y, predicted = np.random.default_rng(0).normal(1e6, 3, size=(2, 80))
    expected = {
        "rmse": reference.root_mean_squared_error(y, predicted),
        "mse": reference.mean_squared_error(y, predicted),
        "mae": reference.mean_absolute_error(y, predicted),
        "r2": reference.r2_score(y, predicted),
    }
    found = {name: METRICS[name].score(Answers(y, predicted)) for name in expected}
    assert found == pytest.approx(expected)


def test_an_undefined_metric_is_none():
    no_positives = Answers(np.zeros(9, dtype=int), np.tile([0.9, 0.1], (9, 1)), positive=1)
    for name in ("recall", "precision", "f1", "roc_auc", "average_precision"):
        assert METRICS[name].score(no_positives) is None
    assert METRICS["r2"].score(Answers(np.full(5, 0.1), np.zeros(5))) is None


def coverage(errors_of, units, ordered=False):
    """How often the interval holds the true mean squared error of 1."""
    held = 0
    for seed in range(400):
        errors = errors_of(np.random.default_rng(seed))
        found = Resampler(units, ordered, seed).estimate(
            METRICS["mse"], Answers(errors, 0 * errors)
        )
        held += found.low <= 1 <= found.high
    return held / 400


def test_intervals_cover_the_truth_when_whole_groups_are_resampled():
    def alike_in_groups(random):
        return np.repeat(random.normal(size=60), 5)

    assert coverage(lambda random: random.normal(size=200), np.arange(200)) > 0.9
    assert coverage(alike_in_groups, np.repeat(np.arange(60), 5)) > 0.88
    assert coverage(alike_in_groups, np.arange(300), ordered=True) > 0.86
    assert coverage(alike_in_groups, np.arange(300)) < 0.75


def test_a_perfect_score_still_has_an_interval():
    y = np.arange(40) % 2
    found = Resampler(np.arange(40), False, 0).estimate(
        METRICS["accuracy"], Answers(y, np.eye(2)[y], 1)
    )
    assert (found.value, found.low) == (1, pytest.approx(0.9119, abs=1e-4))


@pytest.mark.parametrize("text", ["recall", "recall<=0.9", "recall>=90", "rmse<=3", "recal>=0.9"])
def test_a_requirement_that_cannot_be_meant_is_refused(text):
    with pytest.raises(InputError):
        parse_requirement(text, "binary")

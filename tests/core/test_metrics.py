"""One suite for every metric, then each beside an independent answer."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from foldwise import InputError
from foldwise.core.metrics import METRICS, Answers, default_metric
from foldwise.core.metrics.cost import error_cost

ALL = [*METRICS.values(), error_cost(1, 4)]
every_metric = pytest.mark.parametrize("metric", ALL, ids=lambda metric: metric.name)


def drawn(metric, noise=1.0, classes=2, seed=0):
    """Weighted answers with many ties."""
    random = np.random.default_rng(seed)
    weight = random.integers(0, 4, 150).astype(float)
    if not metric.for_classes:
        y = random.gamma(2, 3, 150)
        predicted = y * np.exp(noise * random.normal(size=150))
        return Answers(y, predicted, weight=weight, scale=random.uniform(1, 2, 150))
    y = random.integers(classes, size=150)
    votes = 2 * np.eye(classes)[y] + noise * random.integers(1, 6, (150, classes))
    shares = votes / votes.sum(axis=1, keepdims=True)
    return Answers(y, shares, 1 if classes == 2 else None, weight=weight)


@every_metric
def test_a_weight_counts_as_that_many_rows(metric):
    answers = drawn(metric)
    repeated = answers.take(np.repeat(np.arange(150), answers.weight.astype(int)))
    assert metric.score(answers) == pytest.approx(metric.score(replace(repeated, weight=None)))


@every_metric
def test_a_stack_of_resamples_scores_like_each_alone(metric):
    answers, stack = drawn(metric), np.random.default_rng(1).poisson(1.0, (3, 150))
    alone = [metric.score(replace(answers, weight=answers.weight * row)) for row in stack]
    assert metric.scores(answers, stack) == pytest.approx(alone)


@every_metric
def test_the_truth_scores_best_and_noise_worse(metric):
    perfect, noisy = (metric.score(drawn(metric, noise)) for noise in (0, 1))
    best = metric.highest if metric.greater_is_better else metric.lowest
    assert perfect == pytest.approx(best, abs=1e-9)
    assert metric.loss(perfect) < metric.loss(noisy) < metric.loss(None)
    assert metric.lowest <= noisy <= metric.highest


@every_metric
def test_a_blend_has_the_loss_of_its_reduced_members(metric):
    objective, y = metric.objective, drawn(metric).y
    stack = np.array([drawn(metric, noise).predicted for noise in (0.3, 1)])
    blended = objective.reduced_losses(y, objective.reduce(y, stack).mean(axis=0))
    assert blended == pytest.approx(objective.row_losses(y, stack.mean(axis=0)))


@every_metric
def test_a_metric_can_be_sent_to_a_worker(metric):
    assert pickle.loads(pickle.dumps(metric)) == metric


@pytest.mark.parametrize("name", ["rmse", "mae", "poisson", "gamma", "tweedie"])
def test_no_constant_beats_the_best_constant(name):
    objective, answers = METRICS[name].objective, drawn(METRICS[name])
    constants = np.append(objective.best_constant(answers.y, answers.weight), answers.y)
    losses = objective.row_losses(answers.y, constants[:, None]) @ answers.weight
    assert losses[0] <= losses.min() + 1e-9


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_class_metrics_agree_with_scikit_learn(classes, seed):
    answers = drawn(METRICS["f1"], classes=classes, seed=seed)
    y, shares, weighted = answers.y, answers.predicted, {"sample_weight": answers.weight}
    ranked = (y, shares[:, 1]) if classes == 2 else (np.eye(classes)[y], shares)
    counted = weighted | {"average": "binary" if classes == 2 else "macro"}
    expected = {
        "log_loss": reference.log_loss(y, shares, **weighted),
        "accuracy": reference.accuracy_score(y, answers.named, **weighted),
        "recall": reference.recall_score(y, answers.named, **counted),
        "precision": reference.precision_score(y, answers.named, **counted),
        "f1": reference.f1_score(y, answers.named, **counted),
        "roc_auc": reference.roc_auc_score(*ranked, **weighted),
        "average_precision": reference.average_precision_score(*ranked, **weighted),
    }
    assert {name: METRICS[name].score(answers) for name in expected} == pytest.approx(expected)


def test_value_metrics_agree_with_scikit_learn():
    answers = drawn(METRICS["rmse"])
    pair, weighted = (answers.y, answers.predicted), {"sample_weight": answers.weight}
    mae = reference.mean_absolute_error(*pair, **weighted)
    expected = {
        "rmse": reference.root_mean_squared_error(*pair, **weighted),
        "mse": reference.mean_squared_error(*pair, **weighted),
        "mae": mae,
        "r2": reference.r2_score(*pair, **weighted),
        "wape": mae / np.average(answers.y, weights=answers.weight),
        "mase": reference.mean_absolute_error(*(np.array(pair) / answers.scale), **weighted),
        "poisson": reference.mean_poisson_deviance(*pair, **weighted),
        "gamma": reference.mean_gamma_deviance(*pair, **weighted),
        "tweedie": reference.mean_tweedie_deviance(*pair, power=1.5, **weighted),
    }
    assert {name: METRICS[name].score(answers) for name in expected} == pytest.approx(expected)


def test_r2_keeps_its_digits_far_from_zero():
    y, predicted = np.random.default_rng(0).normal(1e8, 3, size=(2, 80))
    assert METRICS["r2"].score(Answers(y, predicted)) == pytest.approx(
        reference.r2_score(y, predicted)
    )


@pytest.mark.parametrize("power", [1, 1.5])
def test_a_deviance_takes_zeros_and_punishes_a_negative_prediction(power):
    metric = METRICS["poisson" if power == 1 else "tweedie"]
    y, predicted = np.array([0.0, 0, 3]), np.array([0.5, 1, 2])
    expected = reference.mean_tweedie_deviance(y, predicted, power=power)
    assert metric.score(Answers(y, predicted)) == pytest.approx(expected)
    assert metric.score(Answers(y, -predicted)) > 10 * expected


def test_an_undefined_metric_is_none():
    no_positives = Answers(np.zeros(9, dtype=int), np.tile([0.9, 0.1], (9, 1)), positive=1)
    for name in ("recall", "precision", "f1", "roc_auc", "average_precision"):
        assert METRICS[name].score(no_positives) is None
    for name in ("r2", "wape", "mase", "gamma"):
        assert METRICS[name].score(Answers(np.zeros(5), np.ones(5))) is None


@pytest.mark.parametrize(("name", "y"), [("poisson", [2, -1]), ("gamma", [2, 0])])
def test_a_target_outside_a_deviance_is_refused(name, y):
    with pytest.raises(InputError, match="in 1 rows"):
        METRICS[name].objective.check_target(np.array(y))


def test_an_exposure_implies_the_deviance_that_suits_the_target():
    targets = ([0, 3], [0.5, 3], [0, 2.5])
    names = [default_metric("regression", np.array(y), exposure=True).name for y in targets]
    assert names == ["poisson", "gamma", "tweedie"]

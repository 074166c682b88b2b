import numpy as np
import pandas as pd
import pytest

from foldwise.applying.decay import decay_findings
from foldwise.applying.trained_rows import TrainedRows
from foldwise.core.metrics import METRICS, Answers
from foldwise.reading import ReadOptions, read_like
from foldwise.steps.data.target import target_values
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.tracking.promotion.exposure import Exposure
from support import modelled


def classes(rows, random, shuffled=False):
    shares = 1 / (1 + np.exp(-random.normal(-1, 1.5, rows)))
    y = (random.random(rows) < shares).astype(int)
    return Answers(random.permutation(y) if shuffled else y, np.c_[1 - shares, shares], 1)


def skewed_values(rows, random, shuffled=False):
    predicted = random.lognormal(0, 0.8, rows)
    y = predicted * random.lognormal(0, 0.3, rows)
    return Answers(random.permutation(y) if shuffled else y, predicted)


@pytest.mark.parametrize(
    ("draw", "names"), [(classes, ("log_loss", "roc_auc")), (skewed_values, ("rmse", "mae"))]
)
def test_decay_is_seldom_claimed_of_fresh_rows_and_always_of_shuffled_labels(draw, names):
    alarms = {False: 0, True: 0}
    for seed in range(40):
        random = np.random.default_rng(seed)
        held, resampler = draw(200, random), Resampler(np.arange(200), seed)
        holdout = {name: vars(resampler.estimate(METRICS[name], held)) for name in names}
        for shuffled in alarms:
            new = draw(400, random, shuffled)
            alarms[shuffled] += len(decay_findings(METRICS[names[0]], new, holdout))
    assert alarms[False] <= 1
    assert alarms[True] == 40


def few_kinds(rows, seed):
    """So few kinds of row that every new row equals a training row by chance."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({name: random.choice(list("abc"), rows) for name in ("p", "q")})
    return table.assign(y=np.where(random.random(rows) < 0.2 + 0.6 * (table.p == "a"), "yes", "no"))


def test_rows_that_are_alike_by_chance_are_not_taken_for_training_rows():
    dataset = modelled(few_kinds(600, 0), models="logistic", folds=2).dataset
    training = dataset.training
    columns = [*(training.columns[name] for name in training.features), training.target.spec]

    def trained_on(rows, refitted=False):
        trained = TrainedRows(Exposure.of(dataset), refitted)
        batch = read_like(rows, columns, {}, ReadOptions())
        y = target_values(batch, training.target).astype(int)
        return trained.among(trained.marks(batch), y, training.target).sum()

    assert trained_on(few_kinds(300, 1)) == 0
    assert trained_on(few_kinds(600, 0)) == len(training.rows)
    assert trained_on(few_kinds(600, 0), refitted=True) == 600

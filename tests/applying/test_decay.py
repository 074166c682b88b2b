import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.applying.decay import decay_findings
from foldwise.applying.trained_rows import TrainedRows
from foldwise.core.metrics import METRICS, Answers
from foldwise.process import select_data
from foldwise.reading import ReadOptions, read_like
from foldwise.steps.data.target import target_values
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.tracking.promotion.exposure import Exposure
from support import mixed_table


def classes(rows, random, shuffled=False, spread=1.5):
    shares = 1 / (1 + np.exp(-random.normal(-1, spread, rows)))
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
            alarms[shuffled] += len(decay_findings(METRICS[names[0]], new, holdout, 200))
    assert alarms[False] <= 1
    assert alarms[True] == 40


def test_a_lucky_small_hold_out_raises_no_alarm():
    metric, alarms = METRICS["log_loss"], {0: 0, 50: 0}
    for seed in range(200):
        random = np.random.default_rng(seed)
        held, new = classes(50, random, spread=4), classes(400, random, spread=4)
        holdout = {"log_loss": vars(Resampler(np.arange(50), seed).estimate(metric, held))}
        for known_size in alarms:
            alarms[known_size] += len(decay_findings(metric, new, holdout, known_size))
    assert alarms[50] <= 1 < alarms[0]


def few_kinds(rows, seed):
    """So few kinds of row that every new row equals a training row by chance."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({name: random.choice(list("abc"), rows) for name in ("p", "q")})
    return table.assign(y=np.where(random.random(rows) < 0.2 + 0.6 * (table.p == "a"), "yes", "no"))


def count_trained(dataset, rows, refitted=False):
    training = dataset.training
    columns = [*(training.columns[name] for name in training.features), training.target.spec]
    trained = TrainedRows(Exposure.of(dataset), refitted)
    batch = read_like(rows, columns, {}, ReadOptions())
    y = target_values(batch, training.target).astype(int)
    return trained.among(trained.marks(batch), y, training.target).sum()


def test_rows_that_are_alike_by_chance_are_not_taken_for_training_rows():
    dataset = select_data(Problem(data=few_kinds(600, 0), target="y"))
    assert count_trained(dataset, few_kinds(300, 1)) == 0
    assert count_trained(dataset, few_kinds(600, 0)) == len(dataset.training.rows)
    assert count_trained(dataset, few_kinds(600, 0), refitted=True) == 600


def test_an_id_tells_a_look_alike_from_a_training_row_but_does_not_hide_a_copied_table():
    table, new = (mixed_table(300, seed=s).assign(ref=range(s, s + 300)) for s in (0, 1000))
    dataset = select_data(Problem(data=table, target="y", id="ref"))
    renumbered = table.assign(ref=table["ref"] + 5000)
    assert count_trained(dataset, pd.concat([new, renumbered[:4]])) == 0
    for rows in (table, renumbered):
        assert count_trained(dataset, pd.concat([new, rows])) == len(dataset.training.rows)

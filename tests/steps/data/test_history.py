import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.core.metrics import METRICS, Answers
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.data.series import find_series
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.steps.evaluation.rivals import plain_rivals, previous_step


def sales(times, season):
    """Two shops and two items, each with its level and the same season."""
    index = pd.MultiIndex.from_product([range(len(times)), ["a", "b"], [1, 2]])
    table = index.to_frame(index=False, name=["step", "shop", "item"])
    random = np.random.default_rng(0)
    level = 100 * (table["shop"] == "a") + 30 * table["item"]
    table["y"] = level + random.normal(0, 5, season)[table["step"] % season]
    table["promotion"] = random.integers(2, size=len(table))
    return table.assign(time=times[table["step"]]).drop(columns="step")


def rivals_of(table):
    found = load_dataset(Problem(data=table, target="y", time="time"))
    return found, plain_rivals(found.training, found.holdout)


@pytest.mark.parametrize(
    "times, season",
    [
        (pd.date_range("2024-01-01", periods=100, freq="D"), 7),
        (pd.date_range("2015-01-01", periods=100, freq="ME"), 12),
        (pd.date_range("2024-01-01", periods=200, freq="h"), 24),
        (pd.date_range("2020-01-05", periods=200, freq="W"), 52),
        (np.arange(100), 4),
    ],
)
def test_the_last_season_repeats_each_series(times, season):
    found, rivals = rivals_of(sales(times, season))
    np.testing.assert_allclose(rivals["last season"].predicted, found.holdout.y)


def test_rivals_know_only_the_training_rows_and_the_previous_step_knows_more():
    table = sales(pd.date_range("2024-01-01", periods=100), 7)
    found, rivals = rivals_of(table)
    past, later = table.iloc[:320].groupby(["shop", "item"])["y"], table.iloc[320:]
    keys = pd.MultiIndex.from_frame(later[["shop", "item"]])
    np.testing.assert_allclose(rivals["last value"].predicted, past.last()[keys])
    recent = past.apply(lambda y: y.iloc[-20:].mean())
    np.testing.assert_allclose(rivals["recent mean"].predicted, recent[keys])
    before = table.groupby(["shop", "item"])["y"].shift().iloc[320:]
    np.testing.assert_allclose(previous_step(found.training, found.holdout).predicted, before)


def test_the_last_label_is_trusted_as_far_as_labels_have_lasted():
    table = sales(np.arange(100), 4)
    lasting = rivals_of(table.assign(y=table["shop"]))[1]["last label"]
    assert METRICS["log_loss"].score(lasting) < 0.01
    tosses = np.random.default_rng(1).choice(["heads", "tails"], 400)
    assert METRICS["log_loss"].score(rivals_of(table.assign(y=tosses))[1]["last label"]) < 0.72


def test_series_are_the_columns_that_identify_a_row_with_its_time():
    table = sales(np.arange(50), 4).astype({"item": float, "promotion": float})
    assert find_series(table, "time") == ["shop", "item"]
    assert find_series(table.drop(columns="item"), "time") == []
    assert find_series(table.iloc[::4], "time") == []


def test_luck_that_lasts_widens_an_interval_in_time():
    random = np.random.default_rng(0)
    errors = 3 + np.sin(np.arange(240) / 30) + random.normal(0, 0.1, 240)

    def width(values, ordered):
        found = Resampler(np.arange(240) // 10, 0, ordered).estimate(
            METRICS["mae"], Answers(values, np.zeros(240))
        )
        return found.high - found.low

    assert width(errors, True) > 2 * width(errors, False)
    mixed = random.permutation(errors)
    assert width(mixed, True) < 1.3 * width(mixed, False)

import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.steps.data.loading import load_dataset
from support import mixed_table


def given(table, in_test, **options):
    problem = Problem(data=table[~in_test], test=table[in_test], target="y", **options)
    return load_dataset(problem).training


def met_in_folds(training, column):
    """The share of scored rows whose value the fold has fitted."""
    cells = training.rows.table[column]
    return np.mean([cells.iloc[f.score].isin(cells.iloc[f.fit]).mean() for f in training.folds])


@pytest.fixture
def table():
    rows = np.arange(600)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows // 3, unit="D")
    return mixed_table(600).assign(shop=[f"s{n}" for n in rows * 7 % 100], day=days)


def test_a_random_test_file_gives_random_folds(table):
    training = given(table, np.random.default_rng(0).random(600) < 0.3)
    assert training.splitter.split.to_dict()["by"] == []
    assert met_in_folds(training, "shop") > 0.9


@pytest.mark.parametrize("options", [{}, {"drop": "shop"}])
def test_a_test_file_of_other_shops_gives_folds_of_other_shops(table, options):
    training = given(table, table["shop"].str.endswith(("1", "5")), **options)
    assert (training.splitter.split.kind, training.splitter.split.by) == ("given", ("shop",))
    assert met_in_folds(training, "shop") == 0


def test_a_later_test_file_gives_folds_in_time(table):
    training = given(table, table["day"] > "2024-06-01")
    assert training.splitter.ordered and training.splitter.split.by == ("day",)


def test_repeats_part_in_the_folds_only_if_the_test_file_has_them_too():
    table = pd.concat([mixed_table(200)] * 3, ignore_index=True)
    assert met_in_folds(given(table, np.arange(600) % 200 >= 150), "size") == 0
    assert met_in_folds(given(table, np.random.default_rng(0).random(600) < 0.3), "size") > 0.6


def test_near_copies_stay_together_if_the_test_file_has_none_of_them():
    random = np.random.default_rng(0)
    who = np.arange(150).repeat(4)
    values = random.normal(size=(150, 6))[who] + random.normal(0, 0.02, (600, 6))
    table = pd.DataFrame(values, columns=list("abcdef")).assign(y=who % 2)
    assert len(set(given(table, who >= 110).rows.units)) == 110
    assert len(set(given(table, np.arange(600) % 4 == 0).rows.units)) == 450

import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.steps.data.loading import load_dataset
from support import TITANIC, mixed_table

SIDES_0_1_0 = [[34, 38, 47, 48, 55, 62], [6, 10, 16, 18, 35, 36]]
OPTIONS = [
    {"drop": "Fare"},
    {"drop": ["Name", "Ticket", "Cabin"]},
    {"keep": "PassengerId"},
    {"derive": "family = SibSp + Parch"},
    {"metric": "roc_auc", "models": "knn", "seed": 4},
    {"weight": "Pclass", "fairness": "Sex"},
]


def titanic(**options):
    return load_dataset(Problem(data=TITANIC, target="Survived", **options))


@pytest.mark.parametrize("given", [{}, {"id": "PassengerId"}])
def test_no_option_moves_a_row(given):
    plain = titanic(**given)
    for options in OPTIONS:
        found = titanic(**given, **options)
        assert found.holdout.table.index.equals(plain.holdout.table.index), options
        assert found.holdout_fingerprint == plain.holdout_fingerprint


def test_the_sides_are_those_of_the_first_release():
    assert titanic().holdout.table.index[:6].tolist() == SIDES_0_1_0[0]
    assert titanic(id="PassengerId").holdout.table.index[:6].tolist() == SIDES_0_1_0[1]


def test_rows_that_become_repeats_leave_training_and_share_a_fold():
    found = titanic(drop=["Name", "Ticket", "Cabin"])
    features, rows = found.training.features, found.training.rows
    assert len(rows) < len(titanic().training.rows)
    assert "repeats_across_sides" in {finding.code for finding in found.findings}
    shared = rows.table[features].merge(found.holdout.table[features].drop_duplicates())
    # What is left are the large natural blocks of third-class men of unknown age.
    assert shared["Age"].isna().all()
    aged = rows.table[features].assign(unit=rows.units).dropna()
    assert aged.groupby(features)["unit"].nunique().max() == 1


def test_with_an_id_an_added_column_moves_no_row_even_among_repeats():
    table = pd.concat([mixed_table(300), mixed_table(300).iloc[:80]], ignore_index=True)
    table["key"] = [f"k{n}" for n in range(380)]
    wider = table.assign(extra=np.random.default_rng(0).normal(size=380))
    before, after = (load_dataset(Problem(data=t, target="y", id="key")) for t in (table, wider))
    assert set(before.holdout.table["key"]) == set(after.holdout.table["key"])
    assert not set(before.holdout.table["size"]) & set(before.training.rows.table["size"])


def test_without_a_hold_out_every_row_is_learned_from():
    found = load_dataset(Problem(data=mixed_table(10), target="y"), hold_out=False)
    assert (len(found.training.rows), len(found.holdout)) == (10, 0)
    assert sorted(np.concatenate([fold.score for fold in found.training.folds])) == list(range(10))

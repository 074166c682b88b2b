"""The rules of docs/process.md that make a score honest. Rule 3 is in test_splitting.py."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

from foldwise import Problem
from foldwise.families import own_family
from foldwise.families.choice import choose_candidates
from foldwise.runtime.storage import load_model, save_model
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.preprocessing.encoders import default_encoders
from foldwise.steps.selection.folds import run_fold
from support import mixed_table, modelled

MIXED = "logistic,knn,kernel,forest,lightgbm,network"


def test_1_nothing_is_chosen_on_the_hold_out():
    table, test = mixed_table(300), mixed_table(100, seed=1)
    spoiled = test.assign(y=test["y"].to_numpy()[::-1], size=test["size"] * 9, colour="mauve")
    options = {"models": "logistic,lightgbm,knn", "require": "recall>=0.8"}
    honest, other = (modelled(table, test=each, **options) for each in (test, spoiled))
    assert honest.evaluation.scores != other.evaluation.scores
    assert asdict(honest.model.decision) == asdict(other.model.decision)
    assert honest.model.suite == other.model.suite
    pd.testing.assert_frame_equal(honest.model.predict(test), other.model.predict(test))


@pytest.mark.parametrize("family", ["ridge", "spline", "gaussian", "kernel", "lightgbm"])
def test_2_a_fold_learns_nothing_from_the_rows_that_score_it(family):
    shops = [f"s{i % 40}" for i in range(400)]
    table = mixed_table(400, "regression").assign(shop=shops)
    training = load_dataset(Problem(data=table, target="y", models=family)).training
    (candidate,) = choose_candidates(training, default_encoders(training)).candidates
    scored = training.folds[1].score
    cells, y = training.rows.table.copy(), training.rows.y.copy()
    cells.iloc[scored[1:], :2] *= 50
    y[scored] += 100
    spoiled = replace(training, rows=replace(training.rows, table=cells, y=y))
    before, after = (run_fold(each, candidate, 1, [0, 1], None) for each in (training, spoiled))
    np.testing.assert_allclose(before.outputs[:, 0], after.outputs[:, 0], rtol=1e-6)
    assert not np.allclose(before.outputs[:, 1:], after.outputs[:, 1:])


def test_4_the_stored_model_gives_the_reported_score(tmp_path):
    table, test = mixed_table(300, "regression"), mixed_table(100, "regression", seed=1)
    run = modelled(table, test=test, models="ridge,forest,lightgbm")
    save_model(run.model, tmp_path)
    score = root_mean_squared_error(test["y"], load_model(tmp_path).predict(test)["prediction"])
    assert run.refitted is None
    assert score == pytest.approx(run.evaluation.scores["rmse"].value)


def test_4_under_time_the_refit_has_seen_the_newest_rows_and_the_evaluated_model_has_not():
    table = mixed_table(400, "regression").assign(week=np.arange(400) // 4)
    table.loc[320:, "y"] += 20
    run = modelled(table, time="week", models="lightgbm")
    newest = table.iloc[320:]
    errors = [
        root_mean_squared_error(newest["y"], model.predict(newest)["prediction"])
        for model in (run.model, run.refitted)
    ]
    assert errors[0] == pytest.approx(run.evaluation.scores["rmse"].value)
    assert errors[1] < errors[0] / 2


class Broken(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("no such luck")

    def predict(self, X):
        return X


def test_5_a_failed_candidate_is_listed_with_its_error():
    partly = own_family(Ridge(), {"alpha": [-1, 1]}, name="partly")
    run = modelled(mixed_table(200, "regression"), models=[Broken(), partly])
    entries = {entry.name: entry for entry in run.leaderboard.entries}
    assert (entries["Broken"].status, entries["Broken"].score) == ("failed", None)
    assert "no such luck" in entries["Broken"].note
    assert [trial.error is None for trial in entries["partly"].trials] == [False, True]
    assert run.leaderboard.winner.name == "partly"


def test_6_the_number_of_threads_does_not_change_the_model():
    table = mixed_table(250)
    one, four = (modelled(table, threads, models=MIXED, folds=3) for threads in (1, 4))
    scores = [[(e.name, e.score) for e in run.leaderboard.entries] for run in (one, four)]
    assert scores[0] == scores[1]
    assert one.model.predict(table).equals(four.model.predict(table))

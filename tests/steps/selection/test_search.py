import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from foldwise.families import own_family
from support import mixed_table, modelled


def curved(rows):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    return table.assign(y=np.sin(3 * table["a"]) + table["b"] + random.normal(0, 0.2, rows))


def test_trials_agree_with_grid_search_on_the_same_folds():
    alphas = [0.1, 30.0, 1000.0]
    run = modelled(curved(300), models=[own_family(Ridge(), {"alpha": alphas})])
    training = run.dataset.training
    reference = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()),
        {"ridge__alpha": alphas},
        cv=[(fold.fit, fold.score) for fold in training.folds],
        scoring="neg_root_mean_squared_error",
    ).fit(training.rows.table, training.rows.y)
    scores = [trial.score for trial in run.leaderboard.winner.trials]
    np.testing.assert_allclose(scores, -reference.cv_results_["mean_test_score"])
    expected = reference.predict(run.dataset.holdout.table)
    np.testing.assert_allclose(run.evaluation.predictions, expected)


def test_early_stopping_and_blending_do_not_flatter_the_cv_score():
    """On noise, picking the best-looking rung or weights would score below the target's spread."""
    honest, picked = [], []
    for seed in range(40):
        table = mixed_table(120, "regression", seed, signal=0)
        run = modelled(table, models="lightgbm,lightgbm_random,knn", folds=3)
        spread = run.dataset.training.rows.y.std()
        honest.append(run.leaderboard.winner.score / spread)
        entries = run.leaderboard.entries
        picked.append(min(t.score for entry in entries for t in entry.trials) / spread)
    # The mean of 40 has a standard error of 0.003.
    assert np.mean(honest) > 0.995 > np.mean(picked)


def test_the_default_search_drops_the_hopeless():
    board = modelled(curved(600), folds=2).leaderboard
    assert "dropped" in {entry.status for entry in board.entries}
    assert "failed" not in {entry.status for entry in board.entries}
    assert board.winner.score < 0.27


def test_families_that_err_differently_are_blended():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 8))).add_prefix("x")
    table["y"] = table.sum(axis=1) + 3 * table["x0"].abs()
    board = modelled(table, models="ridge,forest", folds=2).leaderboard
    assert board.winner.name == "blend"
    assert board.winner.score < 0.97 * board.best_single.score
    assert sum(board.weights.values()) == pytest.approx(1)


def test_a_network_ships_seeds_behind_one_encoder_or_if_costly_its_bag_too(monkeypatch):
    def members():
        return modelled(curved(100), models="network_ramps", folds=2).model.blend.members

    seeds = members()
    assert (len(seeds), len({id(member.encoder) for member in seeds})) == (6, 1)
    monkeypatch.setattr("foldwise.steps.training.fitting.SECONDS_FOR_SEEDS", 0)
    assert [member.weight for member in members()] == [0.25, 0.25, 0.5]


def test_simple_ships_the_simplest_model_that_is_good_enough():
    models = "ridge,spline,forest,lightgbm"
    straight = modelled(mixed_table(500, "regression"), models=models, simple=True)
    assert straight.leaderboard.weights == {"ridge": 1.0}
    assert "ridge" not in modelled(curved(500), models=models, simple=True).leaderboard.weights


def test_a_budget_searches_further_and_ends_with_a_model():
    run = modelled(mixed_table(80, "regression"), budget=300, folds=2)
    assert any(entry.name[-1].isdigit() for entry in run.leaderboard.entries)
    assert "failed" not in {entry.status for entry in run.leaderboard.entries}
    assert run.evaluation.scores["r2"].value > 0.5

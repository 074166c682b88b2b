import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from support import mixed_table, modelled


def test_pure_noise_rarely_gets_a_go():
    goes = 0
    for seed in range(40):
        task = ("binary", "regression")[seed % 2]
        models = f"{('logistic', 'ridge')[seed % 2]},knn,lightgbm_shallow"
        run = modelled(mixed_table(200, task, seed, signal=0), models=models, folds=3)
        goes += run.evaluation.verdict == "go"
    assert goes <= 4


@pytest.mark.parametrize("metric", ["recall", "f1", "mae"])
def test_a_metric_that_a_constant_can_game_gives_no_go_on_noise(metric):
    table = mixed_table(1500, "regression" if metric == "mae" else "binary", signal=0)
    if metric == "mae":
        table["y"] = np.exp(1.5 * table["y"])
    assert modelled(table, metric=metric, models="lightgbm").evaluation.verdict == "no-go"


def test_near_copies_with_a_label_for_each_group_pass_only_on_a_random_split():
    random = np.random.default_rng(0)
    shop = np.repeat(np.arange(80), 8)
    table = pd.DataFrame(random.normal(size=(80, 4))[shop] + random.normal(0, 0.01, (640, 4)))
    table = table.add_prefix("x").assign(y=random.integers(2, size=80)[shop])
    assert modelled(table, models="knn", split="random").evaluation.verdict == "go"
    inferred = modelled(table, models="knn").evaluation
    assert inferred.verdict == "no-go" and "near-copies" in inferred.reasons[-1]


def test_a_rule_that_no_model_beats_is_recommended():
    table = mixed_table(800)
    flipped = np.random.default_rng(1).random(800) < 0.15
    table["y"] = ((table["colour"] == "red") ^ flipped).astype(int)
    run = modelled(table, rule="colour == red", models="logistic")
    assert run.evaluation.verdict == "no-go"
    assert "use the rule" in run.evaluation.reasons[0]
    trained, held = run.dataset.training.rows, run.dataset.holdout
    shares = pd.Series(trained.y).groupby((trained.table["colour"] == "red").to_numpy()).mean()
    expected = log_loss(held.y, (held.table["colour"] == "red").map(shares))
    assert run.evaluation.rule.scores["log_loss"].value == pytest.approx(expected)


def test_a_go_beats_the_rule_meets_the_requirement_and_names_what_it_leans_on():
    run = modelled(mixed_table(600, "regression"), rule="size", require="r2>=0.5", models="ridge")
    assert run.evaluation.verdict == "go"
    assert len(run.evaluation.reasons) == 4
    assert "leans most on size, age" in run.evaluation.reasons[-1]


def test_a_missed_requirement_or_a_blocker_means_no_go():
    table = mixed_table(400, "regression")
    missed = modelled(table, require="rmse<=0.1", models="ridge").evaluation
    assert (missed.verdict, bool(missed.advice)) == ("no-go", True)
    assert "rmse<=0.1" in missed.reasons[0]
    leaky = modelled(table.assign(twin=table["y"] * 2), models="ridge").evaluation
    assert leaky.verdict == "no-go"
    assert "twin" in leaky.reasons[0]


def test_a_tiny_hold_out_is_too_few_rows_to_tell():
    table = mixed_table(65, "regression")
    run = modelled(table.iloc[:60], test=table.iloc[60:], models="ridge")
    assert run.evaluation.reasons[0].startswith("Too few rows to tell")


def test_underfitting_and_overfitting_are_named():
    noise = mixed_table(500, "regression", signal=0)
    assert "underfitting" in {f.code for f in modelled(noise, models="ridge").findings}
    assert "overfitting" in {f.code for f in modelled(noise, models="knn").findings}


def test_a_short_series_can_get_a_go():
    table = mixed_table(220, "regression").assign(week=np.arange(220) // 4)
    assert modelled(table, time="week", models="ridge").evaluation.verdict == "go"

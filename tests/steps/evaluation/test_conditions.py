"""Requirements, costs, rivals and the words of the verdict."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import accuracy_score, log_loss, mean_absolute_error

from foldwise.core.metrics import METRICS, Answers
from foldwise.steps.evaluation.comparison import Scorer
from foldwise.steps.evaluation.intervals import Resampler
from support import mixed_table, modelled


def judged(table, **options):
    model = "ridge" if table.y.dtype.kind == "f" else "logistic"
    return modelled(table, models=model, **options)


def coin(rows, seed, strength, offset=0.0):
    """At strength 1.3 the best accuracy is 0.72."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(y=(random.random(rows) < expit(strength * table.a + offset)).astype(int))


def test_a_lucky_hold_out_does_not_meet_a_requirement():
    table, fresh = coin(150, 0, 1.3), coin(400, 1, 1.3)
    lucky = fresh[fresh.y == (fresh.a > 0)].head(40)
    evaluation = judged(table, test=lucky, require="accuracy>=0.8").evaluation
    assert evaluation.scores["accuracy"].value > 0.8
    assert evaluation.verdict == "no-go"
    assert evaluation.reasons[0].startswith("It misses accuracy>=0.8")


@pytest.mark.parametrize(("wrong", "verdict"), [(22, "go"), (33, "no-go")])
def test_a_hold_out_denies_a_requirement_only_where_it_is_clearly_below(wrong, verdict):
    fresh = coin(2000, 1, 4).query("abs(a) > 0.1")
    is_right = fresh.y == (fresh.a > 0)
    test = pd.concat([fresh[is_right].head(100 - wrong), fresh[~is_right].head(wrong)])
    evaluation = judged(coin(1000, 0, 4), test=test, require="accuracy>=0.8").evaluation
    (check,) = evaluation.requirements
    assert check.holdout.value < 0.8 < check.assured < check.cv
    assert check.met == (verdict == "go")


@pytest.mark.parametrize(
    ("task", "name", "sign"),
    [("regression", "rmse", "<="), ("binary", "roc_auc", ">="), ("multiclass", "accuracy", ">=")],
)
def test_a_score_that_only_just_reaches_its_bound_is_not_assured(task, name, sign):
    table = mixed_table(400, task)
    loose = {"<=": 99, ">=": 0.1}[sign]
    (check,) = judged(table, require=f"{name}{sign}{loose}").evaluation.requirements
    assert check.met
    near = (check.cv + check.assured) / 2
    assert judged(table, require=f"{name}{sign}{near}").evaluation.verdict == "no-go"


def test_a_threshold_that_costs_more_than_flagging_everyone_is_a_no_go():
    table = coin(1500, 0, 1.5, offset=-1)
    run = judged(table, cost_fp=1, cost_fn=50, require="precision>=0.6")
    costs, y, flagged = run.evaluation.costs, run.dataset.holdout.y, run.evaluation.decided
    assert costs.model.value == pytest.approx(np.mean(np.where(y, 50 * (1 - flagged), flagged)))
    assert costs.alternatives["flagging every row"].value == pytest.approx(np.mean(y == 0))
    assert run.evaluation.verdict == "no-go"
    assert "not clearly cheaper than flagging every row" in run.evaluation.reasons[0]


def test_a_model_must_be_cheaper_than_the_rule_too():
    table = coin(1500, 0, 2, offset=-1)
    assert judged(table, cost_fp=1, cost_fn=3, rule="b > 0").evaluation.verdict == "go"
    assert judged(table, cost_fp=1, cost_fn=3, rule="a > 0").evaluation.costs.unbeaten == [
        "the rule"
    ]


def test_a_model_that_flags_no_row_says_so():
    table = coin(6000, 0, 0.7, offset=-3)
    evaluation = judged(table).evaluation
    assert evaluation.verdict == "go"
    assert any("flags no row" in line and "--cost-fp" in line for line in evaluation.reasons)
    assert re.search(r"ranks highest holds [23]\d% of the '1' cases", evaluation.summary)
    assert judged(table, metric="precision").evaluation.verdict == "no-go"


def test_the_summary_counts_in_plain_units():
    run = judged(mixed_table(600), rule="age > 50")
    y, evaluation = run.dataset.holdout.y, run.evaluation
    ours, guess = (round(100 * accuracy_score(y, named)) for named in (evaluation.decided, 0 * y))
    by_rule = round(100 * accuracy_score(y, run.dataset.holdout.table["age"] > 50))
    assert evaluation.summary == (
        f"On new rows, it is right for {ours} of 100; your rule gets {by_rule}, guessing {guess}."
    )
    run = judged(mixed_table(600, "regression"))
    error = mean_absolute_error(run.dataset.holdout.y, run.evaluation.predictions)
    assert f"misses 'y' by {error:#.3g} on average; the mean misses by" in run.evaluation.summary


def test_scores_follow_the_weights():
    table = mixed_table(600).assign(w=np.random.default_rng(0).exponential(size=600))
    run = judged(table, weight="w")
    held = run.dataset.holdout
    expected = log_loss(held.y, run.evaluation.predictions, sample_weight=held.table["w"])
    assert run.evaluation.scores["log_loss"].value == pytest.approx(expected)


def test_the_strongest_rival_is_the_baseline_and_the_previous_step_is_named():
    random = np.random.default_rng(0)
    walk = random.normal(size=400).cumsum() + 100 * (np.arange(400) > 200)
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=400), "y": walk})
    run = judged(table.assign(x=random.normal(size=400)), time="day")
    scores = run.evaluation.rival_scores("rmse")
    assert run.evaluation.baseline.scores["rmse"].value == min(scores.values()) < scores["mean"]
    assert run.evaluation.verdict == "no-go"
    assert any("--horizon" in f.message for f in run.findings if f.code == "previous_step_wins")


def test_costs_that_are_mostly_zero_are_never_negative_and_add_up():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(6000, 2)), columns=["a", "b"])
    table["y"] = 100.0 * random.poisson(np.exp(1.2 * table.a - 2.5)) * random.gamma(4, size=6000)
    run = judged(table)
    evaluation, y = run.evaluation, run.dataset.holdout.y
    assert run.model.predict(table - 5)[["prediction", "prediction_low"]].min().min() == 0
    assert run.model.predict(table).prediction.sum() == pytest.approx(table.y.sum(), rel=0.08)
    assert sum(total.actual.value for total in evaluation.totals) == pytest.approx(y.sum())
    assert np.all(np.diff([total.predicted for total in evaluation.totals]) >= 0)
    assert evaluation.total.actual.low < evaluation.total.predicted < evaluation.total.actual.high


def test_a_wide_lead_over_a_rival_that_strays_ever_further_is_clear():
    y = np.linspace(0, 8, 120) ** 2
    ours, last = Answers(y, y + np.random.default_rng(0).normal(size=120)), Answers(y, 0 * y)
    resampler = Resampler(np.arange(120) // 10, seed=0, ordered=True)
    assert resampler.gain(METRICS["rmse"], ours, last).is_clear_gain
    assert not resampler.gain(METRICS["rmse"], Answers(y, 0 * y + 40), last).is_clear_gain


def test_a_model_that_is_nearly_the_constant_seldom_beats_it_by_luck():
    metric, resampler, wins = METRICS["rmse"], Resampler(np.arange(60), seed=0), np.zeros(2)
    for y, noise in np.random.default_rng(0).normal(size=(200, 2, 60)):
        rival = Scorer(Answers(y, 0.005 * noise), resampler, metric, {}).rival(Answers(y, 0 * y))
        wins += rival.gain.is_clear_gain, rival.proper_gain.is_clear_gain
    assert wins[0] > 1 and wins[1] == 0


def test_a_hold_out_without_the_rare_huge_costs_does_not_make_the_total_look_wrong():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.normal(size=900), "y": random.gamma(2, 10, 900)})
    table.loc[:2, "y"] = 5000
    total = modelled(table[:600], test=table[600:], models="ridge").evaluation.total
    assert 2 * total.actual.value < total.predicted < total.actual.high

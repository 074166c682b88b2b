import json

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from scipy.stats import binomtest
from sklearn.metrics import mean_absolute_error

from foldwise import Problem
from foldwise.process import run_process
from foldwise.steps.evaluation.fairness import widest_gap
from foldwise.steps.evaluation.means import Mean
from support import SHARED, mixed_table, modelled, needs_shared


def with_groups(rows=3000, task="binary"):
    """The colour bears on the target, and the side does not."""
    random = np.random.default_rng(2)
    table = mixed_table(rows, task, signal=0.5).assign(side=random.choice(["a", "b", None], rows))
    return table.assign(w=random.integers(1, 5, rows))


def run_on(table, **options):
    model = "ridge" if table.y.dtype.kind == "f" else "logistic"
    return modelled(table, models=model, split="random", drop="side", **options)


@pytest.mark.parametrize("weight", [None, "w"])
def test_rates_agree_with_fairlearn(weight):
    run = run_on(with_groups(), fairness="colour", weight=weight, positive="yes")
    held, evaluation = run.dataset.holdout, run.evaluation
    rates = {
        "flagged": fairlearn.selection_rate,
        "recall": fairlearn.true_positive_rate,
        "false_positive_rate": fairlearn.false_positive_rate,
    }
    expected = fairlearn.MetricFrame(
        metrics=rates,
        y_true=held.y,
        y_pred=evaluation.decided,
        sensitive_features=held.table["colour"].tolist(),
        sample_params={name: {"sample_weight": held.weight} for name in rates},
    ).by_group
    found = json.loads(json.dumps(evaluation.fairness_dict(), allow_nan=False))["colour"]
    assert {name: group["rows"] for name, group in found.items()} == dict(
        held.table["colour"].value_counts()
    )
    for name, group in found.items():
        assert {rate: group[rate]["value"] for rate in rates} == pytest.approx(
            dict(expected.loc[name])
        )
        assert group["calibration"]["low"] < group["calibration"]["value"] < 0.1


def test_only_a_real_gap_is_named_and_only_it_fails_a_bound():
    require = "flagged_gap<=0.1"
    run = run_on(with_groups(6000), fairness=["colour", "side"], require=require)
    assert [f.columns for f in run.findings if f.code == "fairness_gap"] == [["colour"]]
    assert list(run.evaluation.fairness["side"]) == ["a", "b", "(blank)"]
    assert [check.met for check in run.evaluation.requirements] == [False, True]
    assert run.evaluation.verdict == "no-go"
    assert "flagged_gap(colour)<=0.1" in run.evaluation.reasons[0]


def test_a_column_of_noise_is_named_at_most_one_time_in_twenty():
    sides = np.random.default_rng(0).choice([*"abc"], (1500, 100), p=[0.7, 0.2, 0.1])
    names = [f"side{n}" for n in range(100)]
    table = mixed_table(1500, signal=0.5).join(pd.DataFrame(sides, columns=names))
    run = modelled(table, models="logistic", split="random", drop=names, fairness=names)
    assert sum(finding.code == "fairness_gap" for finding in run.findings) <= 7


def test_numbers_are_banded_and_values_get_their_error_and_bias():
    run = run_on(with_groups(1000, "regression"), fairness="age")
    held, groups = run.dataset.holdout, run.evaluation.fairness["age"]
    assert (len(groups), sum(group.rows for group in groups.values())) == (5, len(held))
    name, youngest = next(iter(groups.items()))
    inside = held.table["age"] <= float(name.removeprefix("up to "))
    y, predicted = held.y[inside], run.evaluation.predictions[inside]
    assert youngest.rates["error"].value == pytest.approx(mean_absolute_error(y, predicted))
    assert youngest.rates["bias"].value == pytest.approx(np.mean(predicted - y))


@pytest.mark.parametrize("hits", [0, 7, 40])
@pytest.mark.parametrize("copies", [1, 5])
def test_a_share_has_wilsons_interval_on_its_independent_rows(hits, copies):
    values, blocks = np.repeat([np.arange(40) < hits, np.arange(40)], copies, axis=1)
    found = Mean.of(values, np.ones(len(values)), blocks, None).bounds(0.95)
    assert found == pytest.approx(binomtest(hits, 40).proportion_ci(method="wilson"), abs=1e-9)


@pytest.mark.parametrize("is_share", [True, False])
def test_groups_that_are_treated_alike_rarely_show_a_gap(is_share):
    def mean(random, rows):
        values = random.random(rows) < 0.2 if is_share else random.exponential(size=rows)
        return Mean.of(1.0 * values, np.ones(rows), np.arange(rows), None if is_share else 1.0)

    randoms = map(np.random.default_rng, range(200))
    tables = ({str(rows): mean(r, rows) for rows in (12, 30, 60, 400)} for r in randoms)
    assert np.mean([widest_gap(means).low > 0 for means in tables]) <= 0.07


@needs_shared
def test_seniors_are_wrongly_flagged_more_often_in_telco_churn():
    data = SHARED / "tables" / "telco_churn.csv"
    run = run_process(
        Problem(data=data, target="Churn", models="logistic", fairness="seniorcitizen")
    )
    (finding,) = (finding for finding in run.findings if finding.code == "fairness_gap")
    assert "false-positive rate" in finding.message

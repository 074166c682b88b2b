import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from foldwise.report.analysis.coefficients import coefficients
from foldwise.report.analysis.curves import Ranking, binned_shares, gains
from foldwise.report.analysis.effects import column_effects
from foldwise.report.analysis.learning import learning_curve
from foldwise.report.analysis.segments import worst_segments
from foldwise.runtime.cells import ColumnSpec
from support import mixed_table, modelled


def test_the_roc_curve_is_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    score = random.random(500).round(1)
    truth = random.random(500) < score
    ranking = Ranking.of(truth, score).thinned()
    alarms, recall, _ = roc_curve(truth, score, drop_intermediate=False)
    np.testing.assert_allclose([ranking.false_alarms, ranking.recall], [alarms[1:], recall[1:]])


def test_gains_count_the_top_rows_and_give_ties_no_credit():
    truth = np.arange(200) < 40
    top = {gain.share: gain for gain in gains(Ranking.of(truth, -np.arange(200.0)))}[0.1]
    assert (top.rows, top.caught, top.lift) == (20, 0.5, 5)
    assert [gain.lift for gain in gains(Ranking.of(truth, np.zeros(200)))] == pytest.approx([1] * 5)


def test_binned_shares_have_wilsons_interval():
    shares = binned_shares(np.arange(50.0), np.arange(50) % 25 < 5)
    expected = binomtest(5, 25).proportion_ci(method="wilson")
    assert (shares.low[0], shares.high[0]) == pytest.approx(expected, abs=1e-4)


def test_a_bad_segment_is_found_and_chance_is_called_chance():
    table = mixed_table(1000).drop(columns="y")
    specs = [
        ColumnSpec("size", "number"),
        ColumnSpec("age", "number"),
        ColumnSpec("colour", "category"),
    ]
    units, alarms = np.arange(1000), 0
    for seed in range(40):
        losses = np.random.default_rng(seed).exponential(size=1000)
        alarms += any(s.beyond_chance for s in worst_segments(table, specs, losses, units))
    assert alarms <= 4
    worst = worst_segments(table, specs, losses + 3 * table.age.isna().to_numpy(), units)[0]
    assert (worst.column, worst.condition, worst.beyond_chance) == ("age", "is blank", True)
    assert list(worst.rows) == list(np.flatnonzero(table.age.isna()))


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("regression", {"models": "ridge"}),
        ("binary", {"models": "logistic", "positive": "yes"}),
        ("binary", {"models": "logistic_l1", "positive": "no"}),
        ("binary", {"models": "linear_svm", "positive": "yes"}),
        ("multiclass", {"models": "logistic"}),
    ],
)
def test_the_coefficients_give_the_models_predictions_by_hand(task, options):
    table = mixed_table(300, task)
    model = modelled(table, **options).model
    linear, rows = coefficients(model), table.dropna()
    terms = rows[["size", "age"]].join(pd.get_dummies(rows.colour, "colour", " = ", dtype=float))
    terms["age is blank"] = 0.0
    by_hand = terms[linear.terms].to_numpy() @ linear.values + linear.intercept
    estimates = model.estimates(rows)
    if task == "binary":
        by_hand, estimates = expit(by_hand), estimates[:, model.positive]
    elif task == "multiclass":
        by_hand = softmax(by_hand, axis=1)
    np.testing.assert_allclose(by_hand.squeeze(), estimates, atol=1e-5)


def test_the_coefficients_of_a_count_give_its_rate_by_hand():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=300), "years": random.uniform(1, 4, 300)})
    table["y"] = random.poisson(table.years * np.exp(1 + table.x / 2))
    model = modelled(table, models="poisson", exposure="years").model
    linear = coefficients(model)
    by_hand = table.years * np.exp(linear.intercept + linear.values[0] * table.x)
    np.testing.assert_allclose(by_hand, model.estimates(table), rtol=1e-4)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_term_of_a_categorys_target_mean_names_the_positive_class_and_raises_it(positive):
    random = np.random.default_rng(0)
    shop = random.integers(60, size=1500)
    y = np.where(random.random(1500) < 0.1 + 0.6 * (shop % 2), "yes", "no")
    table = pd.DataFrame({"shop": [f"s{n}" for n in shop], "x": random.normal(size=1500), "y": y})
    linear = coefficients(
        modelled(table, models="logistic", positive=positive, split="random").model
    )
    assert linear.values[linear.terms.index(f"shop (share of y = {positive})")] > 0


def test_a_model_that_bends_has_no_coefficients():
    assert coefficients(modelled(mixed_table(150, "regression"), models="spline").model) is None


def test_effects_show_the_true_slope_and_level():
    run = modelled(mixed_table(3000, "regression"), models="ridge")
    size, _, colour = column_effects(run.model, run.dataset.holdout.table, run.model.columns)
    assert np.diff(size.means[:, 0]) / np.diff(size.values) == pytest.approx(2, abs=0.1)
    means = dict(zip(colour.values, colour.means[:, 0], strict=True))
    assert means["red"] - means["blue"] == pytest.approx(1, abs=0.15)


def test_the_learning_curve_tells_a_hungry_model_from_a_sated_one():
    sated = modelled(mixed_table(3000, "regression"), models="ridge").dataset.training
    assert abs(learning_curve(sated, sated.features, linear=True).gain) < 0.01
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 3)), columns=list("abc"))
    hungry = modelled(table.assign(y=table.a * table.b + np.sin(3 * table.c)), models="ridge")
    curve = learning_curve(hungry.dataset.training, list("abc"), linear=False)
    assert curve.clear
    assert curve.gain > 0.03

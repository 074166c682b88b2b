"""Row weights, log links, exposures and directions, from the learners to the shipped model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor

from foldwise import InputError, Problem
from foldwise.core.metrics.objectives import SquaredError
from foldwise.families.choice import choose_candidates, fitting_families
from foldwise.families.glm import PENALTIES, GeneralisedLinear
from foldwise.families.learner import FitInputs, Shape
from foldwise.runtime.storage import load_model, save_model
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.preprocessing.encoders import default_encoders
from foldwise.steps.selection.folds import fit_rows
from support import mixed_table, modelled


def claims(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"age": random.normal(size=rows), "power": random.normal(size=rows)})
    table["years"] = random.uniform(0.1, 3, rows)
    rate = np.exp(-0.5 - 0.6 * table["age"] + 0.4 * table["power"])
    return table.assign(y=random.poisson(rate * table["years"]))


@pytest.mark.parametrize("kind", ["squares", "logistic", 1.0, 1.5, 2.0])
def test_the_generalised_linear_model_agrees_with_scikit_learn(kind):
    random = np.random.default_rng(0)
    X, weight = random.normal(size=(300, 4)), random.uniform(0.2, 3, 300)
    y, classes, at = random.gamma(2, np.exp(X[:, 0] / 2) / 2), 0, 7
    if kind == "squares":
        reference = Ridge(alpha=PENALTIES[at])
    elif kind == "logistic":
        y, classes, reference = (y > 1) * 1, 2, LogisticRegression(alpha=PENALTIES[at], tol=1e-9)
    else:
        reference = TweedieRegressor(power=kind, alpha=PENALTIES[at] / weight.sum(), tol=1e-9)
    shape = Shape(300, 4, classes, 1, 0, SquaredError())
    learner = GeneralisedLinear(shape, kind if isinstance(kind, float) else None)
    (model,) = learner.fit_path(FitInputs(X, y, classes, [], weight=weight), [at]).fitted
    reference.fit(X, y, sample_weight=weight)
    np.testing.assert_allclose(model.coefficients[0], reference.coef_.ravel(), atol=1e-5)
    np.testing.assert_allclose(model.intercepts, reference.intercept_, atol=1e-5)


def test_signs_give_the_non_negative_ridge_solution():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 4)) + random.normal(size=(200, 1))
    y = X @ [1, -1, 0.5, -0.1] + random.normal(size=200)
    learner = GeneralisedLinear(Shape(200, 4, 0, 1, 0, SquaredError()))
    (model,) = learner.fit_path(FitInputs(X, y, 0, [], directions=np.ones(4)), [7]).fitted
    reference = Ridge(alpha=PENALTIES[7], positive=True, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(model.coefficients[0], reference.coef_, atol=1e-4)


@pytest.mark.parametrize(
    ("family", "task"),
    [
        *((name, "regression") for name in ("linear", "ridge", "lasso", "poisson")),
        ("logistic", "binary"),
        ("logistic", "multiclass"),
    ],
)
def test_a_weight_of_two_equals_the_row_written_twice(family, task):
    table = mixed_table(200, task)
    table = table.assign(y=table["y"].abs().round()) if family == "poisson" else table
    options = {"models": family, "task": "regression" if task == "regression" else None}
    problem = Problem(
        data=table.assign(w=1 + (table["size"] > 0)), target="y", weight="w", **options
    )
    weighted = load_dataset(problem).training
    rows = weighted.rows.take(
        np.repeat(np.arange(len(weighted.rows)), weighted.rows.weight.astype(int))
    )
    repeated = replace(weighted, rows=replace(rows, weight=np.ones(len(rows))))
    (candidate,) = choose_candidates(weighted, default_encoders(weighted)).candidates
    everything, outputs = list(range(len(candidate.learner.settings))), []
    for training in (weighted, repeated):
        at = np.arange(len(training.rows))
        fit = fit_rows(training, candidate, at, everything, scored=at[[0, -1]], replicate=1)
        outputs.append(fit.coding.scores(fit.path.outputs[0]))
    np.testing.assert_allclose(*outputs, atol=1e-6)


@pytest.mark.parametrize(
    "family", ["ridge", "spline", "svm", "kernel", "process", "forest", "lightgbm", "network"]
)
def test_the_heavy_rows_decide_what_is_learned(family):
    random = np.random.default_rng(0)
    x, is_heavy = random.normal(size=500), random.random(500) < 0.5
    table = pd.DataFrame(
        {"x": x, "w": np.where(is_heavy, 9.5, 0.1), "y": np.where(is_heavy, x, -x)}
    )
    model = modelled(table, weight="w", models=family, folds=2).model
    low, high = model.predict(pd.DataFrame({"x": [-1.0, 1.0]}))["prediction"]
    assert high - low > 1.2


def test_a_family_that_cannot_take_weights_is_left_out_with_the_reason():
    run = modelled(
        mixed_table(120).assign(w=1.5 + np.arange(120) % 2), weight="w", models="knn,logistic"
    )
    assert run.leaderboard.left_out == {"knn": "it cannot take row weights"}


def test_an_exposure_scales_the_prediction_and_the_totals_match(tmp_path):
    run = modelled(claims(1500), exposure="years", folds=3)
    assert all(
        "poisson" in entry.name or entry.name == "blend" for entry in run.leaderboard.entries
    )
    save_model(run.model, tmp_path)
    model, new = load_model(tmp_path), claims(4000, seed=1)
    predicted = model.predict(new)["prediction"]
    doubled = model.predict(new.assign(years=2 * new["years"]))["prediction"]
    np.testing.assert_allclose(doubled, 2 * predicted)
    assert predicted.sum() == pytest.approx(new["y"].sum(), rel=0.08)
    assert model.predict(new.head(1).assign(years=np.nan))["prediction"].isna().all()


@pytest.mark.parametrize(("link", "seed"), [("poisson", 0), ("tweedie", 1), ("gamma", 2)])
def test_counts_and_costs_get_their_families_by_default(link, seed):
    table = claims(400)
    amounts = np.random.default_rng(seed).gamma(2, 500, 400)
    table["y"] = {"poisson": table["y"], "tweedie": table["y"] * amounts}.get(
        link, (table["y"] + 1) * amounts
    )
    families, _ = fitting_families(load_dataset(Problem(data=table, target="y")).training)
    assert {f.name for f in families if f.power} == {
        link,
        f"lightgbm_{link}",
        f"lightgbm_shallow_{link}",
    }


@pytest.mark.parametrize(
    ("task", "options"),
    [("regression", {}), ("binary", {"positive": "yes"}), ("binary", {"positive": "no"})],
)
def test_directions_hold_for_the_shipped_model_against_the_data(task, options):
    table = mixed_table(500, task)
    table["size"] = np.sin(2 * table["size"]) + table["size"] / 2
    table["age"] = table["age"].round(-1)
    run = modelled(table, increasing="size", decreasing="age", folds=2, **options)
    assert "--increasing" in run.leaderboard.left_out["forest"]
    answer = f"probability_{options['positive']}" if options else "prediction"
    moved = 0
    for column, sign, values in (
        ("size", 1, np.linspace(-4, 4, 60)),
        ("age", -1, np.arange(0, 120, 2)),
    ):
        swept = table.loc[np.repeat(np.arange(40), 60)].assign(**{column: np.tile(values, 40)})
        steps = np.diff(run.model.predict(swept)[answer].to_numpy().reshape(40, 60))
        assert (sign * steps).min() >= -1e-12
        moved += np.abs(steps).sum()
    assert moved > 1


def test_directions_are_refused_for_many_classes():
    with pytest.raises(InputError, match="3 classes"):
        modelled(mixed_table(100, "multiclass"), increasing="size")

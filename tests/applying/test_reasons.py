from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest

from foldwise.applying import reasons
from foldwise.applying.reasons import Explainer
from foldwise.runtime.cells import typed_rows
from foldwise.steps.preprocessing.reference import sample_rows
from support import mixed_table, modelled


def exact_shapley(model, rows, output=None):
    """By the definition: every subset of the columns, against every row of the sample."""
    sample, names = sample_rows(model.reference, model.columns), list(rows)
    values = {}
    for subset in (s for size in range(len(names) + 1) for s in combinations(names, size)):
        mixed = rows[list(subset)].merge(sample.drop(columns=list(subset)), how="cross")
        estimates = model.estimates(mixed).reshape(len(rows), len(sample), -1).mean(axis=1)
        values[frozenset(subset)] = estimates[np.arange(len(rows)), 0 if output is None else output]
    return np.column_stack(
        [
            sum(
                (values[subset | {name}] - value) / (len(names) * comb(len(names) - 1, len(subset)))
                for subset, value in values.items()
                if name not in subset
            )
            for name in names
        ]
    )


def relative_error(found, exact):
    return np.linalg.norm(found - exact) / np.linalg.norm(exact)


def new_rows(model, rows=25):
    return typed_rows(mixed_table(rows, seed=5), model.columns)


def with_interaction(table):
    return table.assign(y=table["y"] + 2 * table["size"] * (table["colour"] == "red"))


def as_cost(table):
    return table.assign(y=np.exp(table["y"] / 3 + 5))


@pytest.mark.parametrize(
    ("task", "change", "family", "tolerance"),
    [
        ("regression", None, "ridge", 0.02),
        ("regression", with_interaction, "lightgbm", 0.08),
        ("regression", as_cost, "lightgbm", 0.08),
        ("binary", None, "logistic", 0.03),
        ("binary", None, "knn,lightgbm", 0.08),
        ("multiclass", None, "logistic", 0.1),
    ],
)
def test_effects_are_shapley_values_and_sum_to_the_prediction(task, change, family, tolerance):
    table = mixed_table(400, task)
    model = modelled(change(table) if change else table, models=family, folds=2).model
    rows = new_rows(model)
    estimates = model.estimates(rows).reshape(len(rows), -1)
    output = estimates.argmax(axis=1) if model.positive is None else model.positive
    effects, base = Explainer(model).effects(rows)
    assert relative_error(effects, exact_shapley(model, rows, output)) < tolerance
    assert effects.sum(axis=1) + base == pytest.approx(estimates[np.arange(len(rows)), output])


@pytest.fixture(scope="module")
def wide():
    """Twelve numbers of falling weight, a category, a date, and a text whose word matters."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 12))).add_prefix("x")
    words = random.choice(["late", "fine"], 600)
    y = table @ (3 * 0.7 ** np.arange(12)) + 4 * (words == "late")
    table["note"] = [f"the parcel {i} was {w} on that day, I think" for i, w in enumerate(words)]
    table["kind"] = random.choice(["a", "b", None], 600)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=600), "D")
    y += 0.5 * (table["kind"] == "a") + random.normal(0, 0.1, 600)
    model = modelled(table.assign(y=y), models="ridge", folds=2, split="random").model
    return model, typed_rows(table[:40], model.columns)


def test_slight_columns_that_share_a_step_keep_their_own_effects(wide, monkeypatch):
    model, rows = wide
    full, base = Explainer(model).effects(rows)
    monkeypatch.setattr(reasons, "MICROSECONDS_PER_ROW", 1)
    shared, _ = Explainer(model).effects(rows)
    assert 0 < relative_error(shared, full) < 0.08
    assert shared.sum(axis=1) + base == pytest.approx(model.estimates(rows))


def test_reasons_name_the_users_columns_by_weight_alone_as_in_a_batch(wide):
    model, rows = wide
    explainer = Explainer(model)
    found = explainer.reasons(rows, 99)
    names, effects = (found.filter(regex=pattern) for pattern in (r"reason_\d+$", "_effect$"))
    assert set(names.iloc[0]) == set(rows)
    assert (np.diff(effects.abs(), axis=1) <= 0).all()
    of_note = effects.to_numpy()[names.to_numpy() == "note"]
    assert list(of_note > 1) == list(rows["note"].str.contains("late"))
    pd.testing.assert_frame_equal(explainer.reasons(rows[7:8], 99), found[7:8])
    assert list(explainer.reasons(rows[:0], 1)) == ["base_value", "reason_1", "reason_1_effect"]


def test_an_exposure_scales_the_reasons_and_is_none_of_them():
    random, table = np.random.default_rng(0), mixed_table(400, "regression")
    years = random.uniform(0.2, 3, 400)
    table = table.assign(years=years, y=random.poisson(years * np.exp(table["y"] / 4)))
    model = modelled(table, models="poisson", exposure="years", folds=2).model
    rows = typed_rows(table.iloc[[0, 0, 0]].assign(years=[1, 2.5, None]), model.columns)
    found = Explainer(model).reasons(rows, 9)
    numbers = found.select_dtypes(float).to_numpy()
    assert set(found.filter(regex=r"reason_\d$").iloc[0]) == {"size", "age", "colour"}
    assert numbers[1] == pytest.approx(2.5 * numbers[0])
    assert numbers[:2].sum(axis=1) == pytest.approx(model.estimates(rows)[:2])
    assert found.iloc[2].isna().all()


def test_a_model_without_a_stored_sample_is_explained_against_its_bins():
    model = modelled(mixed_table(400), models="logistic", folds=2).model
    reference = {
        n: {k: v for k, v in b.items() if k != "sample"} for n, b in model.reference.items()
    }
    rows = new_rows(model)
    effects, _ = Explainer(replace(model, reference=reference)).effects(rows)
    assert relative_error(effects, Explainer(model).effects(rows)[0]) < 0.15

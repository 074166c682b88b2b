import numpy as np
import pandas as pd
import pytest

from foldwise import InputError, Problem
from foldwise.runtime.storage import load_model, save_model
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.preprocessing.encoders import default_encoders
from support import modelled

random = np.random.default_rng(0)
ROWS = 300
OPENED = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=ROWS), "D")
LOANS = pd.DataFrame(
    {
        "debt": random.uniform(0, 50, ROWS).round(1).clip(1) - 1,
        "net income": random.uniform(2, 20, ROWS).round(1),
        "opened": OPENED,
        "reviewed": OPENED + pd.to_timedelta(random.integers(60, size=ROWS), "D"),
        "plan": random.choice(["basic", "plus", "None", None], size=ROWS),
    }
)
RATIO = LOANS["debt"] / LOANS["net income"]
LOANS["y"] = RATIO + random.normal(size=ROWS)
DERIVE = "ratio = debt / `net income`"


def encoder_for(name="linear", **options):
    training = load_dataset(Problem(data=LOANS, target="y", split="random", **options)).training
    return default_encoders(training)[name].fit(training.columnar, training.rows.y), training


def test_formulas_agree_with_pandas_and_build_on_each_other():
    derive = [
        DERIVE,
        "days open = reviewed - opened",
        "size = log(ratio + 1) * abs(`days open` - 30)",
        "is_new_plus = plan == plus and opened + 10 >= '2021-01-01'",
        "age = '2024-01-01' - opened",
        "no_plan = plan == None",
    ]
    encoder, training = encoder_for("table", derive=derive)
    rows = training.rows.table
    ratio, days = rows["debt"] / rows["net income"], (rows["reviewed"] - rows["opened"]).dt.days
    expected = {
        "ratio": ratio,
        "days open": days,
        "size": np.log1p(ratio) * (days - 30).abs(),
        "is_new_plus": (rows["plan"] == "plus") & (rows["opened"] >= "2020-12-22"),
        "age": (pd.Timestamp("2024-01-01") - rows["opened"]).dt.days,
        "no_plan": ~rows["plan"].isin(["basic", "plus"]),
    }
    found = encoder.transform(rows)
    np.testing.assert_allclose(found[list(expected)], pd.DataFrame(expected).astype(float))
    plain = rows[["debt", "net income", "opened", "reviewed"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(found[list(plain)], plain, check_column_type=False)


def test_a_stored_model_derives_from_raw_columns_that_it_does_not_otherwise_use(tmp_path):
    table = LOANS[["debt", "net income", "y"]]
    model = modelled(table, models="linear", derive=DERIVE, drop=["debt", "net income"]).model
    assert list(model.blend.members[0].encoder.get_feature_names_out()) == ["ratio"]
    save_model(model, tmp_path)
    new = pd.DataFrame({"debt": ["10", "40", "3"], "net income": [5, 20, 0]})
    predicted = load_model(tmp_path).predict(new)["prediction"]
    assert predicted[0] == predicted[1] == pytest.approx(2, abs=0.3)
    assert np.isfinite(predicted[2])


@pytest.mark.parametrize("name", ["linear", "smooth", "trees", "generated"])
@pytest.mark.parametrize(
    ("options", "column", "sign"),
    [
        ({"decreasing": "net income"}, "net income", -1),
        ({"increasing": "ratio"}, "debt", 1),
        ({"increasing": "ratio"}, "net income", -1),
        ({"increasing": "reviewed"}, "reviewed", 1),
    ],
)
def test_a_direction_holds_through_formulas_and_beyond_the_training_range(
    name, options, column, sign
):
    encoder, training = encoder_for(name, derive=[DERIVE, "d = reviewed - opened"], **options)
    cells = LOANS[column]
    swept = cells.min() + (cells.max() - cells.min()) * np.linspace(-1, 2, 40)
    rows = training.rows.table.iloc[np.arange(10).repeat(40)].assign(**{column: np.tile(swept, 10)})
    steps = np.diff(np.nan_to_num(encoder.transform(rows)).reshape(10, 40, -1), axis=1)
    assert (sign * steps * encoder.directions_ >= 0).all()
    assert not steps[..., encoder.directions_ == 0].any()
    assert steps.any(axis=(0, 1)).sum() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derive": "debt / 2"}, "does not name"),
        ({"derive": "debt == 2"}, "does not name"),
        ({"derive": "Debt = debt * 2"}, "one of that name"),
        ({"derive": "twice = y * 2"}, "--target"),
        ({"derive": "a = log(-1 - debt)"}, "no value in any row"),
        ({"derive": "a = dept + 1"}, "Did you mean 'debt'"),
        ({"derive": "a = opened + reviewed"}, "does not hold numbers"),
        ({"derive": "a = exp(debt)"}, "not allowed"),
        ({"derive": "a = abs(debt - 20)", "increasing": "debt"}, "the other way"),
        ({"derive": "a = log(debt)", "increasing": "debt"}, "the other way"),
        ({"derive": DERIVE, "increasing": ["ratio", "net income"]}, "the other way"),
        ({"increasing": "plan"}, "no order"),
        ({"increasing": "debt", "decreasing": "debt"}, "both"),
        ({"increasing": "debt", "drop": "debt"}, "does not learn from"),
    ],
)
def test_what_cannot_be_derived_or_held_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        encoder_for(**options)


def test_a_test_file_needs_only_the_raw_columns():
    options = {"derive": "high = debt > 25", "fairness": "high", "drop": "debt"}
    dataset = load_dataset(Problem(data=LOANS[:200], test=LOANS[200:], target="y", **options))
    assert dataset.holdout.table["high"].tolist() == (LOANS["debt"][200:] > 25).tolist()

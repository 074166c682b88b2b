import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.features import Encoder


def named(encoder, matrix):
    return pd.DataFrame(matrix, columns=encoder.get_feature_names_out())


def test_numbers_are_imputed_flagged_and_scaled_as_scikit_learn_does():
    table = pd.DataFrame({"a": np.append(np.random.default_rng(0).normal(size=65), [np.nan] * 9)})
    encoder = Encoder([ColumnSpec("a", "number")])
    found = named(encoder, encoder.fit_transform(table))
    expected = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(
        table
    )
    np.testing.assert_allclose(found["a"], expected[:, 0])
    assert found["a is blank"].sum() == 9


def test_dates_become_their_parts():
    days = pd.Series(pd.date_range("1969-11-20 05:30", periods=300, freq="37h"))
    encoder = Encoder([ColumnSpec("at", "datetime")])
    matrix = encoder.fit_transform(days.to_frame("at")) * encoder.scales_ + encoder.centres_
    found = named(encoder, matrix)
    np.testing.assert_allclose(found["at (weekday)"], days.dt.day_of_week, atol=1e-9)
    np.testing.assert_allclose(found["at (month)"], days.dt.month)
    np.testing.assert_allclose(found["at (day of month)"], days.dt.day)
    np.testing.assert_allclose(found["at (hour)"], days.dt.hour + 0.5)


def test_a_linear_model_fitted_within_a_year_holds_past_new_year():
    table = pd.DataFrame({"at": pd.date_range("2023-01-01", periods=420)})
    y, encoder = np.random.default_rng(0).normal(size=360), Encoder([ColumnSpec("at", "datetime")])
    model = LinearRegression().fit(encoder.fit_transform(table.head(360)), y)
    assert np.abs(model.predict(encoder.transform(table.tail(60)))).max() < 0.5


def test_words_are_found_in_english_and_japanese_and_new_ones_are_ignored():
    notes = pd.DataFrame(
        {"note": [f"{w} {i}" for i in range(9) for w in ("Very late", "配送遅延")]}
    )
    encoder = Encoder([ColumnSpec("note", "text")]).fit(notes)
    found = named(encoder, encoder.transform(pd.DataFrame({"note": ["LATE!", "遅延あり", None]})))
    assert found["note has 'late'"].tolist() == [1, 0, 0]
    assert found["note has '遅延'"].tolist() == [0, 1, 0]


def test_a_rows_own_target_does_not_reach_its_target_mean():
    random = np.random.default_rng(0)
    table, y = (
        pd.DataFrame({"shop": random.integers(700, size=2000).astype(str)}),
        random.random(2000),
    )
    encoder = Encoder([ColumnSpec("shop", "category")], task="regression")
    fitted, seen = encoder.fit_transform(table, y), encoder.transform(table)
    assert abs(np.corrcoef(fitted[:, 0], y)[0, 1]) < 0.08
    assert np.corrcoef(seen[:, 0], y)[0, 1] > 0.5


@pytest.mark.parametrize("view", ["linear", "smooth", "trees"])
def test_columns_that_are_empty_or_constant_in_a_fold_are_harmless(view):
    columns = [ColumnSpec("a", "number"), ColumnSpec("b", "number"), ColumnSpec("c", "category")]
    fold = pd.DataFrame({"a": [np.nan] * 5, "b": 2.0, "c": "x"})
    new = pd.DataFrame({"a": [1.0], "b": [9.0], "c": ["unseen"]})
    assert Encoder(columns, view).fit(fold).transform(new).tolist() == [[0]]


@pytest.mark.parametrize("view", ["linear", "smooth", "trees"])
@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_a_whole_weight_equals_the_row_written_that_often(view, task):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "a": np.where(random.random(150) < 0.2, np.nan, random.exponential(size=150)),
            "shop": random.integers(60, size=150).astype(str),
            "note": [f"w{a} w{b}" for a, b in random.integers(90, size=(150, 2))],
        }
    )
    columns = list(map(ColumnSpec, table, ["number", "category", "text"], strict=True))
    y, weight = random.integers(3, size=150), random.integers(1, 4, size=150)
    units, again = pd.util.hash_array(np.arange(150)), np.repeat(np.arange(150), weight)
    weighted, repeated = Encoder(columns, view, task), Encoder(columns, view, task)
    np.testing.assert_allclose(
        weighted.fit_transform(table, y, units, weight)[again],
        repeated.fit_transform(table.iloc[again], y[again], units[again]),
        atol=1e-6,
    )
    np.testing.assert_allclose(weighted.transform(table), repeated.transform(table), atol=1e-6)


def test_a_duration_is_credited_to_both_of_its_dates():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(40) ** 2, "D")
    table = pd.DataFrame({"start": days[:20], "n": np.arange(20.0), "end": days[20:]})
    encoder = Encoder(
        list(map(ColumnSpec, table, ["datetime", "number", "datetime"], strict=True))
    ).fit(table)
    duration = encoder.get_feature_names_out() == "end (days after start)"
    assert encoder.by_column(duration).tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize("view", ["linear", "smooth", "trees"])
def test_a_few_rows_get_what_they_get_among_many(view):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "a": np.where(random.random(200) < 0.1, np.nan, random.lognormal(0, 3, size=200)),
            "tied": random.choice([0, 0, 0, 1, 5, 9, 9], size=200) * np.repeat([1.0, -2.0], 100),
            "plan": random.choice(["a", "b", "None", None], size=200),
            "at": pd.Timestamp("2020") + pd.to_timedelta(random.integers(10**8, size=200), "s"),
        }
    )
    table.loc[3, "at"] = None
    columns = list(
        map(ColumnSpec, table, ["number", "number", "category", "datetime"], strict=True)
    )
    columns[2] = ColumnSpec("plan", "category", literal=["None"])
    encoder = Encoder(columns, view).fit(table[:100])
    few = [encoder.transform(table[start : start + 5]) for start in range(0, 200, 5)]
    np.testing.assert_allclose(np.vstack(few), encoder.transform(table), rtol=0, atol=1e-14)


def test_named_columns_are_distinct_and_suit_lightgbm():
    table = pd.DataFrame({"a[1]": np.arange(40.0), "a_1_": np.arange(40.0) % 7})
    table["size"] = ['<5, "small"', "{big}: 9", "mid", "mid"] * 10
    columns = list(map(ColumnSpec, table, ["number", "number", "category"], strict=True))
    frame = Encoder(columns, named=True).fit_transform(table)
    np.testing.assert_array_equal(frame, Encoder(columns).fit_transform(table))
    assert "size = mid" in frame and frame.columns.is_unique
    assert LGBMRegressor(verbose=-1, n_jobs=1).fit(frame, np.arange(40)).n_features_in_ == 5


def test_a_target_mean_is_about_the_positive_class_and_says_so():
    table = pd.DataFrame({"shop": [f"s{i % 20}" for i in range(200)]})
    y = np.array([int(i % 20 >= 5) for i in range(200)])
    names = ("share of paid = no", "share of paid = yes")
    for positive in (0, 1):
        columns = [ColumnSpec("shop", "category")]
        encoder = Encoder(columns, task="binary", target_names=names, positive=positive)
        found = named(encoder, encoder.fit_transform(table, y))[f"shop ({names[positive]})"]
        assert np.corrcoef(found, y == positive)[0, 1] > 0.9

"""The stand-in for a ColumnTransformer against the real one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from foldwise.search.coded_columns import coded_columns
from foldwise.search.fold import NotCovered

NUMBERS, TEXTS = ["full", "whole", "gappy"], ["two", "many", "kind"]
TRAIN, TEST = np.arange(40, 200), np.arange(40)


def frame(seed=0):
    random = np.random.default_rng(seed)
    gaps = random.random((2, 200)) < 0.2
    return pd.DataFrame(
        {
            "full": random.normal(5, 3, 200),
            "whole": random.integers(9, size=200),
            "gappy": np.where(gaps[0], np.nan, random.normal(size=200)),
            "two": random.choice(["yes", "no"], 200),
            "many": pd.Series(random.zipf(1.8, 200)).astype(str).mask(gaps[1]),
            "kind": pd.Categorical(random.choice(list("abc"), 200), list("cdba")),
            "flag": gaps[0],
        }
    )


def transformer(numeric=None, categorical=None, texts=TEXTS, **options):
    numeric = numeric or make_pipeline(SimpleImputer(), StandardScaler())
    branches = [("numbers", numeric, NUMBERS), ("texts", categorical or one_hot(), texts)]
    return ColumnTransformer(branches, **options)


def one_hot(**options):
    return OneHotEncoder(**{"handle_unknown": "ignore", "sparse_output": False, **options})


def assert_same_bits(step, X):
    stand_in, matrix = coded_columns(step, X, [TRAIN])
    real, ours = clone(step), clone(stand_in)
    expected = real.fit_transform(X.take(TRAIN))
    actual = ours.fit_transform(matrix[TRAIN])
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert actual.strides == expected.strides
    np.testing.assert_array_equal(ours.transform(matrix[TEST]), real.transform(X.take(TEST)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "step",
    [
        transformer(),
        transformer(make_pipeline(SimpleImputer(strategy="median", add_indicator=True))),
        transformer(MinMaxScaler(), texts=["flag", "whole"]),
        transformer("passthrough", texts=make_column_selector(dtype_exclude="number")),
        transformer(None, make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot())),
        transformer(None, make_pipeline(SimpleImputer(strategy="constant"), one_hot())),
        transformer(None, one_hot(min_frequency=3)),
        transformer(None, one_hot(max_categories=3, handle_unknown="infrequent_if_exist")),
        transformer(None, one_hot(max_categories=9, min_frequency=2)),
        transformer(None, OneHotEncoder(drop="if_binary"), ["two", "kind"]),
        transformer(None, OneHotEncoder(drop="first"), ["two", "kind"]),
        ColumnTransformer([("texts", one_hot(), [*TEXTS, "flag"])], remainder=StandardScaler()),
    ],
)
def test_the_matrices_are_the_real_ones(step, seed):
    assert_same_bits(step, frame(seed))


@pytest.mark.parametrize("order", ["C", "F"])
def test_sums_are_rounded_as_in_the_frame(order):
    values = np.array(np.random.default_rng(0).normal(size=(200, 3)), order=order)
    step = ColumnTransformer([("all", make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS)])
    assert_same_bits(step, pd.DataFrame(values, columns=NUMBERS, copy=False))


@pytest.mark.parametrize(
    ("step", "X"),
    [
        (transformer(None, one_hot(handle_unknown="error")), frame()),
        (transformer(None, one_hot(sparse_output=True), ["many"]), frame()),
        (transformer(None, one_hot(dtype=np.float32)), frame()),
        (transformer(transformer_weights={"numbers": 2}), frame()),
        (transformer().set_output(transform="pandas"), frame()),
        (transformer(), frame().astype({"full": "float32"})),
        (transformer(), frame().assign(two=pd.Series(["a", None] * 100, dtype=object))),
        (transformer(), frame().drop(columns="two")),
    ],
)
def test_what_could_differ_is_left_to_the_real_one(step, X):
    with pytest.raises(NotCovered):
        coded_columns(step, X, [TRAIN])


def test_a_search_fits_the_real_one_only_for_the_refit(both, monkeypatch):
    X, fits, fit_transform = frame(), [], ColumnTransformer.fit_transform
    pipeline = make_pipeline(transformer(), Ridge())
    ours, theirs = both(pipeline, {"ridge__alpha": [1, 9]}, X, X["full"] + X["flag"], route="ridge")
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    monkeypatch.setattr(
        ColumnTransformer, "fit_transform", lambda *given: fits.append(1) or fit_transform(*given)
    )
    ours.fit(X, X["full"])
    assert len(fits) == 1

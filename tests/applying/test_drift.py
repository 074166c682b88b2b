import json

import numpy as np
import pandas as pd
import pytest

from foldwise.applying.drift import DriftCheck
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.preprocessing.reference import describe_reference


def draw(rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "centred": random.normal(size=rows),
            "age": random.normal(40, 12, rows).round(),
            "income": random.lognormal(10, 0.5, rows),
            "heavy": random.standard_t(2, rows),
            "count": random.poisson(2, rows).astype(float),
            "sparse": random.exponential(size=rows) * (random.random(rows) < 0.1),
            "flag": (random.random(rows) < 0.02).astype(float),
            "patchy": np.where(random.random(rows) < 0.3, np.nan, random.random(rows)),
            "colour": random.choice(["red", "green", "blue"], rows, p=[0.6, 0.3, 0.1]),
            "shop": (random.zipf(1.3, rows) % 500).astype(str),
        }
    )


def drifted(training, *batches, groups=None):
    kinds = {"f": "number", "M": "datetime", "O": "category"}
    columns = {name: ColumnSpec(name, kinds[training[name].dtype.kind]) for name in training}
    stored = json.dumps(describe_reference(training, columns, groups=groups), allow_nan=False)
    check = DriftCheck(json.loads(stored))
    for batch in batches:
        check.add(batch)
    return {finding.columns[0]: finding.message for finding in check.findings()}


@pytest.mark.parametrize(
    ("trained", "new", "tries"),
    [(600, 100, 40), (5000, 25, 20), (150, 100_000, 3), (50_000, 100_000, 1)],
)
def test_fresh_rows_raise_no_alarm(trained, new, tries):
    alarms = [drifted(draw(trained, seed), draw(new, 1000 + seed)) for seed in range(tries)]
    assert not any(alarms)


@pytest.mark.parametrize(
    ("name", "rows"), [("age", 100), ("income", 100), ("count", 100), ("centred", 300)]
)
def test_a_column_scaled_by_one_and_a_half_is_named_alone(name, rows):
    for seed in range(5):
        new = draw(rows, 1000 + seed)
        assert list(drifted(draw(800, seed), new.assign(**{name: new[name] * 1.5}))) == [name]


def test_shares_of_blanks_and_of_levels_are_watched():
    new = draw(300, 1).assign(colour="blue")
    new.loc[:89, "age"] = np.nan
    found = drifted(draw(800, 0), new)
    assert set(found) == {"age", "colour"}
    assert "30.0% of the rows are blank, against 0.0% in training" in found["age"]
    assert "100.0% of the rows are 'blue'" in found["colour"]


def test_a_certain_but_tiny_shift_rounding_and_later_dates_are_no_drift():
    training, new = draw(100_000, 0), draw(100_000, 1)
    training = training.assign(step=training["count"] / 10, day=pd.Timestamp("2020-01-01"))
    new = new.assign(step=(new["count"] / 10).astype("float32"), day=pd.Timestamp("2024-01-01"))
    assert drifted(training, new.assign(centred=new["centred"] + 0.05)) == {}


def test_batches_give_what_the_whole_gives():
    new = draw(900, 1)
    new["income"] *= 1.5
    whole = drifted(draw(800, 0), new)
    assert list(whole) == ["income"]
    assert drifted(draw(800, 0), new[:1], new[1:500], new[:0], new[500:]) == whole


def test_new_entities_raise_no_alarm_and_a_column_that_varies_within_them_stays_watched():
    people = np.arange(200).repeat(10)

    def panel(seed):
        return draw(200, seed).iloc[people].assign(age=draw(2000, seed + 50)["age"].to_numpy())

    assert drifted(panel(0), panel(100))
    assert not any(drifted(panel(seed), panel(100 + seed), groups=people) for seed in range(10))
    older = panel(100).eval("age = age + 3").eval("income = income * 2")
    assert set(drifted(panel(0), older, groups=people)) == {"age", "income"}

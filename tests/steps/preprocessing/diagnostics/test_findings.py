import numpy as np
import pandas as pd

from foldwise import Problem
from foldwise.reading import ReadOptions, read_table
from foldwise.steps.data.exclusion import usable_columns
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.preprocessing.diagnostics import diagnose
from support import mixed_table


def by_code(table, **options):
    training = load_dataset(Problem(data=table, target="y", **options)).training
    return {finding.code: finding for finding in diagnose(training)}


def awkward_table():
    table = mixed_table(200).assign(
        row=np.arange(200), same="a", nothing=np.nan, ticked=["x", None] * 100
    )
    return read_table(table, ReadOptions(), "y")


def test_each_column_left_out_has_its_reason():
    features, excluded, findings = usable_columns(awkward_table(), {"y": "target"}, ["AGE"], [])
    assert features == ["size", "colour", "ticked"]
    assert excluded == {
        "age": "dropped",
        "y": "target",
        "row": "identifier",
        "same": "constant",
        "nothing": "empty",
    }
    assert {f.code: f.columns for f in findings} == {
        "identifier": ["row"],
        "constant": ["same"],
        "empty": ["nothing"],
    }


def test_an_identifier_can_be_kept_and_constancy_is_judged_on_the_chosen_rows():
    table = awkward_table()
    red = (table.typed["colour"] == "red").to_numpy()
    features, excluded, _ = usable_columns(table, {"y": "target"}, [], ["row"], red)
    assert "row" in features
    assert excluded["colour"] == "constant"


def test_a_plain_table_has_no_findings():
    assert by_code(mixed_table(600)) == {}


def test_rare_classes_are_named_with_their_counts():
    table = mixed_table(300, "multiclass")
    table.loc[0, "y"] = "odd"
    assert "'odd' (1)" in by_code(table)["rare_class"].message


def test_a_column_that_some_fold_never_sees_filled():
    table = mixed_table(300).assign(seldom=np.nan)
    table.loc[:3, "seldom"] = [1.5, 2.5, 3.5, 4.5]
    assert by_code(table)["empty_in_fold"].columns == ["seldom"]


def visits():
    random = np.random.default_rng(0)
    person = random.integers(0, 80, 600)
    traits = pd.DataFrame(random.normal(size=(80, 3)), columns=["height", "weight", "y"])
    table = traits.iloc[person].reset_index(drop=True) + random.normal(0, 0.3, (600, 3))
    return table.assign(who=[f"n{p}" for p in person], town=[f"t{i % 50}" for i in range(600)])


def test_group_is_suggested_for_entities_and_not_for_any_category():
    training = load_dataset(Problem(data=visits(), target="y")).training
    assert [f.columns for f in diagnose(training) if f.code == "suggest_group"] == [["who"]]
    assert "suggest_group" not in by_code(visits(), group="who")


def test_group_is_suggested_for_numbered_entities_and_not_for_a_count():
    table = visits().assign(who=lambda t: t["who"].str[1:].astype(int))
    table["grams"] = ((table["height"] + table["weight"] + table["y"]) * 10).round()
    training = load_dataset(Problem(data=table, target="y")).training
    assert [f.columns for f in diagnose(training) if f.code == "suggest_group"] == [["who"]]


def test_group_is_suggested_for_a_repeated_id():
    table = mixed_table(600).assign(customer_id=1000 + np.arange(600) * 7 % 150)
    assert "--group customer_id" in by_code(table)["suggest_group"].message


def test_time_is_suggested_where_the_rows_or_the_target_follow_a_date():
    table = mixed_table(600, "regression").assign(day=pd.date_range("2020-01-01", periods=600))
    assert "--time day" in by_code(table)["suggest_time"].message
    assert "suggest_time" not in by_code(table, time="day")
    assert "suggest_time" not in by_code(table.sample(frac=1, random_state=0, ignore_index=True))
    trending = table.assign(y=table["y"] + np.arange(600) / 60).sample(
        frac=1, random_state=0, ignore_index=True
    )
    assert by_code(trending)["suggest_time"].columns == ["day"]

import numpy as np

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

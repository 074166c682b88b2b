import json

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.core.model_options import Constraint
from foldwise.reading import ReadOptions, read_table
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.preprocessing.validation import (
    BrokenConstraint,
    NewRowSuite,
    SuiteCheck,
    enforce_constraints,
    load_great_expectations,
    validate_training,
)
from foldwise.steps.preprocessing.validation.breaches import Breaches, Columns
from foldwise.steps.preprocessing.validation.engine import run_expectations
from foldwise.steps.preprocessing.validation.training import derive_suite, required_expectations
from support import mixed_table


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("suite") / "people.csv"
    path.write_text(
        "id,age,plan,joined,active\n"
        "1,30,basic,2020-01-05,yes\n"
        "2,-4,pro,2021-03-01,no\n"
        "2,,gold,2019-12-31,yes\n"
        "4,150,pro,2022-07-09,yes\n"
    )
    return read_table(path, ReadOptions())


@pytest.mark.parametrize(
    ("name", "constraint", "expected"),
    [
        (
            "age",
            {"min": 0, "max": 120},
            "below 0 or above 120 in 2 rows, such as row 3 (-4), row 5",
        ),
        ("age", {"not_null": True}, "is blank in 1 row, such as row 4"),
        ("age", {"allowed": [30, -4]}, "in 1 row, such as row 5 (150)"),
        ("id", {"unique": True}, "repeats a value in 2 rows, such as row 3"),
        ("plan", {"allowed": ["basic", "pro"]}, "in 1 row, such as row 4 ('gold')"),
        ("active", {"allowed": ["yes"]}, "in 1 row, such as row 3"),
        ("joined", {"min": "2020-01-01"}, "in 1 row, such as row 4 ('2019-12-31"),
        ("joined", {"allowed": ["2020-01-05", "2021-03-01"]}, "in 2 rows, such as row 4"),
    ],
)
def test_a_broken_constraint_names_column_count_and_rows(table, name, constraint, expected):
    with pytest.raises(BrokenConstraint) as raised:
        enforce_constraints(table.typed, table.columns, {name: Constraint(**constraint)})
    assert f"'{name}'" in raised.value.problem
    assert expected in raised.value.problem
    assert json.loads(json.dumps(raised.value.result, allow_nan=False))["success"] is False


@pytest.mark.parametrize(
    ("name", "constraint", "expected"),
    [
        ("plan", {"min": 1}, "read as category"),
        ("age", {"min": "young"}, "cannot be bounded by 'young'"),
        ("age", {"min": 9, "max": 1}, "min above max"),
        ("age", {"allowed": ["many"]}, "cannot be its allowed values"),
        ("aeg", {"unique": True}, "Did you mean 'age'"),
    ],
)
def test_a_constraint_that_cannot_apply_is_refused(table, name, constraint, expected):
    with pytest.raises(InputError, match=expected):
        enforce_constraints(table.typed, table.columns, {name: Constraint(**constraint)})


def test_the_stored_suite_is_one_that_great_expectations_opens(table):
    kept = {"age": Constraint(min=-4, max=150), "joined": Constraint(max="2022-07-09")}
    validation = validate_training(table.typed, table.columns, kept)
    stored = json.loads(json.dumps(validation.suite, allow_nan=False))
    suite = load_great_expectations().ExpectationSuite(**stored)
    assert validation.result["success"]
    assert len(suite.expectations) == len(validation.result["results"]) > 5
    result = json.loads(json.dumps(validation.result, allow_nan=False))
    results = load_great_expectations().core.expectation_validation_result
    loaded = results.ExpectationSuiteValidationResultSchema().load(result)
    assert (loaded.suite_name, loaded.results[0].expectation_config.kwargs["column"]) == (
        results.ExpectationSuiteValidationResult(**result).suite_name,
        "age",
    )


def test_an_upper_bound_of_a_day_includes_all_of_it():
    table = read_table(
        pd.DataFrame({"at": ["2024-12-30 08:00", "2024-12-31 23:59"]}), ReadOptions()
    )
    enforce_constraints(table.typed, table.columns, {"at": Constraint(max="2024-12-31")})
    for bound in ("2024-12-30", "2024-12-31T00:00"):
        with pytest.raises(BrokenConstraint, match="in 1 row"):
            enforce_constraints(table.typed, table.columns, {"at": Constraint(max=bound)})


@pytest.mark.parametrize("name", ["a", "7", 'x[0]{"k":1},%', "価格 (円)", "$a"])
def test_awkward_names_are_kept_apart_and_as_written(name):
    typed = pd.DataFrame({"A": [1.0, 2.0], name: [np.nan, 1.0]})
    columns = {column: ColumnSpec(column, "number") for column in typed}
    with pytest.raises(BrokenConstraint) as raised:
        validate_training(typed, columns, dict.fromkeys(typed, Constraint(not_null=True)))
    failed = [entry for entry in raised.value.result["results"] if not entry["success"]]
    assert [entry["expectation_config"]["kwargs"]["column"] for entry in failed] == [name]


def test_the_suite_stays_small_for_many_columns_and_levels():
    typed = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 300))).rename(columns=str)
    columns = {name: ColumnSpec(name, "number") for name in typed}
    typed = typed.assign(code=[f"k{i}" for i in range(1500)], kind=["a", "b", "c"] * 500)
    columns |= {name: ColumnSpec(name, "category") for name in ("code", "kind")}
    validation = validate_training(typed, columns, {"299": Constraint(not_null=True)})
    expectations = validation.suite["expectations"]
    assert len(expectations) == 201
    assert [e["kwargs"]["column"] for e in expectations if "value_set" in e["kwargs"]] == ["kind"]
    assert [finding.code for finding in validation.findings] == ["suite_limited"]


def checked(new_batches, **constraints):
    table = read_table(mixed_table(500).assign(ref=np.arange(500.0) + 0.5), ReadOptions())
    features = ["size", "age", "colour"]
    suite = validate_training(table.typed, table.columns, constraints, features).suite
    check = SuiteCheck(NewRowSuite(suite["expectations"]))
    for batch in new_batches:
        check.add(batch, batch)
    return {(f.code, *f.columns): f for f in check.findings()}


def test_fresh_rows_meet_the_suite():
    assert checked([mixed_table(5000, seed=1)]) == {}


def test_departures_are_counted_over_batches_and_graded_by_their_share():
    new = mixed_table(200, seed=1).assign(ref=np.arange(200.0))
    new.loc[[3, 150], "colour"] = "mauve"
    new.loc[100:, "age"] *= 365
    new.loc[7, "size"] = np.nan
    new.loc[[5, 160], "ref"] = 4.0
    found = checked([new[:120], new[120:]], ref=Constraint(unique=True))
    assert {key: finding.severity for key, finding in found.items()} == {
        ("new_category", "colour"): "note",
        ("out_of_range", "age"): "warning",
        ("new_blanks", "size"): "note",
        ("broken_constraint", "ref"): "warning",
    }
    assert "2 rows, such as row 3 ('mauve'), row 150" in found["new_category", "colour"].message
    assert "3 rows" in found["broken_constraint", "ref"].message


@pytest.mark.parametrize(("seed", "rows"), [(0, 7), (1, 7), (2, 30), (3, 200), (4, 200)])
def test_new_rows_are_counted_and_judged_as_great_expectations_does(seed, rows):
    random = np.random.default_rng(seed)

    def draw(rows):
        days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(9, size=rows), "D")
        return mixed_table(rows, seed=seed).assign(day=days.as_unit("us"))

    table, new = read_table(draw(100), ReadOptions()), draw(rows)
    constraints = {
        "day": Constraint(min="2024-01-02", max="2024-01-07", allowed=["2024-01-03"], unique=True),
        "age": Constraint(unique=True, not_null=True),
    }
    required = required_expectations(table.columns, constraints)
    suite, _ = derive_suite(table.typed, table.columns, required, ["size", "age", "colour"])
    odd = {"size": [np.nan, -99, 99], "age": [-1, 999], "colour": [None, "teal"], "day": [None]}
    for name, cells in odd.items():
        for row in random.integers(rows, size=rows // 7):
            new.loc[row, name] = cells[random.integers(len(cells))]
    expectations = [each for each in suite["expectations"] if "column" in each["kwargs"]]
    for entry in run_expectations(expectations, new)["results"]:
        ours = Breaches(entry["expectation_config"])
        ours.add_values(Columns(new))
        assert (ours.count, ours.fails) == (
            entry["result"]["unexpected_count"],
            not entry["success"],
        )


def test_a_callers_own_context_stays_current(table):
    gx = load_great_expectations()
    theirs = gx.get_context(mode="ephemeral")
    validate_training(table.typed, table.columns, {})
    assert gx.data_context.project_manager.get_current_project() is theirs

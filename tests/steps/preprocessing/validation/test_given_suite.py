import json

import pytest

from foldwise import InputError
from foldwise.reading import ReadOptions, read_table
from foldwise.steps.preprocessing.validation import (
    BrokenConstraint,
    load_great_expectations,
    validate_table,
)
from support import mixed_table, modelled

TEXT = (
    "id,age,visits,zip,plan,joined,active,paid\n"
    "1,30,1,01234,basic,2020-01-05 10:00,Yes,10\n"
    "2,41.5,2,20001,pro,2021-03-01 09:00,No,50\n"
    "3,,3,30301,pro,2019-12-31 08:00,Yes,5\n"
    "4,60,3,99999,<i>gold</i>,2022-07-09 23:00,Yes,70\n"
)
# Each kind, its column, arguments that the table meets, and arguments that it does not.
CASES = [
    (
        "column_values_to_be_between",
        "age",
        {"max_value": 60},
        {"max_value": 60, "strict_max": True},
    ),
    ("column_values_to_be_between", "id", {"min_value": 1}, {"min_value": 2}),
    (
        "column_values_to_be_between",
        "joined",
        {"max_value": "2022-07-09"},
        {"max_value": "2022-07-08"},
    ),
    ("column_values_to_not_be_null", "age", {"mostly": 0.75}, {"mostly": 0.8}),
    (
        "column_values_to_be_in_set",
        "active",
        {"value_set": ["Yes", "No", "?!"]},
        {"value_set": ["Yes"]},
    ),
    ("column_values_to_be_in_set", "visits", {"value_set": [1, 2, 3]}, {"value_set": [1, 2]}),
    ("column_values_to_match_regex", "zip", {"regex": r"^\d{5}$"}, {"regex": "^[1-9]"}),
    ("column_value_lengths_to_equal", "visits", {"value": 1}, {"value": 3}),
    ("column_values_to_be_of_type", "visits", {"type_": "int64"}, {"type_": "float64"}),
    ("column_values_to_be_of_type", "plan", {"type_": "str"}, {"type_": "int64"}),
    ("column_mean_to_be_between", "age", {"min_value": 43}, {"min_value": 44}),
    ("column_distinct_values_to_contain_set", "plan", {"value_set": ["pro"]}, {"value_set": ["x"]}),
    (
        "column_values_to_be_between",
        "paid",
        {"min_value": 50, "row_condition": "age > 40", "condition_parser": "pandas"},
        {"min_value": 50, "row_condition": "age > 20", "condition_parser": "pandas"},
    ),
    (
        "column_pair_values_a_to_be_greater_than_b",
        None,
        {"column_A": "paid", "column_B": "visits"},
        {"column_A": "visits", "column_B": "paid"},
    ),
    (
        "compound_columns_to_be_unique",
        None,
        {"column_list": ["visits", "plan"]},
        {"column_list": ["visits", "active"]},
    ),
    ("column_to_exist", None, {"column": "zip"}, {"column": "postcode"}),
    ("table_row_count_to_equal", None, {"value": 4}, {"value": 5}),
    (
        "table_columns_to_match_set",
        None,
        {"column_set": TEXT.split()[0].split(",")},
        {"column_set": ["id"]},
    ),
]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    (path := tmp_path_factory.mktemp("given") / "people.csv").write_text(TEXT)
    return read_table(path, ReadOptions())


def expect(kind, column, kwargs):
    return {"type": f"expect_{kind}", "kwargs": ({"column": column} if column else {}) | kwargs}


def saved(folder, *expectations):
    (path := folder / "suite.json").write_text(json.dumps({"expectations": expectations}))
    return path


def test_a_suite_that_great_expectations_saved_passes_on_a_table_that_meets_it(table, tmp_path):
    gx = load_great_expectations()
    suite = gx.ExpectationSuite(name="team", expectations=[expect(*case[:3]) for case in CASES])
    (path := tmp_path / "team.json").write_text(json.dumps(suite.to_json_dict(), default=str))
    validate_table(table, [], {}, path, save_suite=tmp_path / "all.json")
    assert len(json.loads((tmp_path / "all.json").read_text())["expectations"]) == len(CASES) + 1


def test_each_kind_of_expectation_can_fail(table, tmp_path):
    path = saved(tmp_path, *(expect(kind, column, broken) for kind, column, _, broken in CASES))
    with pytest.raises(BrokenConstraint) as raised:
        validate_table(table, [], {}, path)
    assert [entry["success"] for entry in raised.value.result["results"]] == [False] * len(CASES)
    assert "'id' is below 2 in 1 row, such as row 2" in raised.value.problem
    assert "'zip' fails expect_column_values_to_match_regex" in raised.value.problem
    json.dumps(raised.value.result, allow_nan=False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "cannot be read as JSON"),
        ("[]", "no Great Expectations suite"),
        ('{"expectations": [{"kwargs": {}}]}', "lacks 'type'"),
        ('{"expectations": []}', "no expectation"),
        (expect("column_values_to_be_nice", "age", {}), "cannot evaluate.*nice on 'age'"),
        (expect("column_values_to_be_unique", "height", {}), "no column 'height'"),
        (expect("column_values_to_be_between", "plan", {"min_value": 1}), "cannot evaluate.*plan"),
        (expect("column_mean_to_be_between", "plan", {"min_value": 1}), "cannot evaluate.*plan"),
        (expect("column_values_to_be_unique", "age", {"mostly": 7}), "cannot evaluate"),
        (expect("column_values_to_match_regex", "zip", {"regex": "("}), "cannot evaluate"),
        (expect("column_values_to_be_in_set", "age", {}), "cannot evaluate"),
    ],
)
def test_a_suite_that_cannot_be_evaluated_is_an_error(table, tmp_path, content, cause):
    path = saved(tmp_path, content)
    if isinstance(content, str):
        path.write_text(content)
    with pytest.raises(InputError, match=cause):
        validate_table(table, [], {}, path)


def test_the_derived_suite_can_be_saved_edited_and_passed_back(table, tmp_path):
    features = ["age", "plan", "active"]
    validate_table(table, features, {}, save_suite=(path := tmp_path / "derived.json"))
    validate_table(table, features, {}, path)
    suite = json.loads(path.read_text())
    (ages,) = (each["kwargs"] for each in suite["expectations"] if "max_value" in each["kwargs"])
    ages["max_value"] = 50
    path.write_text(json.dumps(suite))
    with pytest.raises(BrokenConstraint, match="'age' is below 15 or above 50"):
        validate_table(table, features, {}, path)


def test_data_docs_show_a_failure_keep_text_as_text_and_spare_other_files(table, tmp_path):
    path = saved(tmp_path, expect("column_values_to_be_in_set", "plan", {"value_set": ["pro"]}))
    for _ in range(2):
        with pytest.raises(BrokenConstraint):
            validate_table(table, ["plan"], {}, path, data_docs=tmp_path / "docs")
    (page,) = (tmp_path / "docs" / "validations").rglob("*.html")
    assert "Failed" in page.read_text()
    assert "gold" in page.read_text()
    assert not any("<i>gold" in each.read_text() for each in (tmp_path / "docs").rglob("*.html"))
    validate_table(
        table,
        [],
        {},
        saved(tmp_path, *(expect(*case[:3]) for case in CASES)),
        data_docs=tmp_path / "all",
    )
    assert page.name in (tmp_path / "docs" / "index.html").read_text()
    with pytest.raises(InputError, match="empty folder"):
        validate_table(table, ["plan"], {}, data_docs=tmp_path)


def test_a_run_is_held_to_the_suite_on_all_rows_and_stores_it(tmp_path):
    rows = expect("table_row_count_to_equal", None, {"value": 200})
    labels = expect("column_values_to_be_in_set", "y", {"value_set": ["yes", "no"]})
    path = saved(tmp_path, rows, labels)
    stored = modelled(mixed_table(200), models="logistic", suite=path).model.suite["expectations"]
    assert [each["meta"]["source"] for each in stored[:3]] == ["suite", "suite", "derived"]
    with pytest.raises(BrokenConstraint, match=r"expect_table_row_count_to_equal.*it is 199"):
        modelled(mixed_table(199), models="logistic", suite=path)

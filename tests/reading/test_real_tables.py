"""Real files, against what their index says of them and against pandas."""

import json

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.reading import ReadOptions, read_table
from foldwise.steps.data.target import infer_target
from support import SHARED, TITANIC, needs_shared


def entries(folder):
    index = SHARED / folder / "index.json"
    found = json.loads(index.read_text(encoding="utf-8")) if index.exists() else []
    return [pytest.param(entry, id=entry["file"]) for entry in found]


def assert_same_numbers(table, expected):
    numbers = [name for name in expected.select_dtypes("number") if name in table.columns]
    numbers = [name for name in numbers if table.columns[name].type == "number"]
    assert np.allclose(table.typed[numbers], expected[numbers], rtol=1e-14, equal_nan=True)


def test_titanic():
    table = read_table(TITANIC, ReadOptions(), "survived")
    types = {name: spec.type for name, spec in table.columns.items()}
    assert [types[name] for name in ("PassengerId", "Name", "Sex", "Age")] == [
        *("identifier", "text", "category", "number")
    ]
    assert_same_numbers(table, pd.read_csv(TITANIC))
    assert not table.findings


@needs_shared
@pytest.mark.parametrize("entry", entries("tables"))
def test_published_tables(entry):
    path, settings = SHARED / "tables" / entry["file"], entry["read_csv_kwargs"]
    if not entry["has_header"] and path.suffix != ".arff":
        with pytest.raises(InputError, match="--names"):
            read_table(path, ReadOptions())
    table = read_table(path, ReadOptions(names=settings.get("names", ())), entry["target"])
    assert table.typed.shape == (entry["rows"], entry["columns"])
    assert infer_target(table, entry["target"])[0].task == entry["task"]
    # A car's name is text: its words tell the make.
    identifiers = {name for name, spec in table.columns.items() if spec.type == "identifier"}
    assert identifiers == set(entry["id_columns"]) - {"name"}
    assert_same_numbers(table, pd.read_csv(path, **settings))


@needs_shared
@pytest.mark.parametrize("entry", entries("wild"))
def test_files_from_the_wild(entry):
    path, settings = SHARED / "wild" / entry["file"], entry["read_kwargs"]
    table = read_table(path, ReadOptions(missing=settings.get("na_values", ())), entry["target"])
    is_sheet = path.suffix == ".xlsx"
    expected = pd.read_excel(path, engine="openpyxl") if is_sheet else pd.read_csv(path, **settings)
    expected = expected.dropna(how="all")
    assert len(table.typed) == len(expected)
    assert infer_target(table, entry["target"])[0].task == entry["task"]
    assert_same_numbers(table, expected)


def mean_of(name):
    return lambda table: round(table.typed[name].mean(), 4)


def rows(table):
    return len(table.raw)


def last_name(table):
    return list(table.columns)[-1]


def type_of(name):
    return lambda table: table.columns[name].type


# What the index says of each file, in a form that can be checked.
RIGHT_READINGS = {
    "encoded_cp1251.csv": (last_name, "город"),
    "encoded_cp1250.csv": (lambda table: table.findings[0].code, "guessed_encoding"),
    "encoded_gbk.csv": (last_name, "城市"),
    "encoded_cp950.csv": (last_name, "城市"),
    "encoded_cp949.csv": (last_name, "도시"),
    "duration_cells.xlsx": (mean_of("worked"), 30.8587),
    "duration_text.csv": (mean_of("wait"), 111.8652),
    "duration_target.parquet": (mean_of("y"), 49.9556),
    "r_write_table.txt": (lambda table: table.raw.shape, (200, 4)),
    "timestamp_with_dash.csv": (type_of("stamp"), "datetime"),
    "legend_below.csv": (lambda table: table.typed["stamp"].dt.year.count(), 300),
    "zero_width_space.csv": (mean_of("count"), 238.7133),
    "total_in_chinese.csv": (rows, 60),
    "year_above_names.csv": (lambda table: (rows(table), table.layout["header_row"]), (60, 2)),
    "power_query_names.csv": (lambda table: (rows(table), last_name(table)), (60, "state")),
    "three_header_rows.csv": (last_name, "B second before"),
    "subtotals.csv": (rows, 480),
    "money_named_date.csv": (mean_of("sales_to_date"), 40285.625),
    "thousands_suffix.csv": (mean_of("revenue"), 24206.7),
    "unit_on_some.csv": (lambda table: table.findings[0].severity, "blocker"),
    "hidden_sheet.xlsx": (rows, 200),
    "decimal_column.parquet": (mean_of("w"), 25.625),
    "spark_timestamps.parquet": (lambda table: table.typed["valid_to"].max().year, 9999),
    "categorical_digits.parquet": (type_of("grade"), "category"),
    "concrete.xls": (mean_of("Concrete compressive strength(MPa, megapascals)"), 35.8178),
    "kidney.arff": (mean_of("age"), 51.4834),
}


@needs_shared
@pytest.mark.parametrize("name", RIGHT_READINGS)
def test_files_that_are_easily_misread(name):
    measure, right = RIGHT_READINGS[name]
    assert measure(read_table(SHARED / "misread" / name, ReadOptions())) == right

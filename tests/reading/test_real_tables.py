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

"""Workbooks, Parquet, JSON Lines and DataFrames, and files that hold no table."""

import gzip
import random
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.reading import ReadOptions, read_table

ROWS = [
    ["shop", "day", "sales", "code"],
    ["north", date(2021, 3, 4), 1.234, "007"],
    [None, date(2021, 3, 5), "n/a", "012"],
    ["south", "2021-03-06", 2.5, "007"],
]


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sales = book.create_sheet("Sales")
    for row, cells in enumerate(ROWS, 3):
        for column, cell in enumerate(cells, 2):
            sales.cell(row, column, cell)
    sales.merge_cells("B4:B5")
    costs = book.create_sheet("Costs")
    for cells in (["item", "cost"], ["rent", 3], ["tax", 4]):
        costs.append(cells)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_a_table_at_b3_behind_a_sheet_of_notes(workbook):
    table = read_table(workbook, ReadOptions())
    assert table.typed["shop"].to_dict() == {4: "north", 5: "north", 6: "south"}
    assert table.typed["day"].dt.day.tolist() == [4, 5, 6]
    assert table.typed["sales"].dropna().tolist() == [1.234, 2.5]
    assert table.typed["code"].tolist() == ["007", "012", "007"]
    assert table.describe_layout() == "xlsx, sheet 'Sales', names in row 3, values from row 4"
    assert "Costs" in table.findings[0].message


def test_the_sheet_is_chosen_by_name_by_number_or_by_the_target(workbook):
    for options, target in [({"sheet": "costs"}, None), ({"sheet": 3}, None), ({}, "Cost")]:
        assert read_table(workbook, ReadOptions(**options), target).layout["sheet"] == "Costs"
    with pytest.raises(InputError, match="Did you mean 'Sales'"):
        read_table(workbook, ReadOptions(sheet="Sale"))


def test_json_lines_with_late_keys_and_mixed_values(read):
    lines = ['{"a": 1, "id": 12345678901234567891}', "", '{"a": "2.5", "b": [1, 2]}', '{"a": null}']
    table = read("\n".join(lines), name="t.jsonl")
    assert table.typed["a"].to_dict() == {1: 1, 3: 2.5}
    assert (table.typed["id"][1], table.typed["b"][3]) == ("12345678901234567891", "[1, 2]")
    with pytest.raises(InputError, match="Line 2 "):
        read('{"a": 1}\n{"a": \n', name="t.jsonl")


def test_a_dataframe_of_any_dtypes_is_read_and_left_unchanged(tmp_path):
    frame = pd.DataFrame(
        {
            "small": np.array([0.1, 0.2, np.nan], "float32"),
            "whole": pd.array([1, None, 3], "Int64"),
            "kind": pd.Categorical(["a", None, "b"]),
            "flag": pd.array([True, None, False], "boolean"),
            "when": pd.to_datetime(["2021-03-04 09:00"] * 3).tz_localize("Asia/Tokyo"),
            "long": pd.array([2**62 + 1, None, 2**62 + 1], "Int64"),
            "nothing": None,
        },
    ).set_axis(pd.Index(["x", "y", "x"], name="key"))
    before = frame.copy()
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        first = read_table(source, ReadOptions()).typed.iloc[0].dropna().to_dict()
        assert first == {
            **{"key": "x", "small": 0.1, "whole": 1, "kind": "a", "flag": 1},
            **{"when": pd.Timestamp("2021-03-04"), "long": str(2**62 + 1)},
        }
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"\n \n,,\n", "empty"),
        ("t.csv", b"a,b\n", "no rows"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "damaged"),
        ("t.xls", b"\xd0\xcf\x11\xe0....", "workbook"),
        ("t.xls", b"<?xml version='1.0'?>\n<Workbook/>", "XML"),
        ("t.xlsx", b"PK\x03\x04 cut short", "workbook"),
        ("t.parquet", b"PAR1\x15 cut short", "Parquet"),
        ("t.csv", random.Random(0).randbytes(5000), "--encoding"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name=name)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "absent.csv", ReadOptions())
    with pytest.raises(InputError, match="holds no table"):
        read_table(tmp_path, ReadOptions())


def test_a_mistyped_file_is_read_or_refused_but_never_crashes_the_reader(read):
    clean = "name,size,day\n" + "".join(f"n{i % 3},{i}.5,2021-03-{i + 10}\n" for i in range(8))
    slips = [*',;\t"\n\r -.:/%$(', "", "NA", "１", "e9", "00", "Total", "²", "\0"]
    choose, read_count = random.Random(0), 0
    for _ in range(80):
        letters = list(clean[: choose.randrange(1, 2 * len(clean))])
        for _ in range(choose.randrange(8)):
            letters[choose.randrange(len(letters))] = choose.choice(slips)
        try:
            read_count += bool(read("".join(letters)).fingerprint)
        except InputError as error:
            assert error.hint
    assert read_count > 40

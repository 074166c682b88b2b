"""Cells that come with a type keep their values, on the way in and on the way out."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.reading import ReadOptions, read_batches, read_table
from foldwise.reading.sources import source
from foldwise.reading.writing import table_writer

FAR = datetime(9999, 12, 31)
TYPED = {
    "decimal": ([Decimal("1.125"), Decimal("2.500")], [1.125, 2.5]),
    "duration": ([timedelta(hours=30, minutes=30), timedelta(minutes=-45)], [30.5, -0.75]),
    "date": ([date(1965, 3, 4), FAR.date()], [datetime(1965, 3, 4), FAR]),
    "time": ([time(18, 30), time(6)], [18.5, 6]),
}


@pytest.mark.parametrize("kind", TYPED)
def test_values_are_kept_in_every_container(tmp_path, kind):
    cells, values = TYPED[kind]
    # The other column shows a decimal comma, which is nothing to cells that are not text.
    columns = {"x": [*cells, None], "other": ["1,5", "2,5", "3,5"]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    mixed = pd.DataFrame(columns | {"x": [*cells, "n/a"]})
    for data in (tmp_path / "t.parquet", pa.table(columns), pd.DataFrame(columns), mixed):
        assert read_table(data, ReadOptions()).typed["x"].dropna().tolist() == values


def test_a_categorical_is_a_category_whatever_its_values(tmp_path):
    frame = pd.DataFrame({"text": ["1", "2", "1"], "whole": [1, 2, 1]}).astype("category")
    frame.to_parquet(tmp_path / "t.parquet")
    frame["band"] = pd.cut([1, 5, 9], [0, 3, 10])
    for data in (frame, tmp_path / "t.parquet"):
        table = read_table(data, ReadOptions())
        assert {spec.type for spec in table.columns.values()} == {"category"}
        assert table.typed["whole"].tolist() == ["1", "2", "1"]


def copied(data, output):
    specs = list(read_table(data, ReadOptions()).columns.values())
    with table_writer(output) as write:
        for batch in read_batches(data, specs, {}, ReadOptions()):
            write(batch.as_written(), batch.verbatim)
    return output


def test_spark_timestamps_do_not_overflow(tmp_path):
    table = pa.table({"valid_to": [FAR, datetime(1500, 1, 1, 9)]})
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert (
        copied(path, tmp_path / "o.csv").read_text()
        == "valid_to\n9999-12-31\n1500-01-01 09:00:00\n"
    )


def test_parquet_output_keeps_the_schema(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BATCH_CELLS", 1)
    ends = {
        pa.decimal128(18, 2): (Decimal("9.99"), Decimal("10.00")),
        pa.int8(): (None, 3),
        pa.uint64(): (1, 2**63 + 1),
        pa.float32(): (0.1, None),
        pa.string(): (None, "=A(1)"),
        pa.binary(): (b"\xff", b""),
        pa.bool_(): (None, True),
        pa.date32(): (date(2021, 3, 4), None),
        pa.time64("us"): (time(9), None),
        pa.timestamp("ns", "Asia/Tokyo"): (1, 2),
        pa.duration("ms"): (1, 2),
        pa.dictionary(pa.int32(), pa.string()): ("a", "b"),
        pa.list_(pa.int32()): ([], [1, None]),
        pa.struct({"a": pa.date32()}): (None, {"a": date(2021, 3, 4)}),
        pa.null(): (None, None),
    }
    columns = {str(kind): pa.array([a] * 1500 + [b], kind) for kind, (a, b) in ends.items()}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    before = pq.read_table(tmp_path / "t.parquet")
    after = pq.read_table(copied(tmp_path / "t.parquet", tmp_path / "o.parquet"))
    assert (after.schema, after.to_pylist()) == (before.schema, before.to_pylist())
    for name in ("o.csv", "o.xlsx"):
        back = read_table(copied(tmp_path / "t.parquet", tmp_path / name), ReadOptions())
        assert back.typed["decimal128(18, 2)"].iloc[[0, -1]].tolist() == [9.99, 10]


def test_a_workbook_says_what_it_hides(tmp_path):
    book = openpyxl.Workbook()
    old, now = book.active, book.create_sheet("now")
    for number in range(40):
        old.append([number, 2, 3] if number else ["x", "y", "cost"])
    for row in (["x", "y", "cost"], [1, 5, timedelta(hours=30)], [2, 4, time(6, 15)], [7, 4, None]):
        now.append(row)
    book.active, old.sheet_state = 1, "hidden"
    now.row_dimensions[3].hidden = now.column_dimensions["C"].hidden = True
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ReadOptions(), "y")
    assert table.typed["cost"].dropna().tolist() == [30, 6.25]
    sheets, cells = (finding.message for finding in table.findings)
    assert "Sheet (hidden)" in sheets and "rows 3 and columns cost" in cells
    assert len(read_table(tmp_path / "t.xlsx", ReadOptions(sheet="Sheet")).raw) == 39

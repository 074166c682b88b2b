import csv
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.reading.outputs import workbook
from foldwise.reading.writing import table_writer

TEXTS = [
    "=1+1",
    "{=A1}",
    "007",
    ' a, "b" ',
    "two\r\nlines",
    "http://a.example",
    "東京",
    "1.50",
    "<r>&</r>",
]
FRAME = pd.DataFrame({"=name": TEXTS, "p": np.random.default_rng(0).random(len(TEXTS))})


def written(path, *frames, **options):
    with table_writer(path, **options) as write:
        for frame in frames:
            write(frame)
    return path


@pytest.mark.parametrize("name", ["t.csv", "t.CSV.gz", "t.tsv", "t.parquet"])
def test_batches_come_back_exactly(tmp_path, name):
    path = written(tmp_path / "new" / name, FRAME[:0], FRAME[:3], FRAME[3:])
    separator = "\t" if name == "t.tsv" else ","
    back = pd.read_parquet(path) if name == "t.parquet" else pd.read_csv(path, sep=separator)
    pd.testing.assert_frame_equal(back, FRAME, rtol=1e-15)
    assert list(path.parent.iterdir()) == [path]


def test_csv_keeps_repeated_names_and_quotes_only_where_needed(tmp_path):
    frame = pd.DataFrame([["x", None, 3.0, True, "a,b"]], columns=["a", "a", "", "b", "c"])
    path = written(tmp_path / "t.csv", frame)
    assert path.read_text() == 'a,a,,b,c\nx,,3,True,"a,b"\n'
    with path.open(newline="") as file:
        assert next(csv.reader(file)) == list(frame.columns)


def test_text_stays_text_in_a_workbook(tmp_path):
    sheet = openpyxl.load_workbook(written(tmp_path / "t.xlsx", FRAME[:3], FRAME[3:])).active
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    values = [cell.value.replace("_x000D_", "\r") for cell in sheet["A"]]
    assert values == ["=name", *TEXTS]


def test_a_workbook_gets_numbers_and_dates_where_nothing_is_lost(tmp_path):
    cells = ["39.1", 2**62 + 1, pd.Timestamp("2021-03-04 05:06"), np.nan, np.inf, True]
    path = written(tmp_path / "t.xlsx", pd.DataFrame([cells]))
    assert [cell.value for cell in openpyxl.load_workbook(path).active[2]] == [
        *(39.1, str(2**62 + 1), datetime(2021, 3, 4, 5, 6), None, "inf", True)
    ]


def test_a_column_of_mixed_values_is_text_in_parquet(tmp_path):
    path = written(tmp_path / "t.parquet", pd.DataFrame({"x": [1.5, "n/a"]}))
    assert pd.read_parquet(path)["x"].tolist() == ["1.5", "n/a"]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, name):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), table_writer(path) as write:
        write(FRAME)
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_the_input_is_never_overwritten_under_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("old")
    (tmp_path / "link.csv").symlink_to(source)
    for name in ("in.csv", "link.csv"):
        with pytest.raises(InputError, match="is the input"):
            written(tmp_path / name, FRAME, never_over=[FRAME, source])
    assert source.read_text() == "old"


def test_what_cannot_be_written_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 5)
    (tmp_path / "file").touch()
    for name, frame, cause in [
        ("t.txt", FRAME, r"\.csv"),
        ("file/t.csv", FRAME, "cannot be written"),
        ("t.xlsx", FRAME, "5 rows"),
        ("t.xlsx", pd.DataFrame({"x": ["a" * 40_000]}), "32,767"),
    ]:
        with pytest.raises(InputError, match=cause):
            written(tmp_path / name, frame)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]

import csv
import subprocess
import sys
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sqlalchemy

from foldwise import InputError
from foldwise.reading import ReadOptions, read_table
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


def test_the_output_may_not_become_a_part_of_the_input(tmp_path):
    for source in (tmp_path, tmp_path / "*.csv", tmp_path / "**" / "*.csv"):
        with pytest.raises(InputError, match="is the input"):
            written(tmp_path / "out.csv", FRAME, never_over=[source])
    assert written(tmp_path / "out" / "t.csv", FRAME, never_over=[tmp_path / "*.csv"]).exists()


def test_a_later_batch_widens_a_parquet_column(tmp_path):
    first = pd.DataFrame({"a": [None], "b": [1], "c": [Decimal("9.9")], "d": [1]})
    second = pd.DataFrame({"a": [2.5], "b": [1.5], "c": [Decimal("10.25")], "d": ["n/a"]})
    back = pd.read_parquet(written(tmp_path / "t.parquet", first, second))
    assert back.iloc[1].tolist() == second.iloc[0].tolist()
    assert back.iloc[0, 1:].tolist() == [1, Decimal("9.9"), "1"]


FORMULAS = [
    *('=HYPERLINK("http://a.example")', "+SUM(A1)", "@SUM (1)", "-1+abs(2)", "\t=now ()"),
    *("=cmd|' /C calc'!A0", "-2+3+cmd|' /C calc'!A0", "='[b.xlsx]S'!A1", "＝SUM(1)"),
]
HARMLESS = ["+81 3 1234 5678", "+1 (555) 010-0000", "@ann", "@ann (work)", "-5", "- great!", "=)"]


def test_only_text_that_would_run_is_escaped_in_csv(tmp_path):
    cells = FORMULAS + HARMLESS
    with table_writer(tmp_path / "t.csv") as write:
        write(pd.DataFrame({"=as(written)": cells, "=typed(text)": cells}), verbatim=1)
    back = pd.read_csv(tmp_path / "t.csv").to_dict("list")
    escaped = [f"'{cell}" for cell in FORMULAS] + HARMLESS
    assert back == {"=as(written)": cells, "'=typed(text)": escaped}
    [finding] = write.findings
    assert finding.code == "escaped_formulas" and f"{len(FORMULAS) + 1} cells" in finding.message


WRITE_AND_WAIT = """
import sys, pandas
from foldwise.reading.writing import table_writer
with table_writer(sys.argv[1]) as write:
    write(pandas.DataFrame({"a": [1]}))
    print(flush=True)
    input()
"""


def test_what_a_kill_left_is_swept_and_what_is_being_written_is_not(tmp_path):
    command = [sys.executable, "-c", WRITE_AND_WAIT, tmp_path / "other.xlsx"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        [draft] = tmp_path.glob("*.part")
        written(tmp_path / "t.csv", FRAME)
        assert draft.exists()
        other.kill()
    for name in (".foldwise-0123456789ab.part", "download.part"):
        (tmp_path / name).touch()
    written(tmp_path / "t.csv", FRAME)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["download.part", "t.csv"]


def test_a_bucket_gets_the_whole_file_or_none(bucket):
    files, name = bucket
    with pytest.raises(KeyboardInterrupt), table_writer(f"s3://{name}/t.csv") as write:
        write(FRAME)
        raise KeyboardInterrupt
    assert not files.find(name)
    written(f"s3://{name}/t.csv", FRAME[:2], FRAME[2:])
    assert read_table(f"s3://{name}/t.csv", ReadOptions()).raw["=name"].tolist() == TEXTS
    with pytest.raises(InputError, match="is the input"):
        written(f"s3://{name}/t.csv", FRAME, never_over=[f"s3://{name}/"])


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """A database's URL, and a function that runs SQL there."""
    is_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/t.db" if is_sqlite else request.getfixturevalue("postgres")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)

    def run(sql):
        with engine.begin() as connection:
            result = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
            return result.all() if result.returns_rows else None

    return url, run


def test_names_and_values_reach_a_database_as_they_are(database):
    url, run = database
    name = 'x"; drop table y; --%s'
    values = ["'); --", 2**60, 0.5, Decimal("9.99"), datetime(2021, 3, 4, 9), timedelta(hours=3)]
    frame = pd.DataFrame(
        [values, [None] * 6], columns=[name, "a", "A", ":b", "%(c)s", "d"], dtype=object
    )
    written(url, frame, table=name)
    first, blank = run('select * from "x""; drop table y; --%s"')
    assert (first[:3], float(first[3]), set(blank)) == (tuple(values[:3]), 9.99, {None})
    back = read_table(url, ReadOptions(table=name))
    assert list(back.columns) == [name, "a", "A_", ":b", "%(c)s", "d"]
    assert back.typed.iloc[0, 4:].tolist() == [values[4], 3]


def test_only_a_table_that_foldwise_wrote_is_replaced(database):
    url, run = database
    written(url, FRAME[["p"]], table="scores")
    written(url, FRAME, table="scores")
    run("create view best as select p from scores")
    written(url, FRAME[:2], table="scores")
    assert run("select count(*) from best") == [(2,)]
    run("drop view best")
    run("alter table scores rename to kept")
    run("create table scores as select 1 as mine")
    for table in ("scores", "kept"):
        with pytest.raises(InputError, match="foldwise did not write it"):
            written(url, FRAME, table=table)
    assert run("select * from scores") == [(1,)]


def test_a_failed_write_leaves_the_old_rows(database):
    url, run = database
    written(url, pd.DataFrame({"a": [1, 2]}), table="whole")
    run("create unique index one_each on whole (a)")
    with pytest.raises(InputError, match="cannot be written"):
        written(url, pd.DataFrame({"a": [*range(20_000), 5]}), table="whole")
    assert run("select a from whole order by a") == [(1,), (2,)]


def test_a_database_and_a_table_go_together(tmp_path):
    with pytest.raises(InputError, match="--output-table"):
        written(tmp_path / "t.db", FRAME)
    with pytest.raises(InputError, match="needs a database"):
        written(tmp_path / "t.csv", FRAME, table="t")

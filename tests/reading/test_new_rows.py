"""Rows for a test or a prediction are read as the training rows were."""

import pandas as pd
import pytest

from foldwise import InputError
from foldwise.reading import ReadOptions, read_batches, read_like
from foldwise.reading.sources import delimited, grid

TRAINING = """size;day;zip;colour;y
1,5;24/03/2021;00501;Red;a
2,25;03/04/2021;02134;Blue;b
-200;05/04/2021;00501;Red;a
"""


@pytest.fixture
def like(read, saved):
    trained = read(TRAINING, missing="size=-200")
    *needed, target = trained.columns.values()

    def read_new(content, reader=read_like, **options):
        path = saved(content, "new.csv")
        return reader(path, needed, trained.layout, ReadOptions(**options), [target])

    return read_new


def test_one_ambiguous_row_is_read_by_the_stored_decisions(like):
    table = like("size;day;zip;colour\n1,234;03/04/2021;501;RED\n")
    assert table.typed.loc[2].tolist() == [1.234, pd.Timestamp("2021-04-03"), "00501", "Red"]
    assert table.raw.loc[2].tolist() == ["1,234", "03/04/2021", "501", "RED"]
    assert not table.findings


def test_reordered_extra_respelled_and_empty_columns(like):
    table = like("Title\nY,note, COLOUR ,zip,day,size\nb,hi,Green,,,-200\na,,Red,,,3\n")
    assert list(table.typed) == ["size", "day", "zip", "colour", "y"]
    assert list(table.as_written()) == ["Y", "note", " COLOUR ", "zip", "day", "size"]
    assert table.typed["colour"].tolist() == ["Green", "Red"]
    assert table.typed.isna().sum().tolist() == [1, 2, 2, 0, 0]


def test_cells_that_prove_another_convention_are_read_by_it(like):
    table = like("size,day,zip,colour\n1.234,03/04/2021,1,Red\n2.5,03/24/2021,1,Red\n")
    assert table.typed.iloc[0, :2].tolist() == [1.234, pd.Timestamp("2021-03-04")]
    assert [(each.code, each.columns) for each in table.findings] == [
        ("assumed_format", ["size", "day"])
    ]


def test_dates_that_training_gave_no_order_to_need_the_option(read, saved):
    specs = list(read("day,n\n2021-03-04,1\n").columns.values())
    path = saved("day,n\n03/04/2021,1\n")
    with pytest.raises(InputError, match="--day-first"):
        read_like(path, specs, {}, ReadOptions())
    assert read_like(path, specs, {}, ReadOptions(date_order="dmy")).typed["day"][2].month == 4


def test_no_rows(like):
    [table] = like("size;day;zip;colour\n", read_batches)
    assert list(map(str, table.typed.dtypes)) == ["float64", "datetime64[us]", "str", "str"]
    assert table.typed.empty


def test_an_absent_column_is_named(like):
    with pytest.raises(InputError, match=r"(?s)'colour'.*Did you mean 'color'"):
        like("size;day;zip;color\n1;;1;Red\n")


def test_a_table_without_a_header_lends_its_names(read, saved):
    trained = read("a,1.5,2\nb,2.5,3\n", "y", names="y,p,q")
    specs = [trained.columns["p"], trained.columns["q"]]
    for content in ("a,7.5,8\n", "7.5,8\n", "q,p\n8,7.5\n"):
        table = read_like(saved(content), specs, trained.layout, ReadOptions())
        assert table.typed.to_numpy().tolist() == [[7.5, 8]]


def test_a_single_column_with_decimal_commas(read, saved):
    trained = read("x;y\n1,5;a\n2,5;b\n")
    table = read_like(saved("x\n3,5\n4,5\n"), [trained.columns["x"]], trained.layout, ReadOptions())
    assert table.typed["x"].tolist() == [3.5, 4.5]


@pytest.mark.parametrize("rows", ["Good,1\nPoor,2\nAverage,3", "fine,\n\n#great,\n(sic),"])
def test_no_new_row_is_taken_for_a_footer(read, saved, rows):
    trained = read("word,n\nGood,1.5\nAverage,2\nPoor,7\n")
    specs = list(trained.columns.values())
    assert len(read_like(saved(f"word,n\n{rows}"), specs, trained.layout, ReadOptions()).raw) == 3


def test_batches_add_up_to_the_whole_and_the_last_has_the_findings(like, monkeypatch):
    rows = [f"{at},5;03/04/2021;501;Red" if at % 100 else "oops;;;Red" for at in range(1, 501)]
    content = "\n".join(["size;day;zip;colour", *rows, "Total;;9;"])
    whole = like(content)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(grid, "FOOTER_ROWS", 50)
    *earlier, last = batches = list(like(content, read_batches))
    assert len(earlier) > 2 and not any(batch.findings for batch in earlier)
    pd.testing.assert_frame_equal(pd.concat(batch.typed for batch in batches), whole.typed)
    assert last.findings == whole.findings and len(whole.typed) == 500
    assert "5 cells" in last.findings[-1].message

import io

import numpy as np
import pandas as pd
import pytest

from foldwise.reading import ReadOptions, read_table
from foldwise.runtime.cells import ColumnSpec, MissingColumns, typed_rows
from foldwise.runtime.dates import AmbiguousDate

TEXT = """code,part,grade,country,flag,word, padded ,twin,twin,day
007,7,1.50,US,TRUE,true,1,a,c,20210324
012,012,2.0,NA,FALSE,false,2.5,b,d,20210325
,A3,y,DE,,maybe,inf,a,c,
007,7,1.50,US,TRUE,true,1,a,c,20210324
"""


def test_whatever_pandas_makes_of_a_row_is_typed_as_its_text_was(tmp_path):
    (tmp_path / "t.csv").write_text(TEXT)
    table = read_table(tmp_path / "t.csv", ReadOptions(types={"day": "datetime"}))
    specs, (header, *rows) = list(table.columns.values()), TEXT.splitlines()
    assert table.typed.iloc[1].tolist()[:6] == ["012", "012", "2.0", "NA", 0, "false"]
    for chosen in ([0], [1], [2], [0, 1, 2, 3]):
        frame = pd.read_csv(io.StringIO("\n".join([header, *(rows[at] for at in chosen)])))
        expected = table.typed.iloc[chosen].reset_index(drop=True)
        pd.testing.assert_frame_equal(typed_rows(frame, specs), expected)


def test_a_number_that_two_codes_could_have_been_is_neither():
    spec = ColumnSpec("x", "category", levels=["007", "07", "1234567890123456789"])
    cells = pd.DataFrame({"x": [7, 1234567890123456788]})
    assert typed_rows(cells, [spec])["x"].tolist() == ["7", "1234567890123456788"]


@pytest.mark.parametrize("cells", [[None], [np.nan], [pd.NaT], [""], []])
def test_blank_columns_of_any_dtype_keep_their_types(cells):
    dtypes = {"number": "float64", "boolean": "float64", "datetime": "datetime64[us]"}
    dtypes |= {"category": "str", "text": "str", "identifier": "str", "empty": "float64"}
    raw = pd.DataFrame(dict.fromkeys(dtypes, cells), index=[9] * len(cells))
    typed = typed_rows(raw, [ColumnSpec(kind, kind) for kind in dtypes])
    assert typed.dtypes.astype(str).to_dict() == dtypes
    assert typed.isna().all().all() and typed.index.equals(raw.index)


def test_a_stored_number_is_not_read_by_the_decimal_mark_of_texts():
    raw = pd.DataFrame({"x": [1.234, "1.234", "1,234"]})
    typed = typed_rows(raw, [ColumnSpec("x", "number", decimal=",")])
    assert typed["x"].tolist() == [1.234, 1234, 1.234]


def test_absent_columns_are_named_and_a_namesake_does_not_stand_in():
    specs = [ColumnSpec("a", "number", has_namesake=True), ColumnSpec("b_c", "number")]
    with pytest.raises(MissingColumns) as error:
        typed_rows(pd.DataFrame({"A": [1], "B C": [2]}), specs)
    assert error.value.names == ["a"]


def test_a_date_in_an_unknown_order_is_never_guessed():
    with pytest.raises(AmbiguousDate, match="03/04/2021"):
        typed_rows(pd.DataFrame({"x": ["03/04/2021"]}), [ColumnSpec("x", "datetime")])

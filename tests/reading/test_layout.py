"""Where the table is in a file: its delimiter, its header and its last row."""

import gzip

import pandas as pd
import pytest

from foldwise import InputError
from foldwise.reading.sources import delimited

HEADER = "city,size,price"
ROWS = [
    f"{['Oslo', 'Lima', 'Kyoto'][i % 3]},{i * 7 % 11 + 0.5},{i * 37 % 23 + 10}" for i in range(20)
]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
BODY = "\n".join(ROWS) + "\n"
SUMS = ",".join(str(sum(float(row.split(",")[at]) for row in ROWS)) for at in (1, 2))


def codes(table):
    return [finding.code for finding in table.findings]


def with_rows(*rows, at=5):
    return "\n".join([HEADER, *ROWS[:at], *rows, *ROWS[at:]])


SAME_TABLE = {
    "semicolons": (CLEAN.replace(",", ";"), []),
    "tabs": (CLEAN.replace(",", "\t"), []),
    "bars": (CLEAN.replace(",", "|"), []),
    "spaces": (CLEAN.replace(",", "  "), []),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), []),
    "old Mac line ends": (CLEAN.replace("\n", "\r"), []),
    "byte-order mark": ("\ufeff" + CLEAN, []),
    "UTF-16": (CLEAN.encode("utf-16"), []),
    "gzip": (gzip.compress(CLEAN.encode()), []),
    "padding": (CLEAN.replace(",", " , "), []),
    "padding before quotes": (
        "\n".join(f'"{r}"'.replace(",", '", "') for r in [HEADER, *ROWS]),
        [],
    ),
    "trailing commas": (CLEAN.replace("\n", ",\n"), []),
    "trailing comma in the header": (f"{HEADER},\n{BODY}", []),
    "trailing commas in the rows": (f"{HEADER}\n" + BODY.replace("\n", ",\n"), []),
    "starts at B3": (",,,\n,,,\n" + "".join(f",{row}\n" for row in [HEADER, *ROWS]), []),
    "empty rows": (with_rows("", "  ", ",,") + "\n\n,,\n", []),
    "title": (f"Prices 2024\n\n{CLEAN}", ["skipped_rows"]),
    "padded title": (f"Prices,,\nby city,,\n{CLEAN}", ["skipped_rows"]),
    "details": (f"Source,Bureau\nDate,2024-01-31\nRows,20\n\n{CLEAN}", ["skipped_rows"]),
    "comments": (f"# made by hand, at noon\n{CLEAN}", ["skipped_rows"]),
    "Excel's hint": (f"sep=,\n{CLEAN}", ["skipped_rows"]),
    "groups above": (f"Place,Measures,\n{CLEAN}", ["skipped_rows"]),
    "units": (f"{HEADER}\n,m2,USD\n{BODY}", ["skipped_rows"]),
    "units and dashes": (f"{HEADER}\n-,-,USD\n{BODY}", ["skipped_rows"]),
    "wide title": (f"Prices,made 2024-01-31,by us\n{CLEAN}", ["skipped_rows"]),
    "units in brackets": (f"{HEADER}\n(name),(m2),(USD)\n{BODY}", ["skipped_rows"]),
    "repeated header": (with_rows(HEADER), ["skipped_rows"]),
    "note": (f"{CLEAN}\nFigures are rounded\n", ["skipped_rows"]),
    "padded note": (f"{CLEAN}Source: the bureau,,\n", ["skipped_rows"]),
    "legend": (
        f"{CLEAN}\nsize: in m2\nprice: low, mid, high, top\n\nUs, 2001-25",
        ["skipped_rows"],
    ),
    "padded legend": (f"{CLEAN},,\nsize,square metres,\nprice,in dollars,\n", ["skipped_rows"]),
    "legend without a gap": (f"{CLEAN}Legend:,,\nOslo,the capital,\n", ["skipped_rows"]),
    "legend of codes": (f"{CLEAN},,\nCode,Meaning,\n1,small,\n2,large,\n", ["skipped_rows"]),
    "long legend": (f"{CLEAN}\n" + "A further note\n" * 130, ["skipped_rows"]),
    "note under a number": (f"{CLEAN},,\n,,Source: the bureau\n", ["skipped_rows"]),
    "commented names": ("# made, at noon\n#\n# " + CLEAN.replace(",", " "), []),
    "each row quoted as one cell": ("".join(f'"{row}"\n' for row in [HEADER, *ROWS]), []),
    "names made up by Spark": (f"_c0,_c1,_c2\n{CLEAN}", ["skipped_rows"]),
    "a total in Polish": (f"{CLEAN}Razem,1,2\n", ["totals_row"]),
    "made-up names": (f"Column1,Column2,Column3\nStatement,,\n{CLEAN}", ["skipped_rows"]),
    "invisible characters": (CLEAN.replace("5,", "5\u200b,").replace("ty", "ty\u200e"), []),
    "a total in Chinese": (f"{CLEAN}\n人民币合计,,123\n", ["totals_row"]),
    "totals": (f"{CLEAN}Total,{SUMS}\n", ["totals_row"]),
    "totals and a note": (f"{CLEAN}合計,{SUMS}\n\n注: 速報\n", ["skipped_rows", "totals_row"]),
    "totals without a label": (f"{CLEAN},{SUMS}\n", ["totals_row"]),
    "totals first": (f"{HEADER}\nWorld,{SUMS}\n{BODY}", ["totals_row"]),
}


@pytest.mark.parametrize("case", SAME_TABLE)
def test_a_file_as_people_save_it_gives_the_clean_table(read, case):
    content, expected = SAME_TABLE[case]
    table = read(content)
    assert table.fingerprint == read(CLEAN).fingerprint
    assert codes(table) == expected


def test_the_clean_table_is_what_pandas_reads(read, saved):
    expected = pd.read_csv(saved(CLEAN, "clean.csv"), dtype={"price": float})
    pd.testing.assert_frame_equal(read(CLEAN).typed.reset_index(drop=True), expected)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    table = read('Title\n\nname,n\n"two\nlines",1\n\nb,2\n')
    assert table.raw["name"].to_dict() == {4: "two\nlines", 6: "b"}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp932", ["東京都", "大阪府", "北海道"]),
        ("cp1252", ["Zürich", "Besançon", "São Tomé"]),
        ("cp1252", ["£ band", "°C band", "none"]),
        ("utf-8", ["é", "−", "a"]),
    ],
)
def test_encodings(read, encoding, words):
    text = CLEAN.replace("Oslo", words[0]).replace("Lima", words[1]).replace("Kyoto", words[2])
    table = read(text.encode(encoding))
    assert (table.layout["encoding"], table.typed["city"].tolist()[:3]) == (encoding, words)


def test_the_encoding_can_be_named_and_a_wrong_name_is_refused(read):
    data = CLEAN.replace("Oslo", "Москва").encode("cp1251")
    assert read(data, encoding="cp1251").typed["city"].iloc[0] == "Москва"
    with pytest.raises(InputError, match="--encoding"):
        read(data, encoding="utf-8")


@pytest.mark.parametrize(
    "body",
    [
        BODY,
        "1.5,2,3\n2.5,1,4\n0.5,7,1\n",
        "p,x,s\ne,x,s\ne,b,y\np,x,y\np,b,s\ne,x,s\n",
        "Ann,ann@a.org,A1\nBob,bob@b.org,B2\nCy,cy@c.org,C3\n",
        "?,2021-03-04,7\nred,2021-03-05,8\nred,2021-03-06,2\n",
    ],
)
def test_a_file_without_a_header_is_refused_with_advice_that_works(read, body):
    with pytest.raises(InputError, match=r"(?s)no header.*--names.*--no-header"):
        read(body)
    assert read(body, names="a,b,c").raw.shape == (body.count("\n"), 3)
    assert list(read(body, no_header=True).columns) == ["column_1", "column_2", "column_3"]
    assert len(read(body, header_row=1).raw) == body.count("\n") - 1


@pytest.mark.parametrize("names", ["city,2019,2020", "city,1,2", "0,1,2", "city,10,price"])
def test_numeric_names(read, names):
    assert list(read(f"{names}\n{BODY}").columns) == names.split(",")


def test_given_names_replace_a_header_and_must_fit(read):
    assert read(CLEAN, names="a,b,c").raw.shape == (20, 3)
    with pytest.raises(InputError, match="2 names for 3 columns"):
        read(BODY, names="a,b")


def test_awkward_names_stay_as_written_and_repeats_are_numbered_as_pandas_does(read):
    table = read('a,A,a, b ,"[c]{}:,""%",,a.1\n1,2,3,4,5,6,7\n2,3,4,5,6,7,8\n')
    assert list(table.columns) == ["a", "A", "a.2", "b", '[c]{}:,"%', "Unnamed: 5", "a.1"]
    assert list(table.as_written()) == ["a", "A", "a", " b ", '[c]{}:,"%', "", "a.1"]
    assert (table.column("A"), table.column(" B")) == ("A", "b")
    assert (codes(table), table.layout["written_as"]) == (["renamed_columns"], {"b": " b "})


def test_an_unknown_column_gets_the_nearest_name(read):
    with pytest.raises(InputError, match="Did you mean 'price'"):
        read(CLEAN, target="prize")


def test_rows_of_a_header_tell_repeated_names_apart(read):
    table = read(f"city,wind,wind\n,,quality\n{BODY}")
    assert (list(table.columns), len(table.raw)) == (["city", "wind", "wind quality"], 20)
    table = read(",2023 sales,,2024 sales,\nshop,low,high,low,high\n" + "a,1,2,3,4\n" * 3)
    assert list(table.columns)[1::3] == ["2023 sales low", "2024 sales high"]


def test_row_names_without_a_place_in_the_header(read):
    table = read("size,price\n" + "".join(f"r{at},{at % 3},{at % 5}\n" for at in range(12)))
    assert list(table.columns) == ["Unnamed: 0", "size", "price"]


@pytest.mark.parametrize("row", ["Oslo,NA,NA", "Bern,,", "Oslo,unknown,3", "Total,3,Oslo"])
def test_odd_rows_of_values_are_kept_at_either_end(read, row):
    assert len(read(f"{HEADER}\n{row}\n{BODY}{row.replace('Total', 'Rome')}\n").raw) == 22


def test_skipped_rows_can_be_kept(read):
    assert len(read(f"{CLEAN}Total,{SUMS}\n", last_row=22).raw) == 21
    assert len(read(f"{HEADER}\n,m2,USD\n{BODY}", first_row=2).raw) == 21
    assert read(CLEAN, first_row=4, last_row=6).raw.index.tolist() == [4, 5, 6]


def test_a_long_row_is_refused_until_it_is_left_out(read):
    content = with_rows("Paris, Texas,1.5,20")
    with pytest.raises(InputError, match=r"(?s)Row 7 has 4 cells.*--skip-ragged"):
        read(content)
    table = read(content, skip_ragged=True)
    assert (table.fingerprint, codes(table)) == (read(CLEAN).fingerprint, ["ragged_rows"])


def test_a_short_row_is_padded_and_reported(read):
    table = read(with_rows("Oslo,1.5"))
    assert table.raw.loc[7].tolist() == ["Oslo", "1.5", ""]
    assert [(f.code, f.severity, "7" in f.message) for f in table.findings] == [
        ("ragged_rows", "warning", True)
    ]


@pytest.mark.parametrize("rows", [['"Oslo,1,2'], ['"Oslo,1,2', "Lima,1,2", '"Rome",1,2']])
def test_a_quote_that_is_never_closed_swallows_no_rows(read, rows):
    with pytest.raises(InputError, match="quotation mark in row 7"):
        read(with_rows(*rows))


def test_blocks_may_end_anywhere(read, monkeypatch):
    content = with_rows('"a\r\nb, ""c""",1,2', '5" disk,1,2', "", '"d\n\n",3,4') + f"\nTotal,{SUMS}"
    whole = read(content)
    assert whole.raw["city"].tolist()[5:8] == ['a\r\nb, "c"', '5" disk', "d\n\n"]
    for size in range(1, 40, 3):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
        pd.testing.assert_frame_equal(read(content).raw, whole.raw, check_index_type=False)


@pytest.mark.parametrize(
    ("encoding", "names", "words"),
    [
        ("cp1251", "город,размер,цена", ["Москва", "Самара", "Казань"]),
        ("gbk", "城市,面积,价格", ["北京", "上海", "广州"]),
        ("cp950", "城市,面積,價格", ["台北", "高雄", "台中"]),
        ("cp949", "도시,면적,가격", ["서울", "부산", "대구"]),
    ],
)
def test_a_file_that_is_not_unicode_shows_its_words(read, encoding, names, words):
    body = BODY.replace("Oslo", words[0]).replace("Lima", words[1]).replace("Kyoto", words[2])
    data = f"{names}\n{body}".encode(encoding)
    table = read(data)
    [finding] = table.findings
    assert (list(table.columns), table.typed.iloc[:3, 0].tolist()) == (names.split(","), words)
    assert words[0] in finding.message and "--encoding" in finding.message
    for unknown in (lambda: read(data, "cost"), lambda: table.column("cost")):
        with pytest.raises(InputError, match=rf"(?s)no column 'cost'.*{words[0]}.*--encoding"):
            unknown()


def test_the_only_letters_outside_ascii_may_come_late(read):
    assert read(CLEAN + BODY * 4000 + "Zürich,1,2\n").typed["city"].iloc[-1] == "Zürich"


def test_three_rows_of_names(read):
    rows = "Nr,A,,,,B,\n,first,,second,,first,\n,now,before,now,before,now,before\n"
    table = read(rows + "".join(f"{at},5,{at % 3},4,3,2,1\n" for at in range(9)))
    assert list(table.columns)[::2] == ["Nr", "A first before", "A second before", "B first before"]


@pytest.mark.parametrize(
    "header",
    [",Men,,Women,\ncity,2019,2020,2019,2020", "city,Men,Men,Women,Women\n,2019,2020,2019,2020"],
)
def test_years_under_the_names_are_names(read, header):
    table = read(header + "".join(f"\n{row},{at},{at % 7}" for at, row in enumerate(ROWS)))
    assert list(table.columns) == ["city", "Men 2019", "Men 2020", "Women 2019", "Women 2020"]
    assert len(table.raw) == len(ROWS)


def test_a_row_of_years_among_years_is_a_row(read):
    rows = "".join(f"\n{1950 + at},{1990 + at % 7},{2000 + at % 3}" for at in range(20))
    assert len(read("year,year,year" + rows).raw) == 20


def test_made_up_names_above_a_table_of_words(read):
    table = read("Column1,Column2\nkind,state\n" + "in,open\nout,done\n" * 5)
    assert list(table.columns) == ["kind", "state"]
    assert len(read("Column1,Column2\n" + "in,open\nout,done\n" * 5).raw) == 10


@pytest.mark.parametrize(
    "header", ["From,2023-01-05\nTo,2023-02-05\nday,close", "day,close\nTicker,ABC\nDate,"]
)
def test_iso_dates_tell_the_rows_from_the_header(read, header):
    body = "".join(f"\n2023-01-{day},{day * 7 % 11}.5" for day in range(10, 30))
    assert read(header + body).fingerprint == read("day,close" + body).fingerprint


@pytest.mark.parametrize("days", ["1/22/20,1/23/20", "2020-01-22,2020-01-23"])
def test_dates_above_numbers_are_names(read, days):
    assert list(read(f"city,{days}\n{BODY}").columns) == ["city", *days.split(",")]


def test_bands_are_names_under_a_row_of_years(read):
    table = read(f"city,2016,2016\ncity,20-24,100+\n{BODY}")
    assert (list(table.columns), len(table.raw)) == (["city", "20-24", "100+"], 20)


@pytest.mark.parametrize("header", ['"size" "price"', "size price"])
def test_r_row_names_with_spaces(read, header):
    quote = '"' * header.startswith('"')
    table = read("\n".join([header, *(f"{quote}{n}{quote} {n / 2} {n % 3}" for n in range(1, 13))]))
    assert table.typed.iloc[0].tolist() == ["1", 0.5, 1] and table.typed.shape == (12, 3)

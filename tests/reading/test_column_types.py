"""What each column is, and what its cells mean."""

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError

RANDOM = np.random.default_rng(0)
NUMBERS = [f"{value:.1f}" for value in RANDOM.uniform(1, 50, 40)]


def finding(table, code):
    [found] = [each for each in table.findings if each.code == code]
    return found


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "-12,000", "3"], [1234.5, -12000, 3]),
        (["1.234,5", "1.000", "0,25"], [1234.5, 1000, 0.25]),
        (["1\xa0234,5", "1'000", "2"], [1234.5, 1000, 2]),
        (["950", "1,234", "12,500"], [950, 1234, 12500]),
        ([" $1,200 ", " $-   ", " $(4,533.75)", "-$3"], [1200, 0, -4533.75, -3]),
        (["(1,234)", "5-", "−2", "▲7"], [-1234, -5, -2, -7]),
        (["45%", "7.5 %"], [45, 7.5]),
        (["１２３", "－４．５", "1,200円"], [123, -4.5, 1200]),
        (["1,23,456", "1.5E+03", "+.5"], [123456, 1500, 0.5]),
        (["12.5 kg", "3 kg"], [12.5, 3]),
        (["USD 12.50", "USD 3"], [12.5, 3]),
        (["18:30", "6:15:00", "1:30 PM"], [18.5, 6.25, 13.5]),
        (["2 days 02:30:00", "-1 days +23:00:00", "1 day, 0:15:00"], [50.5, -1, 24.25]),
        (["1:02:30:00", "2d 00:15:00", "+01 06:00:00.000"], [26.5, 48.25, 30]),
        (["30:00.000", "7:30.000"], [0.5, 0.125]),
        (["1.234", "12.500"], [1.234, 12.5]),
    ],
)
def test_numbers(column, cells, values):
    assert column(cells).typed["x"].tolist() == values


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-03-24", "2021/3/24", "24/03/2021", "3/24/2021", "24.03.2021", "3/24/21"),
        *("24 Mar 2021", "March 24th, 2021", "24-Mar-21", "Wed, 24 Mar 2021", "24MAR2021"),
        *("2021年3月24日", "令和3年3月24日", "２０２１／０３／２４", "3/24/2021 12:00 AM"),
        *("20210324:0000", "2021-03-24-00:00:00", "20210324T090000+0900", "20210324_000000"),
        *("2021-03-24T09:00:00+09:00", "2021-03-23 19:00 -0500", "2021-03-24T00:00:00.000Z"),
        *("2021_03_24", "2021년 3월 24일", "2021. 3. 24.", "24. 03. 2021", "24. März 2021"),
        *("24 de marzo de 2021", "00:00 24/03/2021", "2021/3/24 上午 12:00:00"),
    ],
)
def test_dates(column, cell):
    assert column([cell, "", cell]).typed["x"].dropna().tolist() == [pd.Timestamp("2021-03-24")] * 2


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y%m%d-%H%M", "%Y-%m-%d_%H-%M-%S", "%Y:%m:%d %H:%M:%S", "%Y-%m-%dT%H", "%d.%m.%Y %H.%M"),
        *("%m/%d/%Y %I %p", "%d/%m/%Y %Hh%M", "%a %b %d %H:%M:%S +0000 %Y", "%c"),
        "%Y-%m-%d %H:%M:%S +0000 UTC",
    ],
)
def test_times_as_programs_write_them(column, spelling):
    times = pd.date_range("2021-03-02", periods=30, freq="29h")
    assert column(times.strftime(spelling)).typed["x"].tolist() == times.tolist()


@pytest.mark.parametrize("zone", ["EST", "CEST", "GMT+9"])
def test_a_zone_in_letters(column, zone):
    ahead = {"EST": -5, "CEST": 2, "GMT+9": 9}[zone]
    assert column([f"2021-03-24 12:00 {zone}"] * 2).typed["x"][2].hour == 12 - ahead


@pytest.mark.parametrize(
    "cell",
    [
        "2019Q2",
        "2019-Q2",
        "Q2 2019",
        "2019M04",
        "2019-W14",
        "2019 W14",
        "2019 Q2",
        "Apr-19",
        "201904",
    ],
)
def test_a_period_is_its_first_day(column, cell):
    assert column([cell] * 3, "period").typed["period"][2] == pd.Timestamp("2019-04-01")


def test_days_of_a_month_are_no_years(column):
    days = pd.date_range("2021-03-01", periods=60).strftime("%b-%d")
    assert column(list(days) * 3).columns["x"].type == "category"


@pytest.mark.parametrize("code", ["20210324-00{:02}", "RM1{:02}"])
def test_codes_are_no_times_and_no_money(column, code):
    assert column(map(code.format, range(1, 40))).columns["x"].type == "identifier"


@pytest.mark.parametrize(
    "cell", ["20210324", "44279", "1616544000", "1616544000000", "202103240000", "2021032400"]
)
def test_digits_are_dates_where_the_name_says_so(column, cell):
    assert column([cell] * 3, "start_date").typed.iloc[0, 0] == pd.Timestamp("2021-03-24")
    assert column([cell] * 3, "income").columns["income"].type == "number"


def test_a_day_that_does_not_exist_is_no_date(column):
    table = column([f"2021-02-{day}" for day in range(10, 30)])
    assert table.typed["x"].isna().tolist() == [False] * 19 + [True]
    assert "'2021-02-29'" in finding(table, "unreadable_cells").message


def test_ambiguous_numbers_are_refused_until_an_option_settles_them(column, read):
    cells = ["1,234", "12,500", "7,001"]
    with pytest.raises(InputError, match=r"(?s)'x'.*'1,234'.*--decimal \. if it separates thous"):
        column(cells)
    assert column(cells, decimal=".").typed["x"].iloc[0] == 1234
    assert column(cells, decimal=",").typed["x"].iloc[0] == 1.234
    with pytest.raises(InputError, match="--decimal"):
        read("x;y\n1.234;a\n12.500;b\n")


def test_ambiguous_dates_are_refused_until_an_option_settles_them(column):
    cells = ["03/04/2021", "05/06/2021", "01/02/2022"]
    with pytest.raises(InputError, match=r"(?s)'x'.*--day-first or --month-first"):
        column(cells)
    assert column(cells, date_order="dmy").typed["x"].iloc[0].month == 4
    assert column(cells, date_order="mdy").typed["x"].iloc[0].month == 3
    with pytest.raises(InputError, match="ambiguous"):
        column(["24/03/2021", "03/25/2021", *cells])


def test_one_telling_cell_or_another_column_settles_the_rest(column, read):
    assert column(["03/04/2021"] * 3000 + ["13/04/2021"]).typed["x"].iloc[0].month == 4
    table = read("a;b;c;d\n1,234;0,5;03/04/2021;24/04/2021\n2,500;1,25;05/04/2021;25/04/2021\n")
    assert (table.typed["a"].iloc[0], table.typed["c"].iloc[0].month) == (1.234, 4)
    assert [each.columns for each in table.findings] == [["a"], ["c"]]


def test_two_digit_years_go_where_they_keep_the_dates_together(column):
    days = pd.date_range("2021-03-01", periods=60)
    for pattern in ("%d/%m/%y", "%y/%m/%d"):
        assert column(days.strftime(pattern)).typed["x"].tolist() == days.tolist()


@pytest.mark.parametrize("words", ["TRUE false", "Yes No", "y n", "T F", "はい いいえ"])
def test_booleans(column, words):
    table = column(words.split() * 2)
    assert (table.columns["x"].type, table.typed["x"].tolist()) == ("boolean", [1, 0, 1, 0])


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012", "130"],
        ["1234567890123456789", "1234567890123456788"],
        ["US", "NA", "DE"],
        ["None", "Low", "High"],
        ["0", "1", "2", "3+"],
        ["t", "f", "y", "n"],
        ["AA", "Aa", "aa"],
        ["3 days", "2 weeks"],
        ["1.2.10", "1.3.11"],
    ],
)
def test_categories_are_kept_exactly(column, cells):
    table = column(cells * 10)
    assert (table.columns["x"].type, table.typed["x"].tolist()) == ("category", cells * 10)
    assert not table.findings


def test_na_among_words_is_missing(column):
    assert column(["male", "NA", "female", "?", " "]).typed["x"].isna().sum() == 3


def test_spellings_are_one_value_unless_the_case_is_kept(column):
    cells = ["Red", "red", "Red", "RED ", "Ｒｅｄ", "Blue"]
    table = column(cells)
    assert table.typed["x"].tolist() == ["Red"] * 5 + ["Blue"]
    assert "'red'" in finding(table, "merged_spellings").message
    assert column(cells, keep_case="x").typed["x"].nunique() == 5
    table = column(["Yes", "yes", "YES ", "No"])
    assert table.typed["x"].tolist() == [1, 1, 1, 0]
    assert finding(table, "merged_spellings").columns == ["x"]


def test_stray_cells_among_numbers_are_counted_and_shown(column):
    table = column([*NUMBERS, "<1.0", "<1.0", "?", "n/a", " ", "inf", "-Infinity"])
    assert table.typed["x"].dropna().tolist() == list(map(float, NUMBERS))
    assert "4 cells" in finding(table, "unreadable_cells").message
    assert "'<1.0', " in finding(table, "unreadable_cells").message
    assert "(2)" in finding(table, "infinite_values").message


@pytest.mark.parametrize("name", ["sales_to_date", "Salary at start date", "date_amount"])
def test_money_that_is_named_by_a_date_is_money(column, name):
    assert column([36400, 45146], name).columns[name].type == "number"
    assert column([36400, 45146], "valid_to_date").columns["valid_to_date"].type == "datetime"


@pytest.mark.parametrize(
    ("spellings", "factors"),
    [
        (["${}", "${}k", "${}m"], [1, 1e3, 1e6]),
        (["{}K", "{}M", "{}B"], [1e3, 1e6, 1e9]),
        (["{}万円", "{}円"], [1e4, 1]),
        (["{} kg", "{} kg", "{} g"], [1, 1, 1e-3]),
        (["{} days", "{} hours"], [24, 1]),
        (["${} Million", "${} B", "${}T"], [1e6, 1e9, 1e12]),
        (["₹{} Lac", "₹{} Cr"], [1e5, 1e7]),
        (["{}万元", "{}亿元"], [1e4, 1e8]),
        (["{}", "{}*", "{}[2]", "{} p"], [1, 1, 1, 1]),
    ],
)
def test_multiples_and_units_are_converted_where_certain(column, spellings, factors):
    table = column([each.format(number) for number in NUMBERS for each in spellings])
    expected = np.outer(list(map(float, NUMBERS)), factors).ravel()
    np.testing.assert_allclose(table.typed["x"], expected, rtol=1e-12)
    assert not table.findings


@pytest.mark.parametrize(
    ("first", "second", "kinds"),
    [
        ("${}", "€{}", "$, €"),
        ("USD {}", "EUR {}", "$, €"),
        ("{} kg", "{}00", "kg, plain numbers"),
        ("{} kg", "{} km", "kg, km"),
        ("{} CZK", "{} HUF", "CZK, HUF"),
        ("{} kmpl", "{} km/kg", "kmpl, km/kg"),
        ("{}%", "0.45", "%, plain fractions"),
    ],
)
def test_other_mixtures_block_until_answered(column, first, second, kinds):
    cells = [(first if at % 3 else second).format(n) for at, n in enumerate(NUMBERS)]
    table = column(cells)
    assert f"'x' mixes {kinds}" in finding(table, "mixed_units").message

    def blocks(table, used=("x",), kept=()):
        return any(each.severity == "blocker" for each in table.findings_for(used, kept))

    assert blocks(table)
    assert not (blocks(table, used=()) or blocks(table, kept=["x"]))
    assert not blocks(column(cells, types={"x": "number"}))


def test_codes_with_a_letter_are_no_multiples(column):
    assert column([*range(100, 900, 7), "12A", "12K"], "house").typed["house"].max() < 900
    seats = [f"{row}{letter}" for row in range(1, 20) for letter in "BKML"]
    assert column(seats * 3).columns["x"].type == "category"


@pytest.mark.parametrize(
    "markers",
    [["-999"], ["-99.9"], ["-200"] * 4, ["-998", "-999.0"], ["-32768"] * 3, ["-9", "-8"] * 3],
)
def test_a_negative_marker_is_missing_until_an_option_says_otherwise(column, markers):
    table = column(NUMBERS + markers)
    assert table.typed["x"].dropna().tolist() == list(map(float, NUMBERS))
    assert {each.code for each in table.findings} == {"missing_marker"}
    kept = column(NUMBERS + markers, not_missing=[f"X={marker}" for marker in markers])
    assert kept.typed["x"].notna().all() and not kept.findings


def test_a_marker_that_the_table_uses_counts_below_other_negatives(read):
    rows = [f"{n},{float(n) - 9:.1f},{float(n) * 10 - 300:.0f}" for n in NUMBERS]
    table = read("\n".join(["a,b,c", *rows, *["-200,-200,-200"] * 3]))
    assert table.typed.isna().sum().tolist() == [3, 3, 0]


def test_an_unmistakable_marker_counts_far_below_other_negatives(column):
    assert column([*NUMBERS, -12.5, *[-999] * 3]).typed["x"].min() == -12.5
    assert column([*NUMBERS, -800, 1500, *[-999] * 3]).typed["x"].min() == -999


@pytest.mark.parametrize("negatives", [["-200"], ["-999", "-3.5"], ["-37"] * 5])
def test_other_negative_values_are_values(column, negatives):
    assert column(NUMBERS + negatives).typed["x"].notna().all()


@pytest.mark.parametrize("marker", ["999", "9999"])
def test_a_marker_far_outside_is_reported_and_can_be_declared(column, marker):
    cells = NUMBERS + [marker] * 4 + [f"{marker}.0"]
    assert f"--missing {marker}" in finding(column(cells), "suspected_missing_marker").message
    for option in (marker, f"X={marker}"):
        table = column(cells, missing=option)
        assert (table.typed["x"].isna().sum(), table.findings) == (5, [])


@pytest.mark.parametrize("value", ["0", "-1", "50", "100"])
def test_a_floor_or_a_cap_is_no_marker(column, value):
    assert not column(NUMBERS + [value] * 9).findings


COUNTER = list(range(1, 201))
SCATTERED = RANDOM.choice(9_000_000, 200, replace=False) + 1000


@pytest.mark.parametrize(
    ("name", "cells", "otherwise"),
    [
        ("instant", COUNTER, "number"),
        ("instant", RANDOM.permutation(300)[:200], "number"),
        ("", COUNTER, "number"),
        ("No", COUNTER, "number"),
        ("PID", SCATTERED, "number"),
        ("passengerid", SCATTERED, "number"),
        ("Account number", SCATTERED, "number"),
        ("customer", [f"{n}-VHVEG" for n in SCATTERED], "text"),
        ("reference", [f"{10**18 + int(n)}" for n in SCATTERED], "category"),
    ],
)
def test_identifiers_and_what_they_are_if_kept(column, name, cells, otherwise):
    table = column(cells, name)
    name = name or "Unnamed: 0"
    assert table.columns[name].type == "identifier"
    assert table.typed[name].tolist() == list(map(str, cells))
    kept = table.keeping([name])
    assert kept.columns[name].type == otherwise
    assert (kept.typed[name].dtype == float) == (otherwise == "number")


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", RANDOM.normal(size=200), "number"),
        ("inhabitants", np.sort(SCATTERED), "number"),
        ("paid", SCATTERED, "number"),
        ("price index", SCATTERED, "number"),
        ("number of visits", SCATTERED, "number"),
        ("season", range(1900, 2020), "number"),
        ("age", range(18, 90), "number"),
        ("store_id", [n % 7 for n in COUNTER], "number"),
        ("Name", [f"Smith{n}, Mr. John" for n in COUNTER], "text"),
        ("blank", [""] * 9, "empty"),
    ],
)
def test_measurements_and_names_are_no_identifiers(column, name, cells, kind):
    assert column(cells, name).columns[name].type == kind


def test_types_can_be_overridden(column):
    assert column([1, 2, 1], types={"X": "category"}).typed["x"].tolist() == ["1", "2", "1"]
    assert column(COUNTER, types={"x": "number"}).columns["x"].type == "number"
    assert column(["007", "012"], types={"x": "number"}).typed["x"].tolist() == [7, 12]
    assert column([1, 2, 1], types={"x": "identifier"}).columns["x"].otherwise == "number"
    with pytest.raises(InputError, match="no column 'z'"):
        column([1, 2], types={"z": "text"})


def test_the_fingerprint_sees_every_cell_and_name(column):
    cells = [*NUMBERS * 100, "<1"]
    edits = [cells, [*cells[:-1], "<2"], [*cells[:-2], "1.25", "<1"], cells[::-1]]
    prints = {column(edit).fingerprint for edit in edits} | {column(cells, "y").fingerprint}
    assert len(prints) == 5

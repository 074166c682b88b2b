"""New cells mean what the training cells meant, or are refused by name, on every path."""

import json
import random
from dataclasses import asdict, fields, replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.reading import NewRows, ReadOptions, read_batches, read_table
from foldwise.runtime.cells import ColumnSpec, UnclearCells, typed_rows

SMALL, LARGE = np.linspace(0.5, 9.5, 37), np.linspace(950, 90_000, 37).round()
DAYS = pd.date_range("1960-01-01", "1990-01-01", freq="299D")
HOURS = pd.date_range("2021-03-01", periods=37, freq="23h")
TRAINED = {
    "German": [f"{value:.2f}".replace(".", ",") for value in SMALL],
    "German thousands": [f"{value:,.1f}".translate({44: 46, 46: 44}) for value in LARGE],
    "German wide": ["0,5", "2,25", "1.234,5", "9.000,0"],
    "plain": [f"{value:.0f}" for value in LARGE],
    "wide": [f"{value:.2f}" for value in [*SMALL, *LARGE]],
    "rates": [f"{value / 10:.3f}" for value in SMALL],
    "percent": [f"{10 * value:g}%" for value in SMALL],
    "dollars": [f"${value:,.0f}" for value in LARGE],
    "euro codes": [f"EUR {value}" for value in SMALL],
    "kg": [f"{value} kg" for value in SMALL],
    "durations": [str(pd.Timedelta(hours=10 * value)) for value in SMALL],
    "days": DAYS.strftime("%Y-%m-%d"),
    "births": (DAYS - pd.DateOffset(years=35)).strftime("%Y-%m-%d"),
    "local": HOURS.strftime("%Y-%m-%d %H:%M"),
    "Tokyo": HOURS.strftime("%Y-%m-%dT%H:%M+09:00"),
    "Berlin": [each.isoformat() for each in HOURS.tz_localize("UTC").tz_convert("Europe/Berlin")],
}
REFUSED = None
T = pd.Timestamp
CASES = [
    ("German", ["2.125"], [2.125]),
    ("German", ["2,125"], [2.125]),
    ("German", [2.125], [2.125]),
    ("German thousands", ["2.125"], [2125]),
    ("German thousands", ["2.125", "3.5"], [2.125, 3.5]),
    ("German wide", ["2.125"], REFUSED),
    ("plain", ["12,500"], [12_500]),
    ("plain", ["31.6k", "$1.2M", "-999"], [31_600, 1_200_000, np.nan]),
    ("plain", ["12 kg"], REFUSED),
    ("plain", ["$5", "€5"], REFUSED),
    ("wide", ["2,125"], REFUSED),
    ("rates", ["45%"], [0.45]),
    ("percent", ["45 %", "0.5%"], [45, 0.5]),
    ("percent", [45, 0.5], [45, 0.5]),
    ("percent", [0.45], REFUSED),
    ("dollars", ["¥1,200"], REFUSED),
    ("dollars", ["EUR 1200"], REFUSED),
    ("dollars", ["HK$1200"], REFUSED),
    ("dollars", ["1200 zł"], REFUSED),
    ("dollars", ["USD 1200", "1200"], [1200, 1200]),
    ("euro codes", ["€5.5"], [5.5]),
    ("euro codes", ["$5.5"], REFUSED),
    ("kg", ["500 g", "2 lb", "3"], [0.5, 0.90718474, 3]),
    ("kg", ["5 km"], REFUSED),
    ("durations", ["30:30:00", "P1DT6H30M", "1d 6h 30m"], [30.5] * 3),
    ("durations", [30.5], [30.5]),
    ("durations", [109_800_000], [30.5]),
    ("days", [-152_409_600_000], [T("1965-03-04")]),
    ("days", [31_536_000_000], [T("1971-01-01")]),
    ("days", [0, 172_800_000, 31_536_000_000], [T("1970"), T("1970-01-03"), T("1971")]),
    ("days", [172_800_000], REFUSED),
    ("days", [-152_409_600], [T("1965-03-04")]),
    ("days", [19650304], [T("1965-03-04")]),
    ("days", ["1965-03-04T00:00:00.000Z"], [T("1965-03-04")]),
    ("births", ["3/24/31", "3/24/50", "3/24/2031"], [T(f"{y}-03-24") for y in (1931, 1950, 2031)]),
    ("local", ["2021-03-04T09:00+09:00"], REFUSED),
    ("local", [202103040900], [T("2021-03-04 09:00")]),
    ("Tokyo", ["2021-03-04 09:00", "2021-03-04T00:00Z"], [T("2021-03-04")] * 2),
    ("Tokyo", [1_614_816_000_000], [T("2021-03-04")]),
    ("Berlin", ["2021-03-04 09:00"], REFUSED),
    ("Berlin", ["2021-03-04 09:00+09:00"], [T("2021-03-04")]),
]


def stored_specs(table):
    specs = json.loads(json.dumps([asdict(spec) for spec in table.columns.values()]))
    return [ColumnSpec.from_dict(spec) for spec in specs]


def trained_on(name):
    return stored_specs(read_table(pd.DataFrame({"x": TRAINED[name]}), ReadOptions()))


def paths(cells, specs, tmp_path):
    """A file for predict, lists for serve, and the frame that MLflow makes of JSON."""
    frame = pd.DataFrame({"x": cells, "other": "a"})
    frame.to_csv(tmp_path / "new.csv", index=False)
    return [
        lambda: next(read_batches(tmp_path / "new.csv", specs, {}, ReadOptions())).typed,
        lambda: NewRows(specs).typed({"x": cells}),
        lambda: typed_rows(frame, specs),
    ]


@pytest.mark.parametrize(("trained", "cells", "values"), CASES, ids=str)
def test_cells_are_converted_or_refused(tmp_path, trained, cells, values):
    for path in paths(cells, trained_on(trained), tmp_path):
        if values is REFUSED:
            with pytest.raises((InputError, UnclearCells), match="Column 'x'"):
                path()
        else:
            np.testing.assert_equal(path()["x"].tolist(), values)


@pytest.mark.parametrize("trained", TRAINED)
def test_each_training_row_alone_is_read_as_it_was_in_training(trained):
    table = read_table(pd.DataFrame({"x": TRAINED[trained]}), ReadOptions())
    specs = stored_specs(table)
    alone = [typed_rows({"x": [cell]}, specs)["x"][0] for cell in TRAINED[trained]]
    assert alone == table.typed["x"].tolist()


NUMBER_SPELLINGS = [
    lambda value: value,
    str,
    lambda value: f"{value:,.3f}",
    lambda value: f"{value:.3f}".replace(".", ","),
    lambda value: f"{value:,.3f}".translate({44: 46, 46: 44}),
    lambda value: f"${value:,.3f}",
    lambda value: f" {value:.3f}\u200b",
]
TIME_SPELLINGS = [
    lambda time: time.isoformat(),
    lambda time: time.tz_localize(None).isoformat(),
    lambda time: time.strftime("%d %b %Y %H:%M %z"),
    lambda time: time.strftime("%Y%m%dT%H%M%S"),
    lambda time: time.strftime("%d.%m.%Y %H:%M"),
]


@pytest.mark.parametrize("seed", range(60))
def test_any_spelling_is_read_rightly_on_every_path_or_on_none(tmp_path, seed):
    choose = random.Random(seed)
    if seed % 3:
        scale, spellings = choose.choice([10, 100_000]), NUMBER_SPELLINGS
        values = [round(choose.uniform(0.1, 1) * scale * 8) / 8 for _ in range(40)]
    else:
        start, spellings = T("1966-01-13 09:00+09:00"), TIME_SPELLINGS
        values = [start + pd.Timedelta(hours=choose.randrange(90_000)) for _ in range(40)]
    first, second = choose.choice(spellings), choose.choice(spellings)
    mark = "," if first in NUMBER_SPELLINGS[3:5] else "."
    table = read_table(pd.DataFrame({"x": map(first, values)}), ReadOptions(decimal=mark))
    count, outcomes = choose.choice([1, 40]), []
    for path in paths(list(map(second, values[:count])), stored_specs(table), tmp_path):
        try:
            outcomes.append(path()["x"].tolist())
        except InputError, UnclearCells:
            outcomes.append(REFUSED)
    assert outcomes in ([table.typed["x"].tolist()[:count]] * 3, [REFUSED] * 3)
    assert outcomes[0] or first is not second


def formatted(path, values, *formats):
    book = openpyxl.Workbook()
    book.active.append(["x", "other"])
    for row, value in enumerate(values, 2):
        book.active.append([value, "a"])
        book.active.cell(row, 1).number_format = formats[row % len(formats)]
    book.save(path)
    return path


def test_a_workbooks_percent_cells_are_percentages(tmp_path):
    path = formatted(tmp_path / "t.xlsx", [0.45, 0.07, 0.00125], "0.0%")
    [batch] = read_batches(path, trained_on("percent"), {}, ReadOptions())
    assert batch.typed["x"].tolist() == [45, 7, 0.125]
    assert batch.raw["x"].tolist() == [0.45, 0.07, 0.00125]
    specs = stored_specs(read_table(path, ReadOptions()))[:1]
    assert typed_rows({"x": ["0.5%", 0.2]}, specs)["x"].tolist() == [0.005, 0.2]
    with pytest.raises(UnclearCells, match="45% or 4500%"):
        typed_rows({"x": [45]}, specs)


def test_a_workbooks_currency_is_in_its_format(tmp_path):
    dollars, yen = '"$"#,##0.0_);("$"#,##0.0)', "[$¥-411]#,##0"
    path = formatted(tmp_path / "t.xlsx", SMALL, dollars)
    [batch] = read_batches(path, trained_on("dollars"), {}, ReadOptions())
    assert batch.typed["x"].tolist() == SMALL.tolist()
    with pytest.raises(UnclearCells, match="in ¥"):
        typed_rows({"x": ["¥5"]}, stored_specs(read_table(path, ReadOptions()))[:1])
    with pytest.raises(InputError, match=r"Column 'x'.* in ¥"):
        list(read_batches(formatted(path, SMALL, yen), trained_on("dollars"), {}, ReadOptions()))
    [finding] = read_table(formatted(path, SMALL, dollars, yen), ReadOptions()).findings
    assert (finding.code, finding.severity) == ("mixed_units", "blocker")


def test_hours_past_a_day_in_a_clock_format(tmp_path):
    path = formatted(tmp_path / "t.xlsx", [0.25, 1.5, 2], "h:mm")
    assert read_table(path, ReadOptions()).typed["x"].tolist() == [6, 36, 48]


def test_times_of_a_named_zone_follow_its_summer_time():
    frame = pd.DataFrame({"x": HOURS.tz_localize("UTC").tz_convert("Europe/Berlin")})
    specs = stored_specs(read_table(frame, ReadOptions()))
    typed = typed_rows({"x": ["2021-01-04 12:00", "2021-07-04 12:00"]}, specs)
    assert typed["x"].dt.hour.tolist() == [11, 10]


def test_a_spec_of_format_1_reads_as_it_did():
    names = [each.name for each in fields(ColumnSpec)]
    later = {each.name: each.default for each in fields(ColumnSpec)[names.index("converts") :]}
    [dollars], [tokyo] = (
        [replace(spec, **later) for spec in trained_on(name)] for name in ("dollars", "Tokyo")
    )
    typed = typed_rows({"x": ["¥5", "-999", "3k"]}, [dollars])
    np.testing.assert_equal(typed["x"].tolist(), [5, -999, np.nan])
    assert typed_rows({"x": ["2021-03-04 09:00"]}, [tokyo])["x"][0].hour == 9


@pytest.mark.filterwarnings("ignore:The default .*epoch")
@pytest.mark.parametrize("orient", ["columns", "records"])
def test_pandas_own_json_comes_back(saved, orient):
    frame = pd.DataFrame({"born": DAYS, "wait": pd.to_timedelta(SMALL, "h")})
    table, path = read_table(frame, ReadOptions()), saved(frame.to_json(orient=orient), "t.json")
    [batch] = read_batches(path, stored_specs(table), {}, ReadOptions())
    pd.testing.assert_frame_equal(batch.typed.reset_index(drop=True), table.typed)

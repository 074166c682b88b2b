"""Seeded properties: a random table, written in a random dialect or format, is read back."""

import csv
import gzip
import io
import json
import random
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from foldwise.reading import ReadOptions, read_like, read_table
from foldwise.runtime.cells import ColumnSpec, typed_rows

WORDS = {
    "cp932": ["東京都", "大阪府", "北海道", "ひらがな"],
    "cp1252": ["Zürich", "crème brûlée", "Besançon", "déjà vu"],
}
AWKWARD = ["a, b", 'say "hi"', "semi;colon", "two\nlines", "=1+1", "tab\tbed", "None"]
TYPES = {
    "amount": "number",
    "count": "number",
    "place": "category",
    "remark": "category",
    "zip": "category",
    "paid": "boolean",
    "seen": "datetime",
    "order_id": "identifier",
}


def random_table(choose, words):
    rows = choose.randint(30, 60)
    days = [
        pd.Timestamp("2020-01-25") + pd.Timedelta(days=choose.randrange(900)) for _ in range(rows)
    ]
    makers = {
        "amount": lambda at: round(choose.gauss(0, 3000), 2) if at % 9 else np.nan,
        "count": lambda at: float(choose.randrange(500 if at % 2 else 90_000)),
        "place": lambda at: choose.choice(words) if at % 11 != 5 else np.nan,
        "remark": lambda at: choose.choice(AWKWARD),
        "zip": lambda at: ["00501", "02134", "90210"][at % 3],
        "paid": lambda at: float(at % 3 == 0),
        "seen": lambda at: days[at] + pd.Timedelta(minutes=choose.randrange(1440)),
        "order_id": lambda at: str(10**18 + choose.randrange(10**17)),
    }
    names = choose.sample(list(makers), choose.randint(3, len(makers)))
    return pd.DataFrame({name: [makers[name](at) for at in range(rows)] for name in names})


def spelled(table, choose, encoding):
    """The table's rows as text, with one random way to write each kind of value."""
    marks = choose.choice([("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")])
    sign, brackets = choose.choice(["", "$"]), choose.random() < 0.3
    wide = encoding == "cp932" and choose.random() < 0.5
    truths = choose.choice([("no", "yes"), ("FALSE", "TRUE"), ("N", "Y")])
    day = choose.choice(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
    clock, blank = choose.choice([" %H:%M", " %H:%M:%S", " %I:%M %p"]), choose.choice(["", "NA"])

    def number(value, digits, thousands):
        text = f"{abs(value):,.{digits}f}".translate({44: thousands, 46: marks[1]})
        text = sign + (text.translate({48 + d: 0xFF10 + d for d in range(10)}) if wide else text)
        return text if value >= 0 else f"({text})" if brackets else f"-{text}"

    writers = {
        "amount": lambda value: number(value, 2, marks[0]),
        # Points between thousands are ambiguous unless some cell shows a decimal comma.
        "count": lambda value: number(value, 0, marks[0] if "amount" in table else ""),
        "paid": lambda value: truths[int(value)],
        "seen": lambda value: value.strftime(day + clock),
    }
    return [
        [blank if pd.isna(cell) else writers.get(name, str)(cell) for name, cell in row.items()]
        for row in table.to_dict("records")
    ]


def as_file(names, rows, choose, encoding):
    pad = choose.choice(["{}", " {} "]).format
    left, right = [""] * choose.randrange(2), [""] * choose.randrange(3)
    rows = [[*left, *map(pad, row), *right] for row in [names, *rows]]
    rows.insert(choose.randrange(2, len(rows)), choose.choice([[], [""] * len(rows[0])]))
    title = choose.choice([[], [["Orders"], []], [[], ["Orders", *[""] * (len(rows[0]) - 1)]]])
    text = io.StringIO(newline="")
    csv.writer(
        text,
        delimiter=choose.choice(",;\t|"),
        quoting=choose.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=choose.choice(["\n", "\r\n"]),
    ).writerows(title + rows)
    data = text.getvalue().encode(choose.choice([encoding, "utf-8", "utf-8-sig", "utf-16"]))
    return gzip.compress(data) if choose.random() < 0.2 else data


def assert_same(typed, expected):
    pd.testing.assert_frame_equal(typed.reset_index(drop=True), expected, check_exact=True)


@pytest.mark.parametrize("seed", range(120))
def test_any_dialect_reads_back(saved, seed):
    choose = random.Random(seed)
    encoding = choose.choice(list(WORDS))
    expected = random_table(choose, WORDS[encoding])
    path = saved(as_file(list(expected), spelled(expected, choose, encoding), choose, encoding))
    table = read_table(path, ReadOptions())
    if not table.layout["encoding"].startswith("utf") and table.layout["encoding"] != encoding:
        # A few accented words fit several code pages. The user is shown them, and can say which.
        [doubt] = [each for each in table.findings if each.code == "guessed_encoding"]
        assert encoding == "cp1252" and "--encoding" in doubt.message
        table = read_table(path, ReadOptions(encoding=encoding))
    assert {name: spec.type for name, spec in table.columns.items()} == {
        name: TYPES[name] for name in expected
    }
    assert_same(table.typed, expected)
    assert table.fingerprint == read_table(expected.pipe(native), ReadOptions()).fingerprint

    # One row alone is typed as it was in the table, by specs that went through JSON.
    stored = json.loads(json.dumps([asdict(spec) for spec in table.columns.values()]))
    specs, at = [ColumnSpec.from_dict(each) for each in stored], choose.randrange(len(expected))
    assert_same(typed_rows(table.raw.iloc[[at]], specs), expected.iloc[[at]].reset_index(drop=True))


def native(table):
    return table.astype({"paid": bool}) if "paid" in table else table


@pytest.mark.parametrize("seed", range(8))
def test_every_format_gives_the_same_values_and_takes_the_others_model(tmp_path, seed):
    expected = random_table(random.Random(seed), WORDS["cp932"])
    frame = native(expected)
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True, date_format="iso")
    frame.to_json(tmp_path / "t.json", orient="records", date_format="iso", indent=2)
    settings = {"options": {"strings_to_formulas": False}}
    frame.to_excel(tmp_path / "t.xlsx", index=False, engine="xlsxwriter", engine_kwargs=settings)
    first = read_table(tmp_path / "t.csv", ReadOptions())
    specs = list(first.columns.values())
    for source in [frame, frame.astype(object), *tmp_path.iterdir()]:
        assert read_table(source, ReadOptions()).fingerprint == first.fingerprint
        assert_same(read_like(source, specs, first.layout, ReadOptions()).typed, expected)
    assert_same(typed_rows(pd.read_csv(tmp_path / "t.csv"), specs), expected)

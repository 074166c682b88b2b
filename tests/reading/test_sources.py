"""One suite over every kind of source, and then what is particular to some."""

import sqlite3
import struct
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy

from foldwise import InputError
from foldwise.reading import ReadOptions, read_batches, read_table
from foldwise.reading.sources import Request, delimited, open_source, source
from foldwise.reading.sources.parts import find_parts

ROWS = 2100
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "amount": np.where(np.arange(ROWS) % 9, RANDOM.integers(1, 9000, ROWS) / 8, np.nan),
        "visits": RANDOM.integers(0, 30, ROWS),
        "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(RANDOM.integers(0, 900, ROWS), "D"),
        "shop": np.repeat(["east side", "north", "south"], ROWS // 3),
    }
).astype({"day": "datetime64[us]"})
EXPECTED = TABLE.astype({"visits": float})


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def to_sql(url, **tables):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    for name, table in tables.items():
        table.to_sql(name, engine, index=False, if_exists="replace")


def to_arff(path):
    kinds = ["numeric", "integer", "date 'yyyy-MM-dd'", "{'east side',north,south}"]
    lines = [
        "% made up",
        "@RELATION t",
        *map("@attribute {} {}".format, TABLE, kinds, strict=True),
        "@data",
    ]
    body = TABLE.to_csv(header=False, index=False, na_rep="?").replace("east side", " 'east side'")
    path.write_text("\n".join([*lines, "% values", body]))


def to_ods(path):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        if isinstance(value, pd.Timestamp):
            return f'<table:table-cell office:value-type="date" office:date-value="{value.date()}">'
        number = f' office:value-type="float" office:value="{value}"'
        return f"<table:table-cell{number if pd.notna(value) else ''}>"

    rows = [list(TABLE), *TABLE.itertuples(index=False)]
    cells = ("".join(f"{cell(value)}</table:table-cell>" for value in row) for row in rows)
    sheet = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    content = f'<office:spreadsheet><table:table table:name="S">{sheet}</table:table>'
    members = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}
    members |= {"META-INF/manifest.xml": "<m/>", "content.xml": f"{content}</office:spreadsheet>"}
    zipped(path, members)


def to_xlsb(path):
    def record(kind, data=b""):
        start = bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])
        return start + bytes([len(data)]) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = [record(129), record(148, struct.pack("<4I", 0, ROWS, 0, 3)), record(145)]
    for number, row in enumerate([list(TABLE), *TABLE.astype({"day": str}).to_numpy()]):
        sheet.append(record(0, struct.pack("<I", number) + bytes(13)))
        for place, value in enumerate(row):
            start = struct.pack("<2I", place, 0)
            if isinstance(value, str):
                sheet.append(record(6, start + text(value)))
            elif pd.notna(value):
                sheet.append(record(5, start + struct.pack("<d", value)))
    listed = record(156, struct.pack("<2I", 0, 1) + text("rId1") + text("S"))
    link = '<Relationship Id="rId1" Type="worksheet" Target="worksheets/sheet1.bin"/>'
    members = {"xl/workbook.bin": b"".join([record(143), listed, record(144), record(132)])}
    members["xl/_rels/workbook.bin.rels"] = f"<Relationships>{link}</Relationships>"
    zipped(
        path, members | {"xl/worksheets/sheet1.bin": b"".join([*sheet, record(146), record(130)])}
    )


def to_csv_parts(path):
    path.mkdir()
    for number, start in ((2, 0), (10, 700), (11, 1400)):
        columns = list(TABLE)[:: -1 if number == 10 else 1]
        TABLE[start : start + 700][columns].to_csv(path / f"part-{number}.csv", index=False)
    for other in ("_SUCCESS", ".part-2.csv.crc", "README.md", "part-12.csv"):
        (path / other).touch()


FILES = {
    "t.csv": lambda path: TABLE.to_csv(path, index=False),
    "t.csv.gz": lambda path: TABLE.to_csv(path, index=False),
    "t.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.parquet": TABLE.to_parquet,
    "t.feather": TABLE.to_feather,
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "t.ods": to_ods,
    "t.xlsb": to_xlsb,
    "t.arff": to_arff,
    "t.dta": lambda path: TABLE.to_stata(path, write_index=False),
    "t.sav": lambda path: pytest.importorskip("pyreadstat").write_sav(TABLE, path),
    "t.zip": lambda path: zipped(path, {"a/t.csv": TABLE.to_csv(index=False), "README.txt": "x"}),
    "t.db": lambda path: to_sql(f"sqlite:///{path}", sales=TABLE),
    "hive": lambda path: TABLE.to_parquet(path, partition_cols=["shop"]),
    "parts": to_csv_parts,
}
OTHERS = ["glob", "frame", "sparse", "arrow", "polars", "https", "s3", "s3 folder", "postgres"]


@pytest.fixture
def place(request, tmp_path):
    """The table, saved as the kind of source that the test's parameter names."""
    kind = request.param
    if kind in FILES:
        FILES[kind](tmp_path / kind)
        return tmp_path / kind
    if kind == "glob":
        to_csv_parts(tmp_path / "parts")
        return f"{tmp_path}/*/part-*.csv"
    if kind == "https":
        TABLE.to_parquet(tmp_path / "my sales.parquet")
        return f"{request.getfixturevalue('web')}/my%20sales.parquet?sig=a%2Fsecret"
    if kind.startswith("s3"):
        files, name = request.getfixturevalue("bucket")
        FILES[saved := "hive" if "folder" in kind else "t.csv"](tmp_path / saved)
        files.put(str(tmp_path / saved), f"{name}/in/{saved}", recursive=True)
        return f"s3://{name}/in/{saved}"
    if kind == "postgres":
        url = request.getfixturevalue("postgres")
        to_sql(url, sales=TABLE)
        return url.replace("postgresql+psycopg", "postgres")
    return {
        "frame": lambda: TABLE,
        "sparse": lambda: TABLE.astype({"amount": "Sparse[float]", "visits": "Sparse[int]"}),
        "arrow": lambda: pa.table(TABLE),
        "polars": lambda: pytest.importorskip("polars").from_pandas(TABLE),
    }[kind]()


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(source, "BATCH_CELLS", 1)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20_000)


def batches_of(place, **options):
    specs = list(read_table(TABLE, ReadOptions()).columns.values())
    return read_batches(place, specs, {}, ReadOptions(**options))


@pytest.mark.parametrize("place", [*FILES, *OTHERS], indirect=True)
def test_every_kind_gives_the_same_table_whole_and_in_batches(place, small_batches):
    options = {"table": "sales"} if str(place).startswith("postgres") else {}
    table = read_table(place, ReadOptions(**options))
    pd.testing.assert_frame_equal(table.typed.reset_index(drop=True), EXPECTED, check_exact=True)
    assert table.fingerprint == read_table(TABLE, ReadOptions()).fingerprint
    assert table.raw.index.is_unique and not table.findings
    batches = [batch.typed for batch in batches_of(place, **options)]
    assert len(batches) > 1 or table.layout["format"] == "arff"
    pd.testing.assert_frame_equal(pd.concat(batches), table.typed, check_index_type=False)


@pytest.mark.parametrize("place", [k for k in FILES if k not in ("t.db", "t.zip")], indirect=True)
def test_a_file_that_changes_while_it_is_read_is_refused(place, small_batches):
    with open_source(place, Request(ReadOptions(), [], whole=False)) as opened:
        batches = opened.batches()
        next(batches)
        last = find_parts(place)[-1].place if place.is_dir() else place
        last.write_bytes(last.read_bytes()[:-200])
        with pytest.raises(InputError, match="changed while it was being read"):
            list(batches)


@pytest.mark.parametrize("place", ["hive"], indirect=True)
def test_a_part_can_be_read_alone_with_its_partition(place):
    [batch] = batches_of(find_parts(place)[0])
    pd.testing.assert_frame_equal(batch.typed.reset_index(drop=True), EXPECTED[:700])


def test_parts_that_are_not_one_table_are_refused(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    TABLE.rename(columns={"day": "date"}).to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b.csv and a.csv .* different columns: date, day"):
        read_table(tmp_path, ReadOptions())
    TABLE.to_parquet(tmp_path / "c.parquet")
    with pytest.raises(InputError, match="several kinds"):
        read_table(tmp_path, ReadOptions())


def test_a_file_named_like_a_pattern_is_that_file(tmp_path):
    TABLE.to_csv(tmp_path / "sales [1].csv", index=False)
    assert len(read_table(tmp_path / "sales [1].csv", ReadOptions()).raw) == ROWS


def test_an_archive_of_several_tables_needs_a_choice(tmp_path):
    zipped(tmp_path / "t.zip", {"d/train.csv": "a,b\n1,x\n2,y", "d/test.csv": "a\n1"})
    with pytest.raises(InputError, match=r"(?s)d/train.csv, d/test.csv.*--table"):
        read_table(tmp_path / "t.zip", ReadOptions())
    assert read_table(tmp_path / "t.zip", ReadOptions(table="train.csv")).raw.shape == (2, 2)


def test_an_old_workbook():
    table = read_table(Path(__file__).parent / "files" / "sales.xls", ReadOptions())
    assert table.typed.iloc[0].tolist() == ["north", 1.125, pd.Timestamp("2021-03-01")]


def test_labels_make_a_category_only_if_every_value_has_one(tmp_path):
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
    frame = pd.DataFrame({"sex": [1, 2, 2], "age": [31, 99, 45]})
    frame.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    typed = read_table(tmp_path / "t.dta", ReadOptions()).typed
    assert typed.to_dict("list") == {"sex": ["male", "female", "female"], "age": [31, 99, 45]}


def test_arff_quotes_and_a_row_of_another_length(read):
    start = "@relation r\n@attribute 'a b' string\n@attribute c {1,2}\n@data\n"
    table = read(start + '\'it\\\'s, "so"\',1\n"x", 2,\n', name="t.arff")
    assert table.typed.to_dict("list") == {"a b": ['it\'s, "so"', "x"], "c": ["1", "2"]}
    with pytest.raises(InputError, match=r"Row 2 .* 3 values"):
        read(start + "x,1\nx,1,2\n", name="t.arff")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/a b.db" if is_sqlite else request.getfixturevalue("postgres")
    shops = pd.DataFrame({"shop": ["north", "south"], "size": [3, 4]})
    to_sql(url, **{"sales": TABLE, 'odd "name"; 5%': shops})
    return url


def test_a_table_is_named_or_asked_for(database):
    assert read_table(database, ReadOptions(table='ODD "name"; 5%')).raw.shape == (2, 2)
    with pytest.raises(InputError, match=r"(?s)sales.*--table"):
        read_table(database, ReadOptions())
    with pytest.raises(InputError, match="Did you mean 'sales'"):
        read_table(database, ReadOptions(table="sale"))


def test_a_query_is_the_users_own_sql(database):
    query = """select a.shop, b.shop, ':x' as c from sales a join "odd ""name""; 5%" b
        on a.shop = b.shop where a.shop like 'n%';"""
    table = read_table(database, ReadOptions(query=query))
    assert (len(table.raw), table.typed.iloc[0].tolist()) == (700, ["north", "north", ":x"])
    [empty] = batches_of(database, query="select * from sales where 1 = 0")
    assert empty.typed.shape == (0, 4)


@pytest.mark.parametrize(
    "query",
    [
        "delete from sales",
        "delete from sales returning *",
        "select 1; commit; drop table sales",
        "with gone as (delete from sales returning *) select * from gone",
    ],
)
def test_a_query_cannot_write(database, query):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(database, ReadOptions(query=query))
    assert len(read_table(database, ReadOptions(table="sales")).raw) == ROWS


def test_postgres_types_keep_their_values(postgres):
    query = """select 1.125::numeric(9, 3) * n as price, interval '90 minutes' * n as wait,
        timestamptz '2021-03-04 09:00+09' as seen, n > 1 as again, array[n] as items,
        gen_random_uuid() as uuid from generate_series(1, 3) n"""
    first = read_table(postgres, ReadOptions(query=query)).typed.iloc[0].tolist()
    assert first[:5] == [1.125, 1.5, pd.Timestamp("2021-03-04"), 0, "[1]"] and len(first[5]) == 36


def test_sqlite_may_hold_any_kind_in_any_cell(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute("create table t (x)")
        connection.executemany("insert into t values (?)", [(1.125,), (2,), ("1.234,5",), (None,)])
    assert read_table(tmp_path / "t.db", ReadOptions()).typed["x"].tolist() == [1.125, 2, 1234.5]


def test_failures_name_the_place_and_no_secret(postgres, web, bucket):
    for place, cause in [
        (postgres.replace("open-", "secret-"), "password authentication failed"),
        (f"{web}/t.csv?sig=secret-too", "403"),
        (f"{web}/absent.csv?sig=a%2Fsecret", "does not exist"),
        (f"s3://{bucket[1]}/absent.csv", "does not exist"),
        ("mysql+nodriver://ann:secret@127.0.0.1/shop", "driver"),
        ("postgresql://ann:secret@127.0.0.1:port/shop", "not the URL"),
        ("postgresql://***@127.0.0.1/shop", "comes from a log"),
        ("nokind://ann:secret@127.0.0.1/t.csv", "nokind"),
    ]:
        with pytest.raises(InputError, match=cause) as error:
            read_table(place, ReadOptions())
        assert "secret" not in str(error.value) and error.value.__cause__ is None


def test_sql_options_are_not_ignored_on_a_file(read):
    with pytest.raises(InputError, match="not a database"):
        read("a,b\n1,2\n", query="select a from t")

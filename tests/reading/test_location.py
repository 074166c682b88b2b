from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from foldwise import InputError
from foldwise.reading import ReadOptions
from foldwise.reading.location import Location, default_name, describe, locate


class Options(ReadOptions):
    data: Location


@pytest.mark.parametrize(
    ("place", "table", "name"),
    [
        ("in/sales.2024.csv.gz", None, "sales.2024"),
        ("in/sales_*.csv", None, "sales"),
        ("in/sales/year=*/part-*.parquet", None, "sales"),
        ("s3://bucket/sales/part-*.parquet", None, "sales"),
        ("s3://bucket/sales/", None, "sales"),
        ("https://ann:pw@host/my%20sales.xlsx?sig=a*b", None, "my sales"),
        ("postgresql://ann:pw@host/shop", None, "shop"),
        ("postgresql://ann:pw@host/shop", "orders", "orders"),
    ],
)
def test_default_names(place, table, name):
    assert default_name(locate(place), table) == name


def test_options_take_every_kind_and_serialise_no_secret():
    assert Options(data="a.csv").data == Path("a.csv")
    frame = Options(data=pa.table({"a": [1, 2]})).data
    assert isinstance(frame, pd.DataFrame) and describe(frame) == "<DataFrame>"
    options = Options(data="postgresql://ann:hunter2@host/shop")
    assert "hunter2" not in options.model_dump_json() + repr(options) + describe(options.data)
    assert Options(**options.model_dump()) == options
    assert Options.model_json_schema()["properties"]["data"]["type"] == "string"
    with pytest.raises(InputError, match="Polars or Arrow"):
        Options(data=3)


@pytest.mark.parametrize(
    "url",
    [
        *("mysql://ann:hun?ter2@host/shop", "postgresql://host/shop?password=hunter2"),
        *("db2+ibm_db://host/shop;UID=ann;PWD=hunter2", "https://host/a.csv?sig=hunter2&to=a@b"),
    ],
)
def test_a_secret_may_stand_anywhere_in_a_url(url):
    place = locate(url)
    assert place.secret == url and "host/" in str(place)
    assert "ter2" not in str(place) + place.name + place.hiding(f"no luck with {url}")


def test_only_a_database_inherits_the_table():
    options, database = ReadOptions(table="orders"), locate("postgresql://host/shop")
    assert options.for_other_file(database).table == "orders"
    assert options.for_other_file(database, query="select 1").table is None
    assert options.for_other_file(Path("new.csv")).table is None

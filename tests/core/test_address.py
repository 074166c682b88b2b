import pickle
from pathlib import Path

import pytest

from foldwise.core.address import Url, address, beside
from foldwise.core.credentials import redacted


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql://ann:hunter2@db:5432/shop", "postgresql://***@db:5432/shop"),
        ("postgresql+psycopg://ann:hunter2/@x@db/shop", "postgresql+psycopg://***@db/shop"),
        ("mysql://ann:x?hunter2@db/shop", "mysql://***@db/shop"),
        ("postgresql://db/shop?user=a@b&password=hunter2", "postgresql://db/shop?***"),
        ("https://hunter2@host/a.csv", "https://***@host/a.csv"),
        ("https://host:8080/@ann/a.csv?sv=1&anything=hunter2", "https://host:8080/@ann/a.csv?***"),
    ],
)
def test_a_url_shows_no_secret(text, shown):
    url = address(text)
    assert (str(url), url.secret) == (shown, text)
    assert "hunter2" not in repr(url) + url.hiding(f"hunter2 failed at {text}").split(" at ")[1]
    assert pickle.loads(pickle.dumps(url)) == url


def test_a_message_loses_a_password_that_is_quoted_alone():
    assert Url("mysql://ann:p%40ss@db/x").hiding("bad password 'p@ss'") == "bad password '***'"


@pytest.mark.parametrize("text", ["mysql://ann:hun/ter2@db/x", "https://h/a.csv?sv=1&sig=hunter2"])
def test_logged_text_loses_them_too(text):
    assert "ter2" not in redacted(f"foldwise run {text} --target y")


def test_local_urls_are_paths_and_follow_their_problem_file():
    assert address("sqlite:////data/shop.db") == address("file:///data/shop.db")
    assert beside(Path("/jobs"), "sqlite:///shop.db") == Path("/jobs/shop.db")
    assert beside(Path("/jobs"), "s3://bucket/a.csv") == Url("s3://bucket/a.csv")

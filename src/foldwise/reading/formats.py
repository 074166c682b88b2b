"""Open a file as what its first bytes and its name say that it is."""

from pathlib import Path

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.reading.delimited import open_delimited
from foldwise.reading.records import open_frame, open_json, open_parquet
from foldwise.reading.source import Request, Source
from foldwise.reading.text_files import TextFile
from foldwise.reading.workbook import open_workbook

SAVE_AS = "Save the table as CSV, xlsx, Parquet or JSON Lines."
UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook, or one with a password",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"SQLite format": "a database",
    b"ARROW1": "an Arrow file",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"BZh91AY": "packed with bzip2",
    b"version https://git-lfs": "a Git LFS pointer and not the data",
}
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}


def open_source(source: Path | str | pd.DataFrame, request: Request) -> Source:
    if isinstance(source, pd.DataFrame):
        return open_frame(source, request)
    path = Path(source)
    start = _first_bytes(path)
    if start.startswith(b"PK\x03\x04"):
        return open_workbook(path, request)
    if start.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
        return open_parquet(path, request)
    for signature, kind in UNREAD_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {kind}.", SAVE_AS)
    file = TextFile.inspect(path, request)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in JSON_SUFFIXES or start.startswith(b'{"'):
        return open_json(file, request)
    return open_delimited(file, request)


def _first_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(
                f"{path} is not a file.", "Name a file; a folder or a pipe will not do."
            )
        with path.open("rb") as data:
            return data.read(32)
    except FileNotFoundError:
        raise InputError(f"The file {path} does not exist.", "Check the path.") from None
    except OSError as error:
        problem = f"{path} cannot be read: {error.strerror}."
        raise InputError(problem, "Check the path and its permissions.") from None

"""Open one file, here or behind a URL, as what its first bytes and its name say that it is."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from foldwise.core.address import Url
from foldwise.core.errors import InputError
from foldwise.reading.location import SQLITE_START
from foldwise.reading.remote import connected, file_system
from foldwise.reading.sources.archive import is_archive, unpack_table
from foldwise.reading.sources.arff import Arff
from foldwise.reading.sources.columnar import Feather, Parquet
from foldwise.reading.sources.database import Database
from foldwise.reading.sources.delimited import Delimited
from foldwise.reading.sources.json_lines import JsonLines
from foldwise.reading.sources.source import File, Request, Source
from foldwise.reading.sources.statistical import Statistical
from foldwise.reading.sources.workbook import Workbook

# The first that recognises a file reads it, and any text may be delimited.
FILE_KINDS = (Workbook, Parquet, Feather, Statistical, Arff, JsonLines, Delimited)
UNREAD_FORMATS = {
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"<!DOCTYPE html": "a web page",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
    b"<table": "a web page",
    b"<?xml": "XML",
    b"FEA1": "in the first version of Feather",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"BZh91AY": "packed with bzip2",
    b"version https://git-lfs": "a Git LFS pointer and not the data",
}


@contextmanager
def open_file(place: Path | Url, request: Request) -> Iterator[Source]:
    """A remote file, or the table in a zip archive, is first copied to a temporary folder."""
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(TemporaryDirectory(prefix="foldwise-")), "table")

        path = place if isinstance(place, Path) else scratch()
        if isinstance(place, Url):
            with file_system(place) as (files, remote):
                files.get_file(remote, str(path))
        file = _inspect(path, str(place), place.name)
        if zipped := is_archive(file):
            member = unpack_table(file, request.options.table, copy := scratch())
            file = _inspect(copy, f"{member} in {place}", member)
        if file.start.startswith(SQLITE_START):
            yield Database(stack.enter_context(connected(file.path, read_only=True)), request)
            return
        refuse_sql(file.name, request, takes_table=zipped)
        for signature, description in UNREAD_FORMATS.items():
            if file.start.lstrip().startswith(signature):
                hint = "Save the table as CSV, xlsx, Parquet or JSON Lines."
                raise InputError(f"{file.name} is {description}.", hint)
        yield next(kind for kind in FILE_KINDS if kind.recognises(file))(file, request)


def refuse_sql(name: str, request: Request, takes_table: bool = False) -> None:
    if request.options.query or (request.options.table and not takes_table):
        raise InputError(
            f"{name} is not a database, so it takes neither --table nor --query.",
            "Leave the option out. --sheet chooses a sheet, and --where chooses rows.",
        )


def _inspect(path: Path, name: str, own_name: str) -> File:
    suffix = PurePath(own_name.lower().removesuffix(".gz")).suffix
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{name} is not a file.", "Save what the pipe gives as a file first.")
        with path.open("rb") as data:
            return File(path, name, suffix, data.read(64))
    except FileNotFoundError:
        raise InputError(f"The file {name} does not exist.", "Check the path.") from None
    except OSError as error:
        problem = f"{name} cannot be read: {error.strerror}."
        raise InputError(problem, "Check the path and its permissions.") from None

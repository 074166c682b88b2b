"""Write a table to a file, a bucket or a database: whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from foldwise.core.address import Url
from foldwise.core.errors import InputError
from foldwise.reading.location import is_database, is_glob, locate
from foldwise.reading.outputs.database import load_table, require_writable
from foldwise.reading.outputs.delimited import open_delimited
from foldwise.reading.outputs.output import Output
from foldwise.reading.outputs.parquet import open_parquet
from foldwise.reading.outputs.workbook import open_workbook
from foldwise.reading.remote import file_system

Opener = Callable[[Path], AbstractContextManager[Output]]
FORMATS: dict[str, Opener] = {
    ".csv": open_delimited,
    ".csv.gz": partial(open_delimited, packed=True),
    ".tsv": partial(open_delimited, delimiter="\t"),
    ".xlsx": open_workbook,
    ".parquet": open_parquet,
}
ANOTHER = "Choose another --output."


@contextmanager
def table_writer(
    output: Path | Url | str, never_over: Iterable[object] = (), table: str | None = None
) -> Iterator[Output]:
    """Gives a function that adds a frame's rows. They appear only if the block succeeds.

    `table` names the table where `output` is a database. `never_over` are the inputs.
    """
    place = locate(output)
    open_format = _format_of(place, table)
    if table is None:
        inputs = (locate(each) for each in never_over if isinstance(each, str | Path | Url))
        if any(_is_within(place, each) for each in inputs):
            raise InputError(
                f"The output {place} is the input, or would be read as part of it.", ANOTHER
            )
    else:
        require_writable(place, table)
    with _explained(place), _draft(place, table) as draft, open_format(draft) as write:
        yield write


@contextmanager
def draft_folder(folder: Path) -> Iterator[Path]:
    """A hidden folder for unfinished files. Those that killed processes left beside it go first.

    Each has a lock, which its process holds for as long as it lives.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob(".foldwise-*.part"):
        # One that is in use, or is another user's, stays.
        with suppress(OSError), _held(left):
            pass
    with _held(folder / f".foldwise-{secrets.token_hex(6)}.part") as own:
        own.mkdir()
        yield own


@contextmanager
def _held(draft: Path) -> Iterator[Path]:
    """Lock a draft, and remove it afterwards."""
    lock = draft.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield draft
        finally:
            if draft.is_dir():
                shutil.rmtree(draft, ignore_errors=True)
            else:
                draft.unlink(missing_ok=True)
            with suppress(OSError):
                lock.unlink()


@contextmanager
def _draft(place: Path | Url, table: str | None) -> Iterator[Path]:
    """A file to write, which is then put in the output's place."""
    if isinstance(place, Path) and table is None:
        if place.exists() and not place.is_file():
            raise InputError(f"The output {place} is not a file.", ANOTHER)
        final = place.resolve()
        with draft_folder(final.parent) as folder:
            yield (draft := folder / "draft")
            with draft.open("rb+") as data:
                os.fsync(data.fileno())
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
        return
    # The rows gather here first, so that the transaction or the upload is short.
    with TemporaryDirectory(prefix="foldwise-") as scratch:
        yield (draft := Path(scratch, "draft"))
        if table is not None:
            if isinstance(place, Path):
                place.parent.mkdir(parents=True, exist_ok=True)
            load_table(draft, place, table)
        elif isinstance(place, Url):
            with file_system(place, "written") as (files, path):
                files.put_file(str(draft), path)


@contextmanager
def _explained(place: Path | Url) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{place} cannot be written: {error.strerror or error}.",
            "Choose a folder that you may write to and that has room.",
        ) from None


def _format_of(place: Path | Url, table: str | None) -> Opener:
    named = [FORMATS[suffix] for suffix in FORMATS if place.name.lower().endswith(suffix)]
    in_database = is_database(place) or (isinstance(place, Path) and not named)
    if table is not None:
        if not in_database:
            problem = f"--output-table needs a database, but the output {place} is a file."
            raise InputError(problem, "Give --output a database URL or a SQLite file.")
        return open_parquet
    if is_database(place) or place.suffix.lower() in (".db", ".sqlite", ".sqlite3"):
        problem = f"The output {place} is a database."
        raise InputError(problem, "Name the table to write with --output-table.")
    if isinstance(place, Url) and place.scheme in ("http", "https"):
        raise InputError(f"{place} is a web address, which cannot be written.", ANOTHER)
    if not named:
        problem = f"The name of the output {place} does not say its format."
        raise InputError(problem, f"End it with one of: {', '.join(FORMATS)}.")
    return named[0]


def _is_within(output: Path | Url, source: Path | Url) -> bool:
    """Whether the output is the source's file, is in its folder, or fits its pattern."""
    if isinstance(output, Path) and isinstance(source, Path):
        if output.exists() and source.exists() and output.samefile(source):
            return True
        own, other = output.resolve().as_posix(), source.resolve().as_posix()
    elif isinstance(output, Url) and isinstance(source, Url):
        own, other = output.place, source.place.rstrip("/")
    else:
        return False
    if is_glob(source):
        return fnmatch(own, other.replace("**/", "*")) and (
            "**" in other or own.count("/") == other.count("/")
        )
    is_folder = isinstance(source, Url) or source.is_dir()
    return (own == other and isinstance(source, Url)) or (is_folder and own.startswith(other + "/"))

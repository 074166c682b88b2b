"""A zip archive that holds one table."""

import shutil
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.reading import limits
from foldwise.reading.sources.source import File
from foldwise.reading.sources.workbook import workbook_kind

# Tables are looked for under the first suffixes, and only then under those that notes also have.
TABLE_SUFFIXES = (
    {
        *(".csv", ".tsv", ".parquet", ".pq", ".feather", ".arrow", ".jsonl", ".ndjson", ".arff"),
        *(".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".dta", ".sav", ".zsav", ".sqlite", ".db"),
    },
    {".data", ".dat", ".tab", ".json", ".txt", ""},
)


def table_files(names: Iterable[str]) -> list[str]:
    """The paths that are tables, without hidden files, notes and markers such as _SUCCESS."""
    suffixes = {}
    for name in names:
        path = PurePosixPath(name.lower().removesuffix(".gz"))
        hidden = any(part.startswith((".", "_", "~$")) and "=" not in part for part in path.parts)
        if not hidden and path.stem not in ("readme", "license", "licence"):
            suffixes[name] = path.suffix
    found = ([name for name in suffixes if suffixes[name] in known] for known in TABLE_SUFFIXES)
    return next(filter(None, found), [])


def is_archive(file: File) -> bool:
    return (
        file.start.startswith(b"PK") and zipfile.is_zipfile(file.path) and not workbook_kind(file)
    )


def unpack_table(file: File, chosen: str | None, copy: Path) -> str:
    """Write the archive's table, or the one `chosen`, to `copy`, and give its name."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            names = [each.filename for each in archive.infolist() if not each.is_dir()]
            name = _member(file, names, chosen)
            limits.check_bytes(archive.getinfo(name).file_size)
            with archive.open(name) as packed, copy.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        problem = f"{file.name} cannot be unpacked: {error}."
        raise InputError(problem, "Unpack it yourself, and name the table's file.") from None
    return name


def _member(file: File, names: list[str], chosen: str | None) -> str:
    tables = names if len(names) == 1 else table_files(names)
    # In an archive of one file, the choice may be that of a table in a SQLite file.
    if chosen and len(names) > 1:
        tables = [name for name in names if chosen in (name, PurePosixPath(name).name)]
        if not tables:
            raise unknown_name("file in the archive named", chosen, names)
    if len(tables) != 1:
        raise InputError(
            f"{file.name} holds {len(tables)} tables, not one: {listed(tables or names)}.",
            "Choose one with --table, or unpack the archive and name its folder.",
        )
    return tables[0]

"""One table in many files: a folder or a glob, with Hive partitions such as year=2024/."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pandas as pd

from foldwise.core.address import Url
from foldwise.core.errors import InputError, listed
from foldwise.reading.location import GLOB, is_database, is_glob
from foldwise.reading.remote import file_system
from foldwise.reading.sources.archive import table_files
from foldwise.reading.sources.formats import open_file
from foldwise.reading.sources.source import Request, Source, file_stamp

HIVE_BLANK = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    """One file of a table. `relative` is its path under the folder, and `stamp` its state."""

    place: Path | Url
    relative: str
    stamp: object

    @property
    def partitions(self) -> dict[str, str | None]:
        """The values that the names of its folders give to all its rows."""
        pairs = (part.split("=", 1) for part in self.relative.split("/")[:-1] if "=" in part)
        return {unquote(k): None if v == HIVE_BLANK else unquote(v) for k, v in pairs}


def has_parts(place: Path | Url) -> bool:
    if isinstance(place, Path):
        return place.is_dir() or is_glob(place)
    if place.scheme in ("http", "https") or is_database(place):
        return False
    with file_system(place) as (files, path):
        return is_glob(place) or bool(files.isdir(path))


def find_parts(place: Path | Url) -> list[Part]:
    """The files of a folder or a glob, in the order of their names: part-2 before part-10."""
    is_pattern = is_glob(place)
    found: dict[str, tuple[Path | Url, object]]
    if isinstance(place, Path):
        root = place.as_posix()
        paths = glob.glob(root if is_pattern else f"{glob.escape(root)}/**", recursive=True)  # noqa: PTH207
        found = {
            Path(p).as_posix(): (Path(p), file_stamp(Path(p))) for p in paths if Path(p).is_file()
        }
    else:
        with file_system(place) as (files, root):
            listing = (files.glob if is_pattern else files.find)(root, detail=True)
        found = {
            path: (
                place.with_path(root, path),
                (facts["size"], facts.get("ETag", facts.get("mtime"))),
            )
            for path, facts in listing.items()
            if facts["type"] == "file"
        }
    folder = PurePosixPath(GLOB.split(root)[0].rpartition("/")[0] if is_pattern else root)
    found = {
        PurePosixPath(path).relative_to(folder).as_posix(): each for path, each in found.items()
    }
    names = table_files(found) or (list(found) if is_pattern else [])
    if not names:
        raise InputError(f"{place} holds no table.", "Check the path, and the files' suffixes.")
    if len(kinds := {PurePosixPath(name.lower().removesuffix(".gz")).suffix for name in names}) > 1:
        raise InputError(
            f"{place} holds files of several kinds: {listed(sorted(kinds))}.",
            "Name the table's parts with a pattern in quotes, such as 'folder/*.parquet'.",
        )
    return [Part(found[name][0], name, found[name][1]) for name in sorted(names, key=_in_order)]


def _in_order(name: str) -> list[str | int]:
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"(\d+)", name))]


class Parts(Source):
    """The parts' columns are matched by name, and their rows are numbered straight through."""

    def __init__(self, place: Path | Url | Part, request: Request) -> None:
        self.place = place
        super().__init__(str(place.place if isinstance(place, Part) else place), "parts", request)
        self._batches = self._all_batches()
        # Opening the first part sets the header.
        self._first = next(self._batches)

    def fingerprint(self) -> list[Part]:
        return [self.place] if isinstance(self.place, Part) else find_parts(self.place)

    def read(self) -> Iterator[pd.DataFrame]:
        yield self._first
        yield from self._batches

    def _all_batches(self) -> Iterator[pd.DataFrame]:
        parts, number = self.fingerprint(), 1
        # Some writers leave a file of no bytes for a partition without rows.
        parts = [
            p for p in parts if not isinstance(p.place, Path) or p.place.stat().st_size
        ] or parts
        for part in parts:
            with open_file(part.place, self.request) as source:
                added = {k: v for k, v in part.partitions.items() if k not in source.header}
                if part is parts[0]:
                    self.header, self.is_csv = [*source.header, *added], source.is_csv
                    self.shown = source.shown
                    self.layout |= source.layout | {"parts": len(parts)}
                order = self._order([*source.header, *added], part, parts[0])
                for batch in source.batches():
                    for place, value in enumerate(added.values(), len(source.header)):
                        batch[place] = pd.Series(value, batch.index, dtype="str")
                    batch = batch.iloc[:, order].set_axis(range(len(order)), axis=1)
                    yield batch.set_axis(pd.RangeIndex(number, number + len(batch)))
                    number += len(batch)
                self._note(source, part)

    def _order(self, header: list[str], part: Part, first: Part) -> list[int]:
        if sorted(header) != sorted(self.header):
            differing = sorted(set(header) ^ set(self.header)) or ["a repeated name"]
            raise InputError(
                f"{part.relative} and {first.relative} in {self.name} have different columns: "
                f"{listed(differing)}.",
                "Name the parts of one table with a pattern in quotes, such as 'folder/2024*.csv'.",
            )
        places: dict[str, list[int]] = {}
        for place, name in enumerate(header):
            places.setdefault(name, []).append(place)
        return [places[name].pop(0) for name in self.header]

    def _note(self, source: Source, part: Part) -> None:
        """Keep a part's findings, but only the first few of a kind that every part may have."""
        for finding in source.findings:
            if sum(each.code == finding.code for each in self.findings) < 3:
                message = f"In {part.relative}: {finding.message}"
                self.findings.append(replace(finding, message=message))

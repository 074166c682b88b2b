"""What calamine does not tell of an xlsx sheet: its extent, what it hides, and percent formats."""

import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree

from foldwise.reading import limits

SAVE_AS_CSV = "Save the sheet as CSV or Parquet, which may be larger."
# A cell that is only formatted closes its own tag, and takes no room.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"([^>]*)(?<!/)>')
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) ([^>]*\bhidden="(?:1|true)"[^>]*)>')
_ATTRIBUTE = re.compile(rb'(\w+)="(\w*)"')
_BUILT_IN_PERCENT = {"9", "10"}


@dataclass
class SheetFacts:
    """Rows count from 1 and columns from 0."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    percent_columns: frozenset[int] = frozenset()


def sheet_facts(archive: zipfile.ZipFile) -> dict[str, SheetFacts]:
    """The facts of each sheet, by name. A sheet that would exhaust the memory is refused."""
    percent_styles = _percent_styles(archive)
    parts = [name for name in archive.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)]
    facts = {PurePosixPath(name).name: _scan(archive, name, percent_styles) for name in parts}
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "{*}Relationship")
    targets = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    return {
        sheet.get("name", ""): facts.get(targets.get(link, ""), SheetFacts())
        for sheet in _elements(archive, "xl/workbook.xml", "{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _elements(archive: zipfile.ZipFile, name: str, path: str) -> list[ElementTree.Element]:
    exists = name in archive.namelist()
    return ElementTree.fromstring(archive.read(name)).findall(path) if exists else []


def _percent_styles(archive: zipfile.ZipFile) -> set[bytes]:
    # A percent sign in quotes or after a backslash is only a label, and scales nothing.
    formats = _BUILT_IN_PERCENT | {
        each.get("numFmtId")
        for each in _elements(archive, "xl/styles.xml", "{*}numFmts/{*}numFmt")
        if "%" in re.sub(r'"[^"]*"|\\.', "", each.get("formatCode", ""))
    }
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/{*}xf")
    return {b"%d" % at for at, style in enumerate(styles) if style.get("numFmtId") in formats}


def _scan(archive: zipfile.ZipFile, name: str, percent_styles: set[bytes]) -> SheetFacts:
    facts, height, width, tail = SheetFacts(), 0, 0, b""
    shown_as_percent: dict[int, set[bool]] = defaultdict(set)
    with archive.open(name) as part:
        while block := part.read(2**22):
            block, tail = tail + block, block[-300:]
            cells = _FILLED_CELL.findall(block)
            height = max([height, *map(int, {row for _, row, _ in cells})])
            for letters, rest in {(letters, rest) for letters, _, rest in cells}:
                column, attributes = _column_number(letters), dict(_ATTRIBUTE.findall(rest))
                width = max(width, column)
                if attributes.get(b"t", b"n") == b"n":
                    shown_as_percent[column - 1].add(attributes.get(b"s") in percent_styles)
            # One stray cell far from the table makes the sheet's rectangle that large.
            limits.refuse_past(
                limits.WORKBOOK_CELLS,
                height * width,
                f"cells in a sheet: one reaches row {height:,} and column {width:,}",
                f"Delete any stray cells far from the table. {SAVE_AS_CSV}",
            )
            for tag, rest in _HIDDEN.findall(block) if b"hidden=" in block else ():
                attributes = dict(_ATTRIBUTE.findall(rest))
                if tag == b"row":
                    facts.hidden_rows.add(int(attributes.get(b"r", 0)))
                else:
                    first, last = (int(attributes.get(key, 1)) for key in (b"min", b"max"))
                    facts.hidden_columns.update(range(first - 1, min(last, limits.COLUMNS)))
    facts.percent_columns = frozenset(c for c, shown in shown_as_percent.items() if all(shown))
    return facts


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))

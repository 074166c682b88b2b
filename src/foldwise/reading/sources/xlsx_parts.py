"""What calamine does not tell of an xlsx sheet: its extent, what it hides, its signs."""

import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree

import pyarrow as pa

from foldwise.reading import limits
from foldwise.runtime.cell_text import TEXT
from foldwise.runtime.units import UNITS, signs_in

SAVE_AS_CSV = "Save the sheet as CSV or Parquet, which may be larger."
# A cell that is only formatted closes its own tag, and takes no room.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"([^>]*)(?<!/)>')
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) ([^>]*\bhidden="(?:1|true)"[^>]*)>')
_ATTRIBUTE = re.compile(rb'(\w+)="(\w*)"')
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}


@dataclass
class SheetFacts:
    """Rows count from 1 and columns from 0."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    shown: dict[int, frozenset[str]] = field(default_factory=dict)


def sheet_facts(archive: zipfile.ZipFile) -> dict[str, SheetFacts]:
    """The facts of each sheet, by name. A sheet that would exhaust the memory is refused."""
    signs = _signs_of_styles(archive)
    parts = [name for name in archive.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)]
    facts = {PurePosixPath(name).name: _scan(archive, name, signs) for name in parts}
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


def _signs_of_styles(archive: zipfile.ZipFile) -> dict[bytes | None, str]:
    formats = _BUILT_IN_FORMATS | {
        each.get("numFmtId"): each.get("formatCode", "")
        for each in _elements(archive, "xl/styles.xml", "{*}numFmts/{*}numFmt")
    }
    signs = {number: _sign(code) for number, code in formats.items()}
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/{*}xf")
    return {b"%d" % at: signs.get(style.get("numFmtId"), "") for at, style in enumerate(styles)}


def _sign(code: str) -> str:
    """The percent sign or the currency that a number format shows, or "".

    >>> [_sign(code) for code in ("0.0%", '0"%"', "[$€-407] #,##0", '"R$" 0.00', "[$-409]0")]
    ['%', '', '€', 'BRL', '']
    """
    # A percent sign in quotes or after a backslash is only a label, and scales nothing.
    if "%" in re.sub(r'"[^"]*"|\\.', "", code):
        return "%"
    label = re.sub(r"\[\$([^-\]]*)[^\]]*\]|\[.*?\]|[_*].", r"\1", code.partition(";")[0])
    label = re.sub(r'["\\#0?,.%() -]', "", label)
    signs = signs_in(pa.array([f"{label}1", f"1 {label}"], TEXT), "") - UNITS.keys()
    return max(signs, key=len, default="")


def _scan(archive: zipfile.ZipFile, name: str, signs: dict[bytes | None, str]) -> SheetFacts:
    facts, height, width, tail = SheetFacts(), 0, 0, b""
    shown: dict[int, set[str]] = defaultdict(set)
    with archive.open(name) as part:
        while block := part.read(2**22):
            block, tail = tail + block, block[-300:]
            cells = _FILLED_CELL.findall(block)
            height = max([height, *map(int, {row for _, row, _ in cells})])
            for letters, rest in {(letters, rest) for letters, _, rest in cells}:
                column, attributes = _column_number(letters), dict(_ATTRIBUTE.findall(rest))
                width = max(width, column)
                if attributes.get(b"t", b"n") == b"n":
                    shown[column - 1].add(signs.get(attributes.get(b"s"), ""))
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
    for column, kinds in shown.items():
        facts.shown[column] = frozenset(kinds if kinds == {"%"} else kinds - {"", "%"})
    return facts


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))

"""What a page is made of. A plain string is a paragraph, and all text is escaped when drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from foldwise.report.charts.marks import Figure

Tone = Literal["plain", "good", "warn", "bad"]


@dataclass(frozen=True)
class Tag:
    """A short coloured label in a table's cell."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    """A paragraph in small print."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Formula:
    r"""Unicode text in which `_{i}`, `^{2}` and `\frac{a}{b}` are typeset."""

    text: str


@dataclass(frozen=True)
class Terms:
    """Key terms, each with its Japanese."""

    japanese: Mapping[str, str]


@dataclass(frozen=True)
class Facts:
    """Names beside their values."""

    values: Mapping[str, object]


@dataclass(frozen=True)
class Table:
    """Numbers show four digits and None a dash. `marked` rows stand out.

    A column is aligned right if it holds numbers, or if its position is in `right`. On a screen
    too narrow for the columns, each row becomes a list of named values.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    marked: Sequence[int] = ()
    right: Sequence[int] = ()


@dataclass(frozen=True)
class Tile:
    label: str
    value: object
    note: str = ""


@dataclass(frozen=True)
class Tiles:
    """A row of headline figures."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Callout:
    """A coloured box. Its `lead` is a sentence in larger type, ahead of the `lines`."""

    title: str
    lines: Sequence[str] = ()
    tone: Tone = "plain"
    lead: str = ""


@dataclass(frozen=True)
class Figures:
    """Figures side by side, 1 to 4 in a row."""

    figures: Sequence[Figure]
    columns: int = 2


@dataclass(frozen=True)
class Details:
    """Blocks that stay folded until they are asked for, or printed."""

    title: str
    blocks: Sequence[Block]


Text = str | Heading | Note | Bullets | Code | Formula | Terms | Callout
Block = Text | Facts | Table | Tiles | Figure | Figures | Details


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    subtitle: str = ""

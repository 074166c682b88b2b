"""Numbers and names as people read them."""

import math
from numbers import Integral, Real
from typing import Any
from unicodedata import east_asian_width

UNDEFINED = "–"


def number(value: float | None, digits: int = 4) -> str:
    """So many significant digits, with whole digits kept.

    >>> [number(value) for value in (0.123456, 1234567.8, 2.5, 0.49701, None)]
    ['0.1235', '1,234,568', '2.5', '0.4970', '–']
    """
    if value is None or math.isnan(value):
        return UNDEFINED
    if isinstance(value, Integral) or 10 ** (digits - 1) <= abs(value) < 1e13:
        return f"{round(value):,}"
    short = f"{value + 0.0:.{digits}g}"
    # A rounded value keeps its trailing zeros, so that a column of them lines up.
    is_exact = math.isclose(float(short), value, rel_tol=1e-9)
    return short if is_exact else f"{value:#.{digits}g}".removesuffix(".")


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return UNDEFINED
    return f"{share:.1%}".replace(".0%", "%")


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or isinstance(value, Real):
        return number(value)  # type: ignore[arg-type]
    return str(value)


def text_width(text: str) -> int:
    """In Latin letters; a Japanese character is as wide as two."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def shortened(text: str, width: int) -> str:
    text = " ".join(text[: 4 * width].split())
    if text_width(text) <= width:
        return text
    while text_width(text) >= width:
        text = text[:-1]
    return text + "…"


def cell_text(cell: Any, column_type: str) -> str:
    """A typed cell as its owner would write it."""
    if column_type == "datetime":
        return str(cell)[:16].replace("T", " ").removesuffix(" 00:00")
    if column_type == "boolean":
        return "true" if cell else "false"
    if column_type == "number":
        return number(cell, 6).replace(",", "") if abs(cell) < 1e4 else number(cell, 6)
    return shortened(str(cell), 60)

"""Findings and tables as lines for the terminal."""

import re
import shutil
import textwrap
from collections.abc import Sequence

from foldwise.core.findings import Finding

SEVERITIES = ("blocker", "warning", "note")
WIDTH = 100
OPTION_AND_VALUE = re.compile(r"""--[a-z-]+ (?:'[^']*'|"[^"]*"|\S)+""")


def wrapped(text: str, indent: str = "") -> str:
    """Text wrapped to the terminal. An option stays whole, and on one line with its value."""
    tied = OPTION_AND_VALUE.sub(lambda found: found[0].replace(" ", "\0"), text)
    return textwrap.fill(
        tied,
        min(shutil.get_terminal_size((WIDTH, 24)).columns, WIDTH),
        initial_indent=indent,
        subsequent_indent="    ",
        break_on_hyphens=False,
        break_long_words=False,
    ).replace("\0", " ")


def finding_lines(findings: Sequence[Finding]) -> list[str]:
    """The gravest first, wrapped to the terminal."""
    ordered = sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return [wrapped(f"{f.severity} [{f.code}] {f.message}") for f in ordered]


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Columns aligned to the left, Japanese text included."""
    from foldwise.core.wording import text_width

    widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
    padded = (
        (cell + " " * (width - text_width(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )
    return ["  ".join(cells).rstrip() for cells in padded]

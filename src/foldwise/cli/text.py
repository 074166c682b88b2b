"""Findings and tables as lines for the terminal."""

import shutil
import textwrap
from collections.abc import Sequence

from foldwise.core.findings import Finding

SEVERITIES = ("blocker", "warning", "note")


def finding_lines(findings: Sequence[Finding]) -> list[str]:
    """The gravest first, wrapped to the terminal."""
    wrapper = textwrap.TextWrapper(
        min(shutil.get_terminal_size((100, 24)).columns, 100),
        subsequent_indent="    ",
        break_on_hyphens=False,
        break_long_words=False,
    )
    ordered = sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return [wrapper.fill(f"{f.severity} [{f.code}] {f.message}") for f in ordered]


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Columns aligned to the left, Japanese text included."""
    from foldwise.core.wording import text_width

    widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
    padded = (
        (cell + " " * (width - text_width(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )
    return ["  ".join(cells).rstrip() for cells in padded]

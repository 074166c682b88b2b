"""What typing did to the cells, for the user to know."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding, Severity
from foldwise.core.shell import command
from foldwise.reading.labels import spellings
from foldwise.reading.profile import Profile, is_marker, value_counts
from foldwise.reading.totals import TOTALS
from foldwise.runtime.cell_text import TEXT, Column, column_text, label_key, tidy
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.numerals import TRUTHS, read_numbers

KIND_NAMES = {"number": "numbers", "datetime": "dates", "boolean": "true or false"}
INFINITIES = {"inf", "infinity", "∞"}
# Blanks as programs write them, which need no remark.
SILENT = {"", "NA", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "None", "\\N"}
MOST_EXAMPLES = 1000


class LostCells:
    """Counts the cells that hold something, yet are typed as missing; over batches too."""

    def __init__(self) -> None:
        self.cells: dict[str, Counter[str]] = defaultdict(Counter)
        self.uncounted: Counter[str] = Counter()
        self.types: dict[str, str] = {}

    def add(self, cells: Column, spec: ColumnSpec, is_missing: Array) -> None:
        if spec.type not in KIND_NAMES or not is_missing.any():
            return
        if isinstance(cells, pd.Series):
            cells = cells[is_missing]
        elif not (
            cells := [cells[at] for at in np.flatnonzero(is_missing) if cells[at] is not None]
        ):
            return
        counts = value_counts(tidy(column_text(cells)).drop_null())
        lost = [cell for cell in counts if cell not in SILENT and cell not in spec.missing]
        if lost and spec.missing and spec.type == "number":
            numbers = read_numbers(pa.array(lost + spec.missing, TEXT), spec.decimal, spec.unit)
            declared = np.isin(numbers[: len(lost)], numbers[len(lost) :])
            lost = [cell for cell, known in zip(lost, declared, strict=True) if not known]
        self.types[spec.name] = spec.type
        for cell in lost:
            seen = self.cells[spec.name]
            if cell in seen or len(seen) < MOST_EXAMPLES:
                seen[cell] += counts[cell]
            else:
                self.uncounted[spec.name] += counts[cell]

    def findings(self) -> list[Finding]:
        findings = []
        for name, cells in self.cells.items():
            infinite = Counter(
                {c: n for c, n in cells.items() if c.lower().lstrip("+-") in INFINITIES}
            )
            if infinite:
                message = f"'{name}' has infinite values ({infinite.total():,}), read as missing."
                findings.append(Finding("infinite_values", "warning", message, [name]))
            if others := cells - infinite:
                findings.append(self._unreadable(name, others))
        return findings

    def _unreadable(self, name: str, cells: Counter[str]) -> Finding:
        count = cells.total() + self.uncounted[name]
        examples = listed((f"'{cell:.30}'" for cell, _ in cells.most_common()), 4)
        message = (
            f"'{name}' has {count:,} cell{'s' * (count > 1)} that cannot be read as "
            f"{KIND_NAMES[self.types[name]]}, taken as missing: {examples}."
        )
        severity: Severity = "note" if all(map(is_marker, cells)) else "warning"
        return Finding("unreadable_cells", severity, message, [name])


def merged_spellings(profile: Profile, spec: ColumnSpec) -> list[Finding]:
    if spec.keep_case or spec.type not in ("category", "boolean"):
        return []
    groups = spellings(value_counts(profile.filled))
    if spec.type == "boolean":
        truths: dict[float | None, list[str]] = defaultdict(list)
        for group in groups:
            truths[TRUTHS.get(label_key(group[0]))] += group
        groups = [group for truth, group in truths.items() if truth is not None]
    merged = [" = ".join(f"'{each:.30}'" for each in group) for group in groups if group[1:]]
    message = (
        f"In '{spec.name}', spellings are read as one value: {listed(merged, 3)}. "
        f"{command('--keep-case', spec.name)} keeps them apart."
    )
    return [Finding("merged_spellings", "note", message, [spec.name])] if merged else []


def counted_dates(profile: Profile) -> list[Finding]:
    """A note where only a column's name made dates of numbers such as 44279."""
    if profile.plain is None or not len(profile.plain) or profile.plain.max() >= 1e5:
        return []
    message = (
        f"The numbers of '{profile.name}', such as {profile.plain[0]:g}, are read as a "
        f"spreadsheet's dates. If they are not, add {command('--type', f'{profile.name}=number')}."
    )
    return [Finding("assumed_format", "note", message, [profile.name])]


def left_out_totals(numbers: Iterable[int]) -> Finding:
    message = (
        f"Rows that hold the totals of other rows are left out: {listed(numbers, 5)}. "
        "To keep them, add --keep-totals."
    )
    return Finding("totals_row", "warning", message)


def kept_totals(labels: dict[str, dict[int, str]]) -> list[Finding]:
    """Warn of rows that are labelled as totals, though no sums bear that out."""
    findings = []
    for name, cells in labels.items():
        counts = Counter(cell for cell in cells.values() if re.fullmatch(TOTALS, cell, re.I))
        for label, count in counts.most_common(1):
            where = command("--where", f"`{name}` != '{label}'")
            message = (
                f"Rows where '{name}' is '{label}' ({count:,}) may be totals of other rows, and "
                f"are read like any row. If they are totals, leave them out with {where}."
            )
            findings.append(Finding("totals_row", "warning", message, [name]))
    return findings

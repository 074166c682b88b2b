"""What typing did to the cells, for the user to know."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding, Severity
from foldwise.reading.grid import TOTALS
from foldwise.reading.labels import spellings
from foldwise.reading.profile import Profile, is_marker, spread, value_counts
from foldwise.runtime.cell_text import TEXT, cell_text, column_text, label_key, tidy
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.numerals import CURRENCY, TRUTHS, bare, read_numbers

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

    def add(self, profile: Profile, spec: ColumnSpec, is_missing: Array) -> None:
        if spec.type not in KIND_NAMES or not is_missing.any():
            return
        counts = value_counts(tidy(column_text(profile.cells[is_missing])).drop_null())
        lost = [cell for cell in counts if cell not in SILENT and cell not in spec.missing]
        if lost and spec.missing and spec.type == "number":
            declared = np.isfinite(read_numbers(pa.array(lost, TEXT), spec.decimal, spec.unit))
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


def column_findings(profile: Profile, spec: ColumnSpec) -> list[Finding]:
    checks = {
        "category": (_merged_spellings, _subtotals),
        "boolean": (_merged_spellings,),
        "number": (_mixed_signs,),
        "text": (_subtotals,),
        "identifier": (_subtotals,) if spec.otherwise != "number" else (),
    }
    return [found for check in checks.get(spec.type, ()) if (found := check(profile, spec))]


def _merged_spellings(profile: Profile, spec: ColumnSpec) -> Finding | None:
    if spec.keep_case:
        return None
    groups = spellings(value_counts(profile.filled))
    if spec.type == "boolean":
        truths: dict[float | None, list[str]] = defaultdict(list)
        for group in groups:
            truths[TRUTHS.get(label_key(group[0]))] += group
        groups = [group for truth, group in truths.items() if truth is not None]
    merged = [" = ".join(f"'{each:.30}'" for each in group) for group in groups if group[1:]]
    if not merged:
        return None
    apart = f"--keep-case '{spec.name}' keeps them apart."
    message = f"In '{spec.name}', spellings are read as one value: {listed(merged, 3)}. {apart}"
    return Finding("merged_spellings", "note", message, [spec.name])


def _subtotals(profile: Profile, spec: ColumnSpec) -> Finding | None:
    if profile.is_target:
        return None
    short = profile.distinct.filter(pc.less_equal(pc.binary_length(profile.distinct), 12))
    labels = short.filter(pc.match_substring_regex(short, f"(?i)^(?:{TOTALS})$"))
    if not len(labels):
        return None
    label = labels[0].as_py()
    message = (
        f"Rows where '{spec.name}' is '{label}' ({pc.equal(profile.filled, label).true_count:,}) "
        "may be totals of other rows, and are read like any row. If they are totals, leave them "
        f"out with --where \"`{spec.name}` != '{label}'\"."
    )
    return Finding("totals_row", "warning", message, [spec.name])


def _mixed_signs(profile: Profile, spec: ColumnSpec) -> Finding | None:
    """The signs are dropped, so $5 beside €5, or 45% beside 0.45, would be wrongly compared."""
    if profile.plain is not None or spec.clock:
        return None
    cells = [cell for cell in bare(spread(profile.filled)).to_pylist() if not is_marker(cell)]
    signs = sorted(set("".join(cells).replace("円", "¥")).intersection(CURRENCY + "%"))
    if signs == ["%"] and any("%" not in cell and cell[:2] in ("0.", "0,") for cell in cells):
        signs.append("plain fractions")
    if len(signs) < 2:
        return None
    message = f"'{spec.name}' mixes {listed(signs)}. Its numbers are read as written, unconverted."
    return Finding("mixed_units", "warning", message, [spec.name])


def suspected_markers(columns: dict[str, Array]) -> list[Finding]:
    """One finding for each value, such as -999, that recurs far outside the rest of a column."""
    suspects = defaultdict(list)
    for name, numbers in columns.items():
        filled = numbers[~np.isnan(numbers)]
        for extreme in {filled.min(), filled.max()} if len(filled) else ():
            if _is_marker_value(extreme, filled):
                suspects[cell_text(extreme)].append(name)
    return [
        Finding(
            "suspected_missing_marker",
            "warning",
            f"{value} recurs far outside the other values of {listed(names)}. If it means "
            f"'no value', add --missing {value}, or --missing '{names[0]}={value}' for one column.",
            names,
        )
        for value, names in sorted(suspects.items())
    ]


def _is_marker_value(value: float, numbers: Array) -> bool:
    if abs(value) < 9 or (numbers == value).sum() < max(3, len(numbers) / 1000):
        return False
    rest = numbers[numbers != value]
    if len(np.unique(rest[:10_000])) < 3:
        return False
    low, high = rest.min(), rest.max()
    gap, span = max(low - value, value - high), high - low
    nines = set(str(cell_text(abs(value))).replace(".", "")) == {"9"} and abs(value) > 9
    if value < 0 and (nines or value % 100 == 0):
        return bool(low >= 0 or gap > span)
    return bool(gap > span * (1 if nines else 10))

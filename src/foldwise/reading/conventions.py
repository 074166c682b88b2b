"""The decimal mark and the order of dates: from a column's cells, the options, or other columns."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.reading.options import ReadOptions
from foldwise.reading.profile import Profile, spread
from foldwise.runtime.cell_text import as_mask
from foldwise.runtime.cells import ORDER_NAMES, ColumnSpec
from foldwise.runtime.dates import ORDERS, UNORDERED, day_number
from foldwise.runtime.numerals import OTHER_MARK, PATTERNS, bare

ORDER_OPTIONS = {order: "--" + name.replace(" ", "-") for order, name in ORDER_NAMES.items()}
_UNORDERED_START = r"^\D*(?P<day>\d\d?[-/.]\d\d?[-/.]\d{2,4})"
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_FRACTION = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")
MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Evidence:
    """What a column's own cells prove or suggest, and a cell that could be read either way."""

    proven: str | None = None
    likely: str | None = None
    doubtful: str | None = None
    possible: tuple[str, ...] = ()


def decimal_evidence(profile: Profile, unit: str) -> Evidence:
    first = profile.written[:20].to_pylist()
    if all(map(_PLAIN.fullmatch, first)) and sum(map(bool, map(_FRACTION.fullmatch, first))) > 2:
        return Evidence(proven=".")
    evidence = _decimal_evidence(bare(spread(profile.written), unit))
    if evidence.doubtful and not evidence.proven:
        return _decimal_evidence(bare(profile.written, unit))
    return evidence


def _decimal_evidence(text: pa.Array) -> Evidence:
    marked = text.filter(pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ",")))
    if not len(marked):
        return Evidence()
    point, comma = (as_mask(pc.match_substring_regex(marked, PATTERNS[mark])) for mark in ".,")
    either = marked.filter(pa.array(point & comma))
    doubtful = either[0].as_py() if len(either) else None
    for_point, for_comma = int((point & ~comma).sum()), int((comma & ~point).sum())
    # One slip of the pen does not outweigh a column of cells such as 1,234.
    if for_point != for_comma and max(for_point, for_comma) >= len(either) / 50:
        return Evidence("." if for_point > for_comma else ",", None, doubtful)
    if doubtful is None:
        return Evidence()
    if any(sign in doubtful for sign in "($£¥円\\") and "," in doubtful:
        return Evidence(None, ".", doubtful)
    # Beside 950, 1,234 is a thousand and more: a fraction would not always have three digits.
    hundreds = pc.match_substring_regex(text, r"^\D*[1-9]\d\d?\D*$").true_count
    grouped = hundreds >= max(len(text) / 20, 1)
    return Evidence(None, OTHER_MARK[_mark_in(doubtful)] if grouped else None, doubtful)


def _mark_in(cell: str) -> str:
    return "," if "," in cell else "."


def order_evidence(profile: Profile) -> Evidence:
    found = pc.extract_regex(bare(profile.written), _UNORDERED_START).flatten()[0]
    days = list(filter(UNORDERED.fullmatch, found.drop_null().unique().to_pylist()))
    if not days:
        return Evidence()
    readings = {order: [day_number(day, order) for day in days] for order in ORDERS}
    valid = {o: [day for day in each if day is not None] for o, each in readings.items()}
    most = max(map(len, valid.values()))
    possible = [order for order in ORDERS if len(valid[order]) == most]
    if not most:
        return Evidence()
    if most < 0.9 * len(days) and valid["dmy"] and valid["mdy"]:
        # Some cells fit only one order and some only another.
        misfit = days[readings[possible[0]].index(None)]
        if any(day_number(misfit, order) is not None for order in ORDERS):
            return Evidence(doubtful=misfit, possible=("dmy", "mdy"))
    if len(possible) == 1:
        return Evidence(proven=possible[0])
    differing = (day for at, day in enumerate(days) if len({readings[o][at] for o in possible}) > 1)
    return Evidence(None, _likely_order(days, valid, possible), next(differing, None), (*possible,))


def _likely_order(days: list[str], valid: dict[str, list[int]], possible: list[str]) -> str | None:
    spans = {order: max(valid[order]) - min(valid[order]) for order in possible}
    if "ymd" in possible:
        # With year and day swapped, the days of a month would be spread over thirty years.
        if 3 * spans["ymd"] < min(span for order, span in spans.items() if order != "ymd"):
            return "ymd"
        possible = [order for order in possible if order != "ymd"]
    if len(possible) == 1:
        return possible[0]
    parts = [match.group(1, 3, 4) for match in map(UNORDERED.fullmatch, days) if match]
    first, second, years = ({int(part) for part in each} for each in zip(*parts, strict=True))
    # The first of each month, over several years, and not a few days of each January.
    if len(years) > 1 and len(days) > 12:
        return "dmy" if first == {1} else "mdy" if second == {1} else None
    return None


def settle_conventions(
    specs: dict[str, ColumnSpec],
    profiles: dict[str, Profile],
    options: ReadOptions,
    delimiter: str | None,
) -> tuple[dict[str, ColumnSpec], list[Finding]]:
    """The specs with a decimal mark for each column of numbers and an order for each of dates."""
    marks = {
        name: decimal_evidence(profiles[name], spec.unit)
        for name, spec in specs.items()
        if spec.type == "number" and not spec.clock
    }
    orders = {n: order_evidence(profiles[n]) for n, s in specs.items() if s.type == "datetime"}
    settled, findings = dict(specs), []
    usual_mark, usual_order = _agreed(marks), _agreed(orders)
    for name, evidence in marks.items():
        mark = evidence.proven or options.decimal
        if mark is None and (cell := evidence.doubtful):
            mark = _assumed_mark(name, cell, evidence.likely, usual_mark, delimiter)
            if mark == "," or "," in cell:
                reading = f"with a decimal {MARK_NAMES[mark]}"
                findings.append(_assumed(name, cell, reading, f"--decimal {OTHER_MARK[mark]}"))
        settled[name] = replace(specs[name], decimal=mark or usual_mark or ".")
    for name, evidence in orders.items():
        order = evidence.proven or options.date_order
        if order is None and (cell := evidence.doubtful):
            order = evidence.likely or (usual_order if usual_order in evidence.possible else None)
            if order is None:
                raise ambiguous_dates(name, cell, evidence.possible)
            others = " or ".join(ORDER_OPTIONS[o] for o in evidence.possible if o != order)
            findings.append(_assumed(name, cell, ORDER_NAMES[order], others))
        settled[name] = replace(specs[name], date_order=order or usual_order)
    return settled, findings


def _agreed(evidence: dict[str, Evidence]) -> str | None:
    proven = Counter(each.proven for each in evidence.values() if each.proven)
    return next(iter(proven)) if len(proven) == 1 else None


def _assumed_mark(
    name: str, cell: str, likely: str | None, usual: str | None, delimiter: str | None
) -> str:
    if usual or likely == ".":
        return usual or "."
    # 1.234 is a fraction, unless the file looks European or the point looks like a separator.
    if "." in cell and (delimiter == "," or (delimiter != ";" and likely is None)):
        return "."
    whole, fraction = OTHER_MARK[_mark_in(cell)], _mark_in(cell)
    raise InputError(
        f"Column '{name}' is ambiguous: the mark in '{cell}' may separate thousands or decimals.",
        f"Add --decimal {whole} if it separates thousands, or --decimal {fraction} if decimals.",
    )


def ambiguous_dates(name: str, cell: str, orders: tuple[str, ...] = ORDERS[:2]) -> InputError:
    return InputError(
        f"Column '{name}' is ambiguous: its dates, such as '{cell}', do not show which part is "
        "the day and which the month.",
        f"Add {' or '.join(ORDER_OPTIONS[order] for order in orders)}.",
    )


def _assumed(name: str, cell: str, reading: str, option: str) -> Finding:
    message = (
        f"Cells of '{name}' such as '{cell}' are read {reading}, which the table suggests but "
        f"does not prove. If that is wrong, add {option}."
    )
    return Finding("assumed_format", "note", message, [name])


def adapt_conventions(
    specs: list[ColumnSpec], profiles: dict[str, Profile], options: ReadOptions
) -> tuple[list[ColumnSpec], list[Finding]]:
    """The stored specs, changed only where an option or the new cells themselves overrule them."""
    numbers = [spec for spec in specs if spec.kept().type == "number" and not spec.clock]
    marks = {spec.name: decimal_evidence(profiles[spec.name], spec.unit) for spec in numbers}
    orders = {s.name: order_evidence(profiles[s.name]) for s in specs if s.type == "datetime"}
    usual_mark, adapted, changed = _agreed(marks), [], []
    for spec in specs:
        if evidence := marks.get(spec.name):
            # Where every column had one mark and now shows the other, the file was saved anew.
            resaved = usual_mark if len({each.decimal for each in numbers}) == 1 else None
            mark = evidence.proven or options.decimal or resaved or spec.decimal
            if mark != spec.decimal and evidence.doubtful and not options.decimal:
                changed.append(spec.name)
            spec = replace(spec, decimal=mark)
        elif evidence := orders.get(spec.name):
            order = evidence.proven or options.date_order or spec.date_order
            if spec.date_order not in (None, order) and not options.date_order:
                changed.append(spec.name)
            spec = replace(spec, date_order=order or evidence.likely or _agreed(orders))
        adapted.append(spec)
    message = (
        f"The cells of {listed(changed)} show another decimal mark or order of dates than the "
        "training table had, and are read by their own."
    )
    return adapted, [Finding("assumed_format", "warning", message, changed)] if changed else []

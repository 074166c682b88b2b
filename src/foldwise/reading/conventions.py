"""The decimal mark and the order of dates: from a column's cells, the options, or other columns."""

from dataclasses import replace

from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.reading.options import ReadOptions
from foldwise.reading.profile import Profile
from foldwise.runtime.cells import ORDER_NAMES, ColumnSpec
from foldwise.runtime.conventions import agreed, decimal_convention, mark_in, order_convention
from foldwise.runtime.dates import ORDERS
from foldwise.runtime.numerals import OTHER_MARK

ORDER_OPTIONS = {order: "--" + name.replace(" ", "-") for order, name in ORDER_NAMES.items()}
MARK_NAMES = {".": "point", ",": "comma"}


def settle_conventions(
    specs: dict[str, ColumnSpec],
    profiles: dict[str, Profile],
    options: ReadOptions,
    delimiter: str | None,
) -> tuple[dict[str, ColumnSpec], list[Finding]]:
    """The specs with a decimal mark for each column of numbers and an order for each of dates."""
    marks = {
        name: decimal_convention(profiles[name].written, spec.unit)
        for name, spec in specs.items()
        if spec.type == "number" and not spec.clock
    }
    orders = {
        n: order_convention(profiles[n].written) for n, s in specs.items() if s.type == "datetime"
    }
    settled, findings = dict(specs), []
    usual_mark, usual_order = agreed(marks.values()), agreed(orders.values())
    for name, found in marks.items():
        mark = found.proven or options.decimal
        if mark is None and (cell := found.doubtful):
            mark = _assumed_mark(name, cell, found.likely, usual_mark, delimiter)
            if mark == "," or "," in cell:
                reading = f"with a decimal {MARK_NAMES[mark]}"
                findings.append(_assumed(name, cell, reading, f"--decimal {OTHER_MARK[mark]}"))
        settled[name] = replace(specs[name], decimal=mark or usual_mark or ".")
    for name, found in orders.items():
        order = found.proven or options.date_order
        if order is None and (cell := found.doubtful):
            order = found.likely or (usual_order if usual_order in found.possible else None)
            if order is None:
                raise ambiguous_dates(name, cell, found.possible)
            others = " or ".join(ORDER_OPTIONS[o] for o in found.possible if o != order)
            findings.append(_assumed(name, cell, ORDER_NAMES[order], others))
        settled[name] = replace(specs[name], date_order=order or usual_order)
    return settled, findings


def _assumed_mark(
    name: str, cell: str, likely: str | None, usual: str | None, delimiter: str | None
) -> str:
    if usual or likely == ".":
        return usual or "."
    # 1.234 is a fraction, unless the file looks European or the point looks like a separator.
    if "." in cell and (delimiter == "," or (delimiter != ";" and likely is None)):
        return "."
    whole, fraction = OTHER_MARK[mark_in(cell)], mark_in(cell)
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

"""Checks that new cells mean what the training cells meant: each settles a doubt or refuses."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.runtime.cell_kinds import Cells
from foldwise.runtime.cell_text import UnclearCells, as_mask
from foldwise.runtime.conventions import digits_of, likelier, read_both_ways
from foldwise.runtime.moments import NO_ZONE, SEVERAL_ZONES, Floats, Moments
from foldwise.runtime.numerals import OTHER_MARK, bare, read_numbers
from foldwise.runtime.units import UNITS

MILLISECONDS_AN_HOUR = 3_600_000
# The yen sign also stands for the yuan, and Rs for the rupee.
_SAME_SIGNS = [{"¥", "元"}, {"₹", "Rs"}]


def mark_by_size(text: pa.Array, unit: str, span: list[float]) -> str:
    """The decimal mark under which cells such as 2.125 have the size of the training values."""
    cells = read_both_ways(digits_of(text, unit))
    marks = list(OTHER_MARK)
    best = likelier([read_numbers(cells, mark) for mark in marks], span)
    if best is None:
        raise UnclearCells(
            f"the mark in '{cells[0]}' may separate thousands or decimals",
            "Leave out the thousands separators, send numbers, or add --decimal.",
        )
    return marks[best]


def refuse_other_signs(signs: set[str], unit: str, sign: str) -> None:
    """Refuse cells of another currency or unit than the training cells' `unit` and `sign`."""
    if sign or unit:
        foreign = {each for each in signs - {sign} if {each, sign} not in _SAME_SIGNS}
    else:
        # Plain numbers may be of any one currency, but a unit tells of a scale that they lack.
        foreign = signs if len(signs) > 1 else signs & UNITS.keys()
    if foreign:
        trained = f"were in {unit or sign}" if unit or sign else "were plain numbers"
        raise UnclearCells(
            f"its cells are in {' and '.join(sorted(foreign))}, but the training cells {trained}",
            "Convert them to the training table's unit.",
        )


def has_percent_sign(text: pa.Array) -> np.ndarray:
    return as_mask(pc.match_substring(bare(text), "%"))


def percentages_are_fractions(text: pa.Array, decimal: str, span: list[float]) -> bool:
    """Whether 45% is 0.45, and not 45, in a column that was trained on plain numbers."""
    cells = text.filter(pa.array(has_percent_sign(text)))
    points = read_numbers(cells, decimal)
    if not np.nan_to_num(points).any():
        return False
    best = likelier([points, points / 100], span)
    if best is None:
        raise UnclearCells(
            f"'{cells[0]}' may mean {points[0]:g} or {points[0] / 100:g}, as the training cells "
            "had no percent sign",
            "Write the numbers as the training table did.",
        )
    return best == 1


def refuse_fractions(numbers: Floats, span: list[float] | None) -> None:
    """Bare numbers for a column of percentages must be too large to be fractions."""
    largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
    highest = span[1] if span else 100
    if 0 < 100 * largest <= min(2 * highest, max(highest, 100)):
        raise UnclearCells(
            f"{largest:g} may mean {largest:g}% or {100 * largest:g}%, as the training cells had "
            "a percent sign",
            "Write the cells with their percent sign.",
        )


def refuse_points(numbers: Floats, span: list[float] | None) -> None:
    """Bare numbers for a column of a workbook's percent cells must be fractions, as those are."""
    largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
    if span and largest > max(10 * span[1], 1):
        raise UnclearCells(
            f"{largest:g} may mean {largest:g}% or {100 * largest:g}%, as the training cells were "
            "a workbook's percentages",
            "Write the cells with their percent sign.",
        )


def counts_milliseconds(numbers: Floats, span: list[float]) -> bool:
    """Whether bare numbers for a column of durations are milliseconds, as in pandas' JSON."""
    if not np.nan_to_num(numbers).any():
        return False
    best = likelier([numbers, numbers / MILLISECONDS_AN_HOUR], span)
    if best is None:
        raise UnclearCells(
            f"the number {np.nanmax(numbers):g} has no unit, and the training cells were durations",
            "Write durations as h:mm:ss.",
        )
    return best == 1


def refuse_durations(cells: Cells, unit: str) -> None:
    if cells.hours is not None and UNITS.get(unit.lower(), ("",))[0] != "time":
        raise UnclearCells(
            "its cells are durations, but the training cells were numbers of no known unit",
            "Write the numbers as the training table did.",
        )


def refuse_other_zones(moments: Moments, zone: str) -> None:
    if zone == SEVERAL_ZONES and moments.is_local.any():
        raise UnclearCells(
            "its times have no offset from UTC, and the training times had several",
            "Write each time with its offset, such as 2024-03-01T09:00+01:00.",
        )
    if zone == NO_ZONE and np.nan_to_num(moments.offsets).any():
        raise UnclearCells(
            "its times have an offset from UTC, but the training times had none",
            "Write them as the training table's clock would show them, without an offset.",
        )

"""What a column's signs, units and offsets were, so that new cells can be held to them."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.shell import command
from foldwise.reading.profile import Profile
from foldwise.runtime.cell_text import as_mask, bytes_of, unclear_in
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.meanings import has_percent_sign
from foldwise.runtime.numerals import OTHER_MARK
from foldwise.runtime.units import CURRENCIES, MULTIPLES, UNITS, signs_in, split_unit

# Cells of another unit are strays up to this share of a column, and past it the column is mixed.
STRAY_SHARE = 0.02
MOST_UNITS = 4
_NUMBER_AND_WORD = re.compile(r"[-\d.,]*\d ([^\W\d][\w/]{1,11})")


def with_zone(profile: Profile, spec: ColumnSpec) -> ColumnSpec:
    with unclear_in(spec.name):
        zone = profile.sorted.zone or profile.sorted.dates(spec.date_order, spec.span).zone()
    return replace(spec, zone=zone)


def with_years(spec: ColumnSpec, times: Array) -> ColumnSpec:
    known = times[~np.isnat(times)]
    ends = (
        [each.astype("datetime64[Y]") for each in (known.min(), known.max())] if len(known) else []
    )
    return replace(spec, span=[int(end.astype(int)) + 1970 for end in ends] or None)


def with_span(spec: ColumnSpec, numbers: Array) -> ColumnSpec:
    sizes = np.abs(numbers)
    sizes = sizes[sizes > 0]
    return replace(spec, span=[float(sizes.min()), float(sizes.max())] if len(sizes) else None)


def words_beside(profile: Profile) -> list[str]:
    """The few words, known as units or not, of which nearly every number has one; commonest first.

    A word and its plural are one.
    """
    words = Counter(match[1] for match in map(_NUMBER_AND_WORD.fullmatch, profile.sample) if match)
    if words.total() < 0.95 * len(profile.sample) or len(words) > MOST_UNITS:
        return []
    usual = [word for word, count in words.most_common() if count > STRAY_SHARE * words.total()]
    return list({word.lower().removesuffix("s"): word for word in usual}.values())


def with_sign(profile: Profile, spec: ColumnSpec, numbers: Array) -> tuple[ColumnSpec, list[str]]:
    """The spec with the one sign that the cells have, or else the kinds of cell that they mix."""
    own = {CURRENCIES[spec.unit]} if spec.unit in CURRENCIES else set(profile.shown - {"%"})
    if len(own) > 1:
        return spec, sorted(own)
    if spec.clock or profile.sorted.text is None or profile.sorted.plain is not None:
        is_grouped = spec.decimal == "," and _has_separator(profile, spec)
        return replace(spec, sign="".join(own), grouped=is_grouped), []
    spec = replace(spec, grouped=_has_separator(profile, spec))
    if not spec.converts:
        return spec, []
    signs = signs_in(profile.written, spec.unit) | own
    units = signs & {*UNITS, *MULTIPLES}
    sample = [split_unit(cell)[1] for cell in profile.sample]
    kinds, words = sorted(signs - units), words_beside(profile)
    if sum(unit in units for unit in sample) > STRAY_SHARE * len(sample):
        kinds = [spec.unit or "plain numbers", *sorted(units)]
    elif np.isnan(numbers).any() and any(not split_unit(f"1 {w}")[1] for w in words) and words[1:]:
        kinds = words
    elif spec.unit.lower() in UNITS and _share_of_bare_numbers(profile) > STRAY_SHARE:
        kinds = [spec.unit, "plain numbers"]
    elif kinds == ["%"] and not spec.fractions:
        bare = np.abs(numbers[~has_percent_sign(profile.text)])
        if ((bare > 0) & (bare < 1)).any():
            kinds.append("plain fractions")
        elif (bare > 0).any():
            return spec, []
    if len(kinds) > 1:
        return spec, kinds
    return (spec if units else replace(spec, sign="" if spec.fractions else "".join(kinds))), []


def mixed_units(spec: ColumnSpec, kinds: list[str], is_answered: bool) -> Finding:
    message = f"'{spec.name}' mixes {listed(kinds)}, and no conversion between them is certain. "
    if is_answered:
        message += "Its numbers are read as written, and those of another unit as missing."
    else:
        message += (
            f"Write it in one unit, leave it out with {command('--drop', spec.name)}, or take its "
            f"numbers as written with {command('--type', f'{spec.name}=number')}."
        )
    return Finding("mixed_units", "warning" if is_answered else "blocker", message, [spec.name])


def _has_separator(profile: Profile, spec: ColumnSpec) -> bool:
    """Whether the column shows that the other mark separates its thousands."""
    mark = OTHER_MARK[spec.decimal]
    if profile.sorted.text is None:
        return False
    letters = bytes_of(profile.sorted.text)
    may_have = ord(mark) in letters or letters.max(initial=0) > 127
    pattern = rf"\pN[{mark}{chr(ord(mark) + 0xFEE0)}]\pN{{3}}"
    # Programs write 2.125 with a decimal point, which a cell such as 2.125,5 does not rule out.
    pattern += r"(?:[^,\pN]|$)" if spec.decimal == "," else ""
    return bool(may_have and pc.match_substring_regex(profile.sorted.text, pattern).true_count)


def _share_of_bare_numbers(profile: Profile) -> float:
    """Zero is zero in any unit, so it does not count."""
    is_bare = pc.match_substring_regex(profile.filled, r"^[-+\d.,' ]*[1-9][\d.,' ]*$")
    return float(as_mask(is_bare).mean())

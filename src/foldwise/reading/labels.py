"""Columns of words: category or text, which spellings are one value, and what NA means."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.reading.profile import Profile, value_counts
from foldwise.runtime.cell_text import among, label_key
from foldwise.runtime.cells import ColumnSpec, ColumnType

# Past this many values, a spec lists only those that were spelled in several ways.
MOST_LEVELS = 1000
_CODE = re.compile(r"[A-Z]{2,5}")


def label_spec(profile: Profile, spec: ColumnSpec, forced: ColumnType | None) -> ColumnSpec:
    literal = _literal_markers(profile)
    if not len(profile.filled) and not literal:
        return spec
    only_blank = len(literal) == 1 and profile.has_only_blank(literal[0])
    spec = replace(
        spec,
        type=forced or ("text" if _is_free_text(profile) else "category"),
        literal=literal,
        nan_as=literal[0] if only_blank and not profile.is_target else None,
        width=_padded_width(profile),
    )
    if spec.type == "text":
        return spec
    groups = spellings(value_counts(profile.filled) + Counter(literal))
    if spec.keep_case or _case_matters(groups):
        levels = sorted(spelling for group in groups for spelling in group)
        return replace(spec, keep_case=True, levels=levels if len(levels) <= MOST_LEVELS else [])
    few = len(groups) <= MOST_LEVELS
    return replace(spec, levels=sorted(group[0] for group in groups if few or len(group) > 1))


def spellings(counts: Counter[str]) -> list[list[str]]:
    """Each value's spellings, the most frequent first."""
    groups = defaultdict(list)
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        groups[label_key(spelling)].append(spelling)
    return list(groups.values())


def _case_matters(groups: list[list[str]]) -> bool:
    """Short codes that differ by case alone, such as the genotypes AA, Aa and aa."""
    several = [group for group in groups if len(group) > 1]
    if not several or any(len(group[0]) > 2 or not group[0].isascii() for group in groups):
        return False
    return len(several) > 5 or (len(groups) == 1 and len(several[0][0]) == 2)


def _is_free_text(profile: Profile) -> bool:
    if profile.is_target or not profile.sample:
        return False
    distinct = len(profile.distinct)
    words = sum(cell.count(" ") + 1 for cell in profile.sample) / len(profile.sample)
    if all(cell.isdecimal() for cell in profile.sample):
        return distinct > max(0.9 * len(profile.filled), MOST_LEVELS)
    if distinct > len(profile.filled) / 2:
        return distinct > 20 or (words >= 4 and distinct > 5)
    return distinct > 50 and words >= 6


def _literal_markers(profile: Profile) -> list[str]:
    """None is a value among words. NA is one among codes such as US, and in a target."""
    if profile.is_target:
        return profile.word_markers
    if not profile.sample:
        return []
    is_value = {
        "None": not all(cell.isdecimal() for cell in profile.sample),
        "NA": _holds_codes(profile),
    }
    return [marker for marker in profile.word_markers if is_value.get(marker)]


def _padded_width(profile: Profile) -> int:
    if not any(cell.isdecimal() for cell in profile.sample):
        return 0
    digits: pa.Array = profile.filled.filter(pc.ascii_is_decimal(profile.filled))
    shortest, longest = pc.min_max(pc.binary_length(digits)).as_py().values()
    padded = shortest == longest != 1 and pc.starts_with(digits, "0").true_count
    return int(longest) if padded else 0


def without_marker_labels(
    specs: dict[str, ColumnSpec], profiles: dict[str, Profile]
) -> dict[str, ColumnSpec]:
    """The specs, where a target's rare NA is blank if that is how the table's numbers say blank."""
    target = next((profile for profile in profiles.values() if profile.is_target), None)
    if target is None or "NA" not in (spec := specs[target.name]).literal or _holds_codes(target):
        return specs
    numbers = (profiles[name] for name, other in specs.items() if other.type == "number")
    if among(target.text, ["NA"]).mean() > 0.1 or not any("NA" in p.word_markers for p in numbers):
        return specs
    literal, levels = ([x for x in each if x != "NA"] for each in (spec.literal, spec.levels))
    return specs | {spec.name: replace(spec, literal=literal, levels=levels)}


def _holds_codes(profile: Profile) -> bool:
    codes = sum(_CODE.fullmatch(cell) is not None for cell in profile.sample)
    return codes >= 0.9 * len(profile.sample)

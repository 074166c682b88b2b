"""Rows of subtotals among a table's rows, by their labels and by their sums."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.arrays import Array
from foldwise.reading.profile import Profile
from foldwise.runtime.cell_text import TEXT, as_mask, column_text, tidy
from foldwise.runtime.cells import ColumnSpec

_WORDS = (
    r"(?:grand |sub-? ?|sous-)?tota(?:ls?|le|al)|sum|summa|(?:ins)?gesamt|(?:zwischen|gesamt)?summe"
    "|gesamtergebnis|razem|ogółem|celkem|toplam|yhteensä|összesen|итого|всего|всього"
)
_CHARACTERS = r"合[ 　]*[計计]|総計|小計|総数|总计|小计|總計|합계|소계|총계"
TOTALS = f"{_WORDS}|{_CHARACTERS}"
# A total's word at either end of a label, as in "Store 3 Total".
TOTAL_LABEL = rf"(?i)^(?:{_WORDS})(?:$|[ :])| (?:{_WORDS}|ergebnis):?$|{_CHARACTERS}|[ 　]集計$"
# These labels can mean nothing else, so their rows go whether or not the sums agree.
_SUBTOTAL = r"(?i)(?:^| )sub-? ?total:?$|^(?:zwischensumme|小計|小计|소계)$"
LONGEST_LABEL = 80
# Blocks are looked for among the next few rows first, which keeps the search linear.
BLOCK_ROWS = (200, 5000)
SUMMED_COLUMNS = 30
# How far the rounded parts may miss a sum that is labelled as one.
ROUNDED = 0.015


def total_labels(profile: Profile, spec: ColumnSpec, is_missing: Array) -> dict[int, str]:
    """The rows whose cell in this column reads like a total's label, with that cell."""
    if profile.sorted.text is None or profile.is_target or spec.otherwise == "number":
        return {}
    if spec.type in ("category", "text", "identifier"):
        rows, text, distinct = np.arange(len(is_missing)), profile.text, profile.distinct
    elif is_missing.any():
        rows = np.flatnonzero(is_missing)
        distinct = (text := tidy(column_text(profile.cells[is_missing]))).unique()
    else:
        return {}
    short = distinct.filter(pc.less_equal(pc.binary_length(distinct), LONGEST_LABEL))
    labels = short.filter(pc.match_substring_regex(short, TOTAL_LABEL))
    if not len(labels):
        return {}
    found = pc.is_in(text, labels)
    return dict(zip(rows[as_mask(found)].tolist(), text.filter(found).to_pylist(), strict=True))


def subtotal_rows(
    raw: pd.DataFrame, numbers: list[Array], labels: dict[str, dict[int, str]]
) -> list[int]:
    """The positions of the rows that sum up the block above or below them, or all the others.

    `numbers` are the table's columns of numbers, and `labels` each column's `total_labels`.
    """
    columns, rows = numbers[:SUMMED_COLUMNS], set[int]()
    for name, found in labels.items():
        if found:
            rows.update(_labelled_sums(found, columns), _named_after_blocks(found, raw[name]))
    rows.update(_chained_sums(columns))
    if columns and not rows:
        # A pivot table's default is to put each subtotal above its block.
        last = len(columns[0]) - 1
        rows.update(last - row for row in _chained_sums([values[::-1] for values in columns]))
        rows = rows or {at for at in (0, last) if last >= 7 and _sums_the_others(at, columns)}
    return sorted(rows)


def _chained_sums(columns: list[Array]) -> Iterator[int]:
    chains = [(chain, values) for values in columns if (chain := _chain_of_sums(values))]
    for chain, values in chains:
        if _is_beyond_chance(chain, values, agreeing=sum(other == chain for other, _ in chains)):
            yield from chain


def _sums_the_others(row: int, columns: list[Array]) -> bool:
    """Whether the row holds the sum of its column in two columns, or in the only one it fills."""
    filled = [values for values in columns if np.nan_to_num(values[row])]
    matches = sum(
        bool(_equal(np.nansum(values) - values[row], values[row]))
        and abs(values[row]) / 2 > np.nanmax(np.abs(np.delete(values, row)))
        and np.count_nonzero(np.nan_to_num(values)) > 7
        for values in filled
    )
    return bool(matches >= max(1, min(2, len(filled))))


def _named_after_blocks(labels: dict[int, str], cells: pd.Series) -> list[int]:
    """Rows such as "Store 3 Total" under rows of Store 3, whatever figures they hold.

    It takes three, as Colgate Total may follow Colgate.
    """
    rows = sorted(labels)
    ends = ([0, *(row + 1 for row in rows[:-1])], [max(row - 1, 0) for row in rows])
    firsts, lasts = (tidy(column_text(cells.iloc[each])).to_pylist() for each in ends)
    names = {text: re.sub(TOTAL_LABEL, "", text).strip() for text in set(labels.values())}
    named = [
        row
        for row, *block in zip(rows, firsts, lasts, strict=True)
        if names[labels[row]] and names[labels[row]] in block
    ]
    return named if len({labels[row] for row in named}) >= 3 else []


def _labelled_sums(labels: dict[int, str], columns: list[Array]) -> list[int]:
    """Total may be a firm or a kind of loss, so most labelled rows must hold a sum or a mean."""
    rows = np.array(sorted(labels), int)
    text = pa.array([labels[row] for row in rows], TEXT)
    starts = np.concatenate([[0], rows[:-1] + 1])
    sizes, fits = rows - starts, np.zeros(len(rows), bool)
    for values in columns:
        running = np.concatenate([[0], np.nancumsum(values)])
        sums, stated = running[rows] - running[starts], values[rows]
        # A pivot table may show means. A value that a block shares, such as its year, is none.
        is_mean = np.abs(sums / np.maximum(sizes, 1) - stated) <= 0.0051
        is_mean &= values[starts] != values[rows - 1]
        matches = (_equal(sums, stated, ROUNDED) | is_mean) & (stated != 0)
        # A label on a block of one row, or right under another total, neither fits nor fails.
        if (matches & (sizes > 1)).sum() > (sizes > 1).sum() / 2:
            fits |= matches | (sizes == 0)
            if (matches & (sizes > 1)).sum() >= max(3, 0.9 * (sizes > 1).sum()):
                fits |= ~as_mask(pc.match_substring_regex(text, r"(?i)^total \pL"))
    return list(rows[fits | as_mask(pc.match_substring_regex(text, _SUBTOTAL))].tolist())


def _chain_of_sums(values: Array) -> list[int]:
    """The rows that each hold the sum since the one before, if they span most of the table."""
    chain: list[int] = []
    # What a total of totals may hold: the sum since each earlier subtotal, or since the start.
    since: list[float] = []
    while (start := chain[-1] + 1 if chain else 0) < len(values):
        found = (_end_of_block(values[start : start + size]) for size in BLOCK_ROWS)
        end = next(filter(None, found), 0)
        if not end and start + 1 < len(values) and _equal(values[start], values[start + 1]):
            end = 1
        if end:
            since.append(values[start + end])
        elif not _equal(np.cumsum(list(islice(reversed(since), 5000))), values[start]).any():
            break
        chain.append(start + end)
        if len(chain) == 20 and chain[-1] < 2.5 * len(chain):
            return []  # rows that merely come in equal pairs
    return chain if chain and chain[-1] >= 0.8 * len(values) else []


def _end_of_block(values: Array) -> int:
    """The last row that holds the sum of all above it, two or more of them not zero; else 0."""
    parts = np.nan_to_num(values[:-1])
    holds_sum = _equal(np.cumsum(parts), values[1:]) & (np.cumsum(parts != 0) > 1)
    ends = np.flatnonzero(holds_sum & (values[1:] != 0))
    return int(ends[-1]) + 1 if len(ends) else 0


def _is_beyond_chance(chain: list[int], values: Array, agreeing: int) -> bool:
    """Small whole numbers, and numbers of both signs, often equal a running sum by chance."""
    sizes = np.diff([-1, *chain]) - 1
    blocks = int((sizes > 1).sum())
    if blocks < (2 if agreeing > 1 else 3) or blocks < (sizes > 0).sum() / 2:
        return False
    sums = values[chain]
    # Doses of 10, 20 and 30 for each subject add up too, but always in the same shares.
    shares = np.round(values[np.array(chain) - 1] / np.where(sums, sums, 1), 3)
    if len(np.unique(shares)) < min(max(blocks / 2, 2), 10):
        return False
    is_telling = np.median(sums) >= 20 or (sums % 1 != 0).mean() > 0.5
    is_often = agreeing > 1 and blocks >= 6 and np.median(sizes) >= 3
    return (
        agreeing > 2
        or bool(is_often)
        or bool(is_telling and ((values < 0).mean() < 0.1 or agreeing > 1))
    )


def _equal(sums: Array | float, stated: Array | float, share: float = 2e-4) -> Array:
    """Equal but for the rounding of the parts, which whole numbers are allowed little of."""
    return np.asarray(np.abs(sums - stated) <= share * np.abs(stated))

"""What the cells of one column show, before a type is chosen for it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.arrays import Array
from foldwise.runtime.cell_kinds import Cells
from foldwise.runtime.cell_text import (
    INVISIBLE,
    MARKERS,
    TEXT,
    WORD_MARKERS,
    among,
    as_mask,
    bytes_of,
    column_text,
    spread,
    tidy,
    without_markers,
)
from foldwise.runtime.numerals import plain_numbers

# These too mean "no value" among numbers and dates, though they can be values among words.
SOFT_MARKERS = {"none", "na", "n/a", "n.a.", "null", "nil", "nan", "missing", "unknown"}
DASHES = re.compile(r"[-.–—−－*…/]*")


def is_marker(cell: str) -> bool:
    return cell in MARKERS or cell.lower() in SOFT_MARKERS or bool(DASHES.fullmatch(cell))


def value_counts(text: pa.Array) -> Counter[str]:
    values, counts = pc.value_counts(text).flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


@dataclass(eq=False)
class Profile:
    """`declared` are the user's markers of a missing value, and `shown` as in a `Source`.

    Each view is computed when first asked for: most columns need only one or two.
    """

    name: str
    cells: pd.Series
    declared: list[str]
    is_target: bool
    shown: frozenset[str] = frozenset()

    @cached_property
    def sorted(self) -> Cells:
        return Cells(self.cells)

    @property
    def is_categorical(self) -> bool:
        """Whether the source declares the column to hold categories."""
        kind = getattr(self.cells.dtype, "pyarrow_dtype", None)
        return isinstance(self.cells.dtype, pd.CategoricalDtype) or isinstance(
            kind, pa.DictionaryType
        )

    @cached_property
    def text(self) -> pa.Array:
        text = column_text(self.cells)
        if bytes_of(text).max(initial=0) > 127:
            text = pc.replace_substring_regex(text, INVISIBLE, "")
        return tidy(text)

    @cached_property
    def is_blank(self) -> Array:
        is_blank = as_mask(without_markers(self.text).is_null())
        return is_blank | among(self.text, self.declared) if self.declared else is_blank

    @cached_property
    def filled(self) -> pa.Array:
        """The cells that are neither blank nor a marker of a missing value."""
        return self.text.filter(pa.array(~self.is_blank)) if self.is_blank.any() else self.text

    @cached_property
    def word_markers(self) -> list[str]:
        """The markers in this column that could be values, such as None."""
        present = set(self.text.filter(pa.array(self.is_blank)).unique().to_pylist())
        return sorted((present & WORD_MARKERS).difference(self.declared))

    @cached_property
    def plain(self) -> Array | None:
        """The values, if every filled cell is a number as a program would write it."""
        cells, values = self.sorted, None
        if cells.moments is not None or cells.hours is not None:
            return None
        if cells.numbers is None:
            values = None if self.declared else cells.plain
        elif cells.text is None and self.cells.dtype != object and self.cells.dtype.kind != "b":
            values = cells.numbers
        return plain_numbers(self.filled) if values is None else values[~np.isnan(values)]

    @cached_property
    def written(self) -> pa.Array:
        """The filled cells that the file holds as text, and which so may follow a convention."""
        if (text := self.sorted.text) is None:
            return pa.array([], TEXT)
        if self.sorted.plain is not None and not self.declared:
            is_blank = np.isnan(self.sorted.plain)
            return text.filter(pa.array(~is_blank)) if is_blank.any() else text
        if self.cells.dtype != object:
            return self.filled
        return self.text.filter(pa.array(as_mask(text.is_valid()) & ~self.is_blank))

    @cached_property
    def sample(self) -> list[str]:
        """Filled cells from all over the column, without the markers of numbers and dates."""
        cells = spread(self.filled).to_pylist()
        markers = {cell for cell in set(cells) if is_marker(cell)}
        return [cell for cell in cells if cell not in markers]

    @cached_property
    def distinct(self) -> pa.Array:
        return self.filled.unique()

    def has_only_blank(self, marker: str) -> bool:
        """Whether every cell that pd.read_csv would make NaN holds this marker."""
        return bool((among(self.text, [marker]) == self.is_blank).all())

    def count(self, pattern: str) -> int:
        """How many filled cells match."""
        return int(pc.match_substring_regex(self.filled, pattern).true_count)

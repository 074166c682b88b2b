"""Hashes of rows. Splits and champions depend on their values, which must never change."""

from collections import Counter
from collections.abc import Iterable
from zlib import crc32

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array


def scrambled(numbers: Array, salt: int = 0) -> Array:
    return np.asarray(pd.util.hash_array(numbers.astype(np.uint64) + np.uint64(salt)))


def row_hashes(typed: pd.DataFrame, columns: Iterable[str]) -> Array:
    """A hash of each row's cells that does not depend on the order of rows or columns."""
    hashes = np.zeros(len(typed), dtype=np.uint64)
    seen: Counter[str] = Counter()
    for name in sorted(columns):
        folded = name.casefold()
        seen[folded] += 1
        codes, values = pd.factorize(typed[name])
        values = _as_any_file_keeps(values.to_numpy())
        salt = crc32(f"{folded}{seen[folded]}".encode(errors="replace"))
        of_value = scrambled(pd.util.hash_array(values, categorize=False), salt)
        hashes += np.append(of_value, np.uint64(0))[codes]
    return hashes


def _as_any_file_keeps(values: Array) -> Array:
    """Workbooks and CSV writers drop a fraction's last digits, which must not move a row."""
    if values.dtype.kind != "f":
        return values
    fraction, exponent = np.frexp(values)
    rounded = np.ldexp(np.round(fraction * 2.0**32), exponent - 32)
    # Adding zero turns -0.0 into 0.0.
    return np.where(values == np.floor(values), values, rounded) + 0.0

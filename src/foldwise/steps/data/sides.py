"""The labelled rows of a table, and the hashes by which they are known again."""

from hashlib import sha256

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import Splitter
from foldwise.reading import TypedTable
from foldwise.steps.data.hashing import row_hashes


def labelled_rows(
    table: TypedTable,
    target: Target,
    y: Array,
    chosen: Array,
    splitter: Splitter,
    features: list[str],
    findings: list[Finding],
) -> Rows:
    """The rows of the mask `chosen`, in the splitter's order and with its units."""
    positions = splitter.arrange(table.typed, np.flatnonzero(chosen), findings)
    typed = table.typed.drop(columns=target.name).iloc[positions]
    y = y[positions].astype(np.intp if target.classes else float)
    return Rows(typed, y, splitter.units(typed, features, y, findings), np.ones(len(y)))


def labelled_hashes(rows: Rows, columns: list[str], target: Target) -> Array:
    """A hash of each row's `columns` and its target as written."""
    truth = np.array(target.classes, dtype=object)[rows.y] if target.classes else rows.y
    return np.asarray(row_hashes(rows.table, columns) + pd.util.hash_array(truth))


def fingerprint_of(rows: Rows, target: Target) -> str:
    """The same for the same rows, in any order and whichever columns a model uses."""
    return sha256(np.sort(labelled_hashes(rows, list(rows.table), target)).tobytes()).hexdigest()

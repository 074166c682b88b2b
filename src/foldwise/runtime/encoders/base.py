"""What a column encoder must do, and what it may learn from."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from foldwise.runtime.columnar import Columnar

Matrix = NDArray[Any]
INNER_FOLDS = 5


class Feature(NamedTuple):
    """One output of an encoder: its name for people, and the columns that it is made of."""

    name: str
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Targets:
    """`centred`, (rows, k), is the target or indicators of its classes, with mean zero; k is 0
    without a target. Rows that share a hash in `units` must not see each other's targets.
    A row of `weight` 2 counts as two rows.
    """

    centred: Matrix
    units: NDArray[np.uint64]
    weight: Matrix

    @property
    def inner_folds(self) -> Matrix:
        return (self.units >> np.uint64(7)) % np.uint64(INNER_FOLDS)


class ColumnEncoder(Protocol):
    """Turns one column, or a few, into features. Its fields are a stored format.

    Measures may be NaN, and are imputed and scaled afterwards; other features are 0 or 1.
    """

    gives_measures: ClassVar[bool]

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        """Learn from the rows. No row's features may depend on its own target."""

    def transform(self, rows: Columnar) -> Matrix:
        """(rows, features). A row gets the same alone and in a batch."""

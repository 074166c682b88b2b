"""What a column encoder must do, and what it may learn from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.costs import Work

Matrix = NDArray[Any]
INNER_FOLDS = 5


class Feature(NamedTuple):
    """One output of an encoder: its name for people, and the columns that it is made of."""

    name: str
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Targets:
    """`y` holds values, or classes: those that occur are the keys of `classes`, commonest first.

    `centred`, (rows, k), is the standardised value or indicators of a few classes, with mean zero;
    k is 0 without a target. `names` say what the mean of each is, such as "share of y = spam".
    Rows that share a hash in `units` must not see each other's targets. A row of `weight` 2
    counts as two rows.
    """

    y: Matrix
    centred: Matrix
    names: list[str]
    units: NDArray[np.uint64]
    weight: Matrix
    classes: dict[Any, str] = field(default_factory=dict)

    @cached_property
    def inner_folds(self) -> Matrix:
        return ((self.units >> np.uint64(7)) % np.uint64(INNER_FOLDS)).astype(np.intp)

    def take(self, rows: Any) -> Self:
        taken = {name: getattr(self, name)[rows] for name in ("y", "centred", "units", "weight")}
        return replace(self, **taken)

    def indicators(self, most: int) -> tuple[Matrix, list[str]]:
        """Centred indicators of the `most` first classes, and their names."""
        marked = self.y[:, None] == np.array(list(self.classes)[:most])
        return marked - np.average(marked, 0, self.weight), list(self.classes.values())[:most]


def digest(rows: Columnar, targets: Targets) -> bytes:
    """Equal for equal inputs of a fit, which can then be shared through the rows' cache."""
    seen = blake2b()
    for part in (rows.numbers, rows.codes, targets.centred, targets.units, targets.weight):
        seen.update(np.ascontiguousarray(part).ravel().data)
    return seen.digest()


class ColumnEncoder(ABC):
    """Turns one column, or a few, into features. Its fields are a stored format.

    Measures may be NaN, and are imputed and scaled afterwards; other features are 0 or 1.
    """

    gives_measures: ClassVar[bool] = True
    # Whether it may learn from columns that are otherwise hidden from the model.
    reads_hidden: ClassVar[bool] = False
    # What it imports to predict, beyond what every model needs.
    packages: ClassVar[frozenset[str]] = frozenset()

    @abstractmethod
    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        """Learn from the rows. No row's features may depend on its own target."""

    @abstractmethod
    def transform(self, rows: Columnar) -> Matrix:
        """(rows, features). A row gets the same alone and in a batch."""

    def planned_width(self, rows: Columnar, targets: Targets) -> int:
        """About how many features a fit gives. A costly kind answers without one."""
        return len(self.fit_transform(rows, targets)[1])

    def fitting_work(self, rows: int) -> Work:
        """What a fit takes, beyond writing its features."""
        return Work()

    def row_work(self) -> Work:
        """What one row of a batch takes, beyond writing its features."""
        return Work()

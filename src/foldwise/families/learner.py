"""The interface that step 5 fits every family through."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from time import time
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.objectives import Objective
from foldwise.runtime.costs import Work

Setting = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """What the work is planned from. `rows` are those of one fold's fit, `width` is the encoded
    matrix's, and `seconds` is what the family may spend on a fold, in reference seconds.
    """

    rows: int
    width: int
    classes: int
    seconds: float
    seed: int
    objective: Objective

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1


@dataclass(frozen=True)
class FitInputs:
    """The inputs of one fit. `y` is positions among `classes` classes, or standardised values.

    `validation_y` is the truth of the first query, given on the first fold alone, to find how long
    a staged learner needs. `deadline` is set only under `--budget`. Fits with different `replicate`
    numbers draw different random numbers.
    """

    X: Array
    y: Array
    classes: int
    queries: list[Array]
    validation_y: Array | None = None
    deadline: float | None = None
    replicate: int = 0

    @property
    def is_late(self) -> bool:
        return self.deadline is not None and time() > self.deadline

    def targets(self) -> Array:
        """(rows, outputs) to regress on: the values, or ±1 for each class."""
        if not self.classes:
            return self.y[:, None]
        signs = 2.0 * (self.y[:, None] == np.arange(self.classes)) - 1
        return np.asarray(signs[:, 1:] if self.classes == 2 else signs)


@dataclass(frozen=True)
class FittedPath:
    """`outputs[query]` is (settings, rows, outputs) for the first of the wanted settings, or all.

    `fitted` is what the learner's `model_at` needs to give the model of one of them.
    """

    outputs: list[Array]
    fitted: Any
    errors: dict[int, str] = field(default_factory=dict)
    note: str = ""


class Learner(ABC):
    """Fits a whole list of `settings` on a fold, sharing the work between them.

    `method` is the one to call on its estimators. One that `bags` ships its fold models; others
    are fitted again on all training rows. A `staged` one passes through its settings in order.
    With `needs_scaling`, its outputs become probabilities only by a fitted slope and shift.
    """

    settings: list[Setting]
    path: str | None = None
    method: str = "predict"
    bags: bool = False
    staged: bool = False
    needs_scaling: bool = False
    standardises_target: bool = True
    # Columns that it builds for each row, on top of the encoded matrix.
    built_width: float = 0

    @abstractmethod
    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath: ...

    @abstractmethod
    def model_at(self, fitted: Any, position: int) -> Any:
        """The model of the setting at `position` among those positions."""

    @abstractmethod
    def work(self, wanted: list[int]) -> Work:
        """The operations that `fit_path` takes on the shape that the learner was built for."""

    def narrowed(self, ranked: list[int], positions: list[int]) -> list[int]:
        """The settings for the other folds; `ranked` are the first fold's, best first."""
        return positions

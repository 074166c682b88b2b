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
    `total_weight` is that of those rows, under `--weight`. `monotone` says that a column is
    `--increasing` or `--decreasing`.
    """

    rows: int
    width: int
    classes: int
    seconds: float
    seed: int
    objective: Objective
    total_weight: float | None = None
    monotone: bool = False

    @property
    def counted_rows(self) -> float:
        """The rows, with one of weight 2 counted twice."""
        return self.total_weight or self.rows

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1


@dataclass(frozen=True)
class FitInputs:
    """The inputs of one fit. `y` is positions among `classes` classes, or standardised values; on
    a log link, it is the values over their mean.

    `validation_y` is the truth of the first query, given on the first fold alone, to find how long
    a staged learner needs. `deadline` is set only under `--budget`. Fits with different `replicate`
    numbers draw different random numbers. A `weight` of 2 counts a row twice. `directions` says of
    each column of X whether the output must rise (1) or fall (-1) with it.
    """

    X: Array
    y: Array
    classes: int
    queries: list[Array]
    validation_y: Array | None = None
    deadline: float | None = None
    replicate: int = 0
    weight: Array | None = None
    validation_weight: Array | None = None
    directions: Array | None = None

    @property
    def is_late(self) -> bool:
        return self.deadline is not None and time() > self.deadline

    def relative_weight(self) -> Array:
        """The weights over their mean, for learners whose settings count rows."""
        return np.ones(len(self.y)) if self.weight is None else self.weight / self.weight.mean()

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

    `method` is the one to call on its estimators. The fold models of one that `bags` may ship, and
    one that `gains_from_seeds` is much better as the mean of several fits. With `needs_scaling`,
    its outputs become probabilities only by a fitted slope and shift. With a Tweedie `power`, they
    are logarithms of the mean.
    """

    settings: list[Setting]
    path: str | None = None
    method: str = "predict"
    bags: bool = False
    gains_from_seeds: bool = False
    takes_weights: bool = True
    keeps_directions: bool = False
    power: float | None = None
    needs_scaling: bool = False
    standardises_target: bool = True
    # Columns that it builds for each row, on top of the encoded matrix.
    built_width: float = 0

    @abstractmethod
    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath: ...

    def model_at(self, fitted: Any, position: int) -> Any:
        """The model of the setting at `position` among those fitted."""
        return fitted[position]

    @abstractmethod
    def work(self, wanted: list[int]) -> Work:
        """The operations that `fit_path` takes on the shape that the learner was built for."""

    def narrowed(self, ranked: list[int], positions: list[int]) -> list[int]:
        """The settings for the other folds; `ranked` are the first fold's, best first."""
        return positions

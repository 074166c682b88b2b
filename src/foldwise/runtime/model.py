"""The fitted models. They take raw rows and give the columns that `foldwise predict` adds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.runtime.blend import Blend
from foldwise.runtime.cells import ColumnSpec, typed_rows
from foldwise.runtime.decision import Decision


@dataclass(kw_only=True)
class Model(ABC):
    """`columns` are those needed to predict. `layout` is how the training file was read, `suite`
    its Great Expectations suite and `reference` its distributions, for drift: all plain JSON.
    """

    # Whether each row in gives one row out, whatever the other rows hold.
    independent_rows: ClassVar[bool] = True

    columns: list[ColumnSpec]
    layout: dict[str, Any] = field(default_factory=dict)
    suite: dict[str, Any] = field(default_factory=dict)
    reference: dict[str, Any] = field(default_factory=dict)

    def predict(self, raw: pd.DataFrame) -> pd.DataFrame:
        return self.predict_typed(typed_rows(raw, self.columns_to_read(raw)))

    def columns_to_read(self, raw: Any) -> list[ColumnSpec]:
        """Those of `columns` that must be found in `raw`."""
        return self.columns

    def empty_output(self) -> pd.DataFrame:
        """The output's columns and their types, without rows."""
        return self.predict(pd.DataFrame(columns=[spec.name for spec in self.columns]))

    def packages(self) -> set[str]:
        """The top-level packages that the model's estimators and encoders need."""
        return set()

    def parts(self) -> dict[str, Any]:
        """What to store: the arguments that make this model again."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @abstractmethod
    def predict_typed(self, typed: pd.DataFrame) -> pd.DataFrame:
        """The added columns, on the index of `typed`."""


@dataclass(kw_only=True)
class SupervisedModel(Model):
    """`classes` are the labels as written, none for regression; `positive` is a position there."""

    target: ColumnSpec
    task: str
    metric: str
    classes: list[str]
    positive: int | None
    blend: Blend
    decision: Decision

    def __post_init__(self) -> None:
        self.blend = self.blend.with_columns(self.columns)

    def parts(self) -> dict[str, Any]:
        # Each encoder would store every column's description again.
        return super().parts() | {"blend": self.blend.with_columns([])}

    def estimates(self, typed: pd.DataFrame) -> NDArray[np.float64]:
        """Calibrated probabilities, (n, classes), or values, (n,)."""
        return self.decision.calibrated(self.blend.predict(typed))

    def predict_typed(self, typed: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(self.added_columns(typed), index=typed.index, copy=False)

    def added_columns(self, typed: pd.DataFrame) -> dict[str, NDArray[Any]]:
        """The columns of `predict_typed` as arrays, which for a few rows is much quicker."""
        estimates = self.estimates(typed)
        if self.classes:
            added = {"prediction": self._labels[self.decision.decide(estimates)]}
            added |= {f"probability_{c}": estimates[:, i] for i, c in enumerate(self.classes)}
        else:
            low, high = self.decision.interval(estimates, typed)
            added = {"prediction": estimates, "prediction_low": low, "prediction_high": high}
        return added

    def packages(self) -> set[str]:
        parts = (part for member in self.blend.members for part in member.encoder.parts_)
        return self.blend.packages().union(*(part.packages for part in parts))

    @cached_property
    def _labels(self) -> NDArray[Any]:
        """Numbers and booleans where they print as the labels were written, else text."""
        if set(self.classes) == {"False", "True"}:
            return np.array([label == "True" for label in self.classes])
        for kind in (np.int64, np.float64):
            try:
                numbers = np.array(self.classes).astype(kind)
            except ValueError, OverflowError:
                continue
            if [str(number) for number in numbers] == self.classes and np.isfinite(numbers).all():
                return numbers
        return np.array(self.classes, dtype=object)

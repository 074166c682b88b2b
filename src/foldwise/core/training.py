"""The training side of a table: all that steps 3 to 6 may learn from."""

from dataclasses import dataclass, field
from functools import cached_property

from foldwise.core.metrics import Metric
from foldwise.core.model_options import ModelOptions
from foldwise.core.rows import Fold, Rows, Target
from foldwise.core.splitter import Splitter
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import Columnar, columnar
from foldwise.runtime.formulas import Tree


@dataclass(frozen=True)
class Training:
    """All that may be learned from. `options` name columns as the table does."""

    options: ModelOptions
    splitter: Splitter
    target: Target
    metric: Metric
    columns: dict[str, ColumnSpec]
    features: list[str]
    rows: Rows
    folds: list[Fold]
    # The formulas of --derive, and the features that the model may read only through them.
    derived: dict[str, Tree] = field(default_factory=dict)
    only_derived_from: tuple[str, ...] = ()

    @cached_property
    def columnar(self) -> Columnar:
        """The features as arrays. Nothing in it is learned, so all folds share it."""
        return columnar(self.rows.table, [self.columns[name] for name in self.features])

"""What step 2 gives: the training side, which steps 3 to 6 see, and the hold-out."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.rows import Rows
from foldwise.core.splitter import OtherUse, SplitChoice
from foldwise.core.training import Training
from foldwise.reading import TypedTable
from foldwise.steps.data.expressions import Expression
from foldwise.steps.data.forecasting.history import History
from foldwise.steps.problem.problem import Problem


@dataclass(frozen=True)
class Dataset:
    """`fingerprint` covers the whole content, and `holdout_fingerprint` the hold-out alone.

    `problem` has the split written in, and `split_choice` is what a champion keeps of it.
    `constrained` holds the columns with constraints, and `checked` the table for a `--suite`; both
    have the rows that `--where` chooses, with or without a target. A forecast has a `history`, and
    its rows are lags.
    """

    problem: Problem
    training: Training
    holdout: Rows
    split_choice: SplitChoice | None
    other_use: OtherUse | None
    excluded: dict[str, str]
    findings: list[Finding]
    layout: dict[str, Any]
    rows_read: int
    fingerprint: str
    holdout_fingerprint: str
    constrained: pd.DataFrame
    checked: TypedTable | None
    rule: Expression | None
    history: History | None = None
    before_lags: Dataset | None = None

    @property
    def as_read(self) -> Dataset:
        """The dataset whose rows are the table's own, which validation reads."""
        return self.before_lags or self

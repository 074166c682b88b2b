"""What step 2 gives: the training side, which steps 3 to 6 see, and the hold-out."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.rows import Rows
from foldwise.core.training import Training
from foldwise.steps.data.expressions import Expression
from foldwise.steps.problem.problem import Problem


@dataclass(frozen=True)
class Dataset:
    """`fingerprint` covers the whole content, and `holdout_fingerprint` the hold-out alone.

    `constrained` holds the columns with constraints, for chosen rows with or without a target.
    """

    problem: Problem
    training: Training
    holdout: Rows
    excluded: dict[str, str]
    findings: list[Finding]
    layout: dict[str, Any]
    rows_read: int
    fingerprint: str
    holdout_fingerprint: str
    constrained: pd.DataFrame
    rule: Expression | None

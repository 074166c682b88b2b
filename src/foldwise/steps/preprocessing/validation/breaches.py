"""Which rows break an expectation, said in the user's terms."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foldwise.core.errors import listed
from foldwise.steps.preprocessing.validation.engine import EXAMPLES, Expectation
from foldwise.steps.preprocessing.validation.suite import BETWEEN, IN_SET, NOT_NULL


@dataclass
class Breaches:
    """A running count for one expectation, with the first examples by row number."""

    expectation: Expectation
    count: int = 0
    examples: dict[int, Any] = field(default_factory=dict)

    @property
    def column(self) -> str:
        return str(self.expectation["kwargs"]["column"])

    @property
    def is_constraint(self) -> bool:
        return bool(self.expectation["meta"]["source"] == "user")

    def add_result(self, result: dict[str, Any], values: pd.Series) -> None:
        if result["unexpected_count"]:
            self.add(result["unexpected_count"], values[_among(values, result)])

    def add(self, count: int, examples: pd.Series) -> None:
        self.count += count
        self.examples |= examples.head(EXAMPLES - len(self.examples)).to_dict()

    def __str__(self) -> str:
        rows = "1 row" if self.count == 1 else f"{self.count:,} rows"
        examples = ", ".join(
            f"row {row}" + ("" if pd.isna(value) else f" ({_shown(value)})")
            for row, value in self.examples.items()
        )
        return f"'{self.column}' {self._fault()} in {rows}, such as {examples}"

    def _fault(self) -> str:
        kind, kwargs = self.expectation["type"], self.expectation["kwargs"]
        if kind == NOT_NULL:
            return "is blank"
        if kind == BETWEEN:
            sides = (("below", "min_value"), ("above", "max_value"))
            return "is " + " or ".join(f"{s} {_shown(kwargs[k])}" for s, k in sides if k in kwargs)
        if kind == IN_SET and self.is_constraint:
            return f"is not one of {listed(map(_shown, kwargs['value_set']))}"
        return "has a value not seen in training" if kind == IN_SET else "repeats a value"


def _among(values: pd.Series, result: dict[str, Any]) -> pd.Series:
    """The rows that hold the result's examples. The library would list every row's index."""
    examples = pd.Series(result["partial_unexpected_list"], dtype=object)
    return values.isna() if examples.isna().all() else values.isin(examples.astype(values.dtype))


def _shown(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else f"'{value!s:.40}'"

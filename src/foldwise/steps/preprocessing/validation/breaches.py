"""Which rows break an expectation, counted over batches and said in the user's terms.

Great Expectations takes a second to import and 10 ms for each expectation, which a prediction
cannot afford. So the four kinds that foldwise writes itself are also evaluated here, and a test
holds the two to the same counts.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise.core.errors import listed
from foldwise.steps.preprocessing.validation.expectations import (
    BETWEEN,
    COLUMN_KEYS,
    EXAMPLES,
    IN_SET,
    NOT_NULL,
    UNIQUE,
    Expectation,
    columns_of,
    is_required,
    specs_of,
)

FEW_ROWS = 32
_ARGUMENTS = {
    NOT_NULL: set(),
    UNIQUE: set(),
    BETWEEN: {"min_value", "max_value"},
    IN_SET: {"value_set"},
}


def is_built_in(expectation: Expectation) -> bool:
    """Whether `Breaches.add_values` can evaluate it."""
    kind, kwargs = expectation["type"], expectation["kwargs"]
    arguments = set(kwargs) - {"column", "mostly"}
    if kind not in _ARGUMENTS or not arguments <= _ARGUMENTS[kind]:
        return False
    # Bounds on text are the library's to judge, or to refuse.
    bounded = ("number", "boolean", "datetime")
    return kind != BETWEEN or all(spec.type in bounded for spec in specs_of(expectation))


class Columns:
    """Typed rows by column. A few rows are also held as lists, which is quicker than pandas."""

    def __init__(self, typed: pd.DataFrame) -> None:
        self.typed, names = typed, typed.columns.tolist()
        self.lists: dict[str, list[Any]] = {}
        if len(typed) <= FEW_ROWS:
            self.lists = dict(zip(names, typed.to_numpy(object).T.tolist(), strict=True))
            # Only a blank differs from itself.
            self.filled = {n: sum(c == c for c in cells) for n, cells in self.lists.items()}
        else:
            self.filled = {name: int(cells.count()) for name, cells in typed.items()}


@dataclass
class Breaches:
    """`count` of the `judged` rows break the expectation; blanks are judged by NOT_NULL alone.

    `observed` is set where an expectation of a whole column or table has failed.
    """

    expectation: Expectation
    count: int = 0
    judged: int = 0
    examples: list[str] = field(default_factory=list)
    observed: str | None = None

    @property
    def columns(self) -> list[str]:
        named = self.expectation["kwargs"].get("column")
        return columns_of(self.expectation) or ([named] if named else [])

    @property
    def fails(self) -> bool:
        """Whether more rows break it than its `mostly` allows."""
        mostly = self.expectation["kwargs"].get("mostly", 1)
        too_many = self.count and (self.judged - self.count) / self.judged < mostly
        return bool(too_many) or self.observed is not None

    def add_values(self, columns: Columns) -> None:
        """Evaluate a built-in expectation."""
        kind, name = self.expectation["type"], self.expectation["kwargs"]["column"]
        self.judged += len(columns.typed) if kind == NOT_NULL else columns.filled[name]
        if columns.lists and self._is_plainly_met(columns.lists[name]):
            return
        values = columns.typed[name].infer_objects()
        broken = values.isna() if kind == NOT_NULL else self._broken(values) & values.notna()
        if count := int(broken.sum()):
            shown = values[broken].head(EXAMPLES).items()
            examples = (f"row {at}" + ("" if pd.isna(v) else f" ({_shown(v)})") for at, v in shown)
            self._add(count, list(examples))

    def _is_plainly_met(self, cells: list[Any]) -> bool:
        """A quick yes for the usual cells of a request. Any doubt is a no."""
        kind, kwargs = self.expectation["type"], self.expectation["kwargs"]
        if kind == IN_SET:
            return all(cell in kwargs["value_set"] or cell != cell for cell in cells)
        if kind == BETWEEN:
            low, high = kwargs.get("min_value", -np.inf), kwargs.get("max_value", np.inf)
            return all(type(cell) is float and not (cell < low or cell > high) for cell in cells)
        return all(cell == cell for cell in cells) if kind == NOT_NULL else len(cells) < 2

    def _broken(self, values: pd.Series) -> pd.Series:
        kind, kwargs = self.expectation["type"], self.expectation["kwargs"]
        if kind == UNIQUE:
            return values.duplicated(keep=False)
        is_time = values.dtype.kind == "M"
        if kind == IN_SET:
            allowed = kwargs["value_set"]
            return ~values.isin(np.array(allowed, values.dtype) if is_time else allowed)
        low, high = kwargs.get("min_value", values), kwargs.get("max_value", values)
        return ~values.between(low, high)

    def add_entry(self, entry: dict[str, Any]) -> None:
        """Take over what Great Expectations found."""
        result = entry["result"]
        if "unexpected_count" in result:
            self.judged += result["element_count"] - (result.get("missing_count") or 0)
            examples = result.get("partial_unexpected_list", [])
            self._add(result["unexpected_count"], list(map(_shown, examples)))
        elif not entry["success"]:
            self.observed = _shown(result.get("observed_value", "otherwise"), 200)

    def merge(self, later: Self) -> None:
        self.judged += later.judged
        self._add(later.count, later.examples)

    def _add(self, count: int, examples: list[str]) -> None:
        self.count += count
        self.examples = [*self.examples, *examples][:EXAMPLES]

    def __str__(self) -> str:
        subject = listed(f"'{name}'" for name in self.columns) or "the table"
        if self.observed is not None:
            return f"{subject} {self._fault()}: it is {self.observed}"
        rows = "1 row" if self.count == 1 else f"{self.count:,} rows"
        return f"{subject} {self._fault()} in {rows}, such as {', '.join(self.examples)}"

    def _fault(self) -> str:
        kind, kwargs = self.expectation["type"], self.expectation["kwargs"]
        if not is_built_in(self.expectation):
            shown = (f"{k}={v!r:.60}" for k, v in kwargs.items() if k not in COLUMN_KEYS)
            return f"fails {kind}({', '.join(shown)})"
        if kind == NOT_NULL:
            return "is blank"
        if kind == BETWEEN:
            sides = (("below", "min_value"), ("above", "max_value"))
            return "is " + " or ".join(f"{s} {_shown(kwargs[k])}" for s, k in sides if k in kwargs)
        if kind == IN_SET and is_required(self.expectation):
            return f"is not one of {listed(map(_shown, kwargs['value_set']))}"
        return "has a value not seen in training" if kind == IN_SET else "repeats a value"


def failures(result: dict[str, Any], typed: pd.DataFrame) -> list[Breaches]:
    """The failed expectations of a result on `typed`, with row numbers where they can be had."""
    failed = []
    for entry in (entry for entry in result["results"] if not entry["success"]):
        failed.append(breaches := Breaches(entry["expectation_config"]))
        if is_built_in(breaches.expectation):
            breaches.add_values(Columns(typed[breaches.columns]))
        else:
            breaches.add_entry(entry)
    return failed


def _shown(value: Any, longest: int = 40) -> str:
    if isinstance(value, int | float):
        return f"{value:.10g}"
    return f"{value!s:.{longest}}" if isinstance(value, list) else f"'{value!s:.{longest}}'"

"""A condition or formula of the rule language, reduced to plain values, and its evaluation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# ["column", name], ["value", number or text], or an operation followed by its operands.
Tree = list[Any]


def _blank(cells: Any) -> Any:
    return cells == "" if np.asarray(cells).dtype.kind in "OU" else np.isnan(cells)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: compare(left, right) & ~np.logical_or(_blank(left), _blank(right))


OPERATIONS: dict[str, Callable[..., Any]] = {
    "==": _comparison(np.equal),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "blank": _blank,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "number": lambda truths: truths + 0.0,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "log": np.log,
    "abs": np.abs,
}


def evaluate(tree: Tree, column: Callable[[str], NDArray[Any]]) -> NDArray[Any]:
    """Truth values, or numbers, which are NaN where arithmetic has no answer.

    `column` gives numbers, dates as days since 1970, or text with "" for a blank.
    """

    def value(node: Tree) -> Any:
        operation, *operands = node
        if operation in ("column", "value"):
            return column(operands[0]) if operation == "column" else operands[0]
        return OPERATIONS[operation](*map(value, operands))

    with np.errstate(all="ignore"):
        values = np.asarray(value(tree))
    return values if values.dtype == bool else np.where(np.isfinite(values), values, np.nan)


def columns_of(tree: Tree) -> list[str]:
    operation, *operands = tree
    if operation in ("column", "value"):
        return operands if operation == "column" else []
    return list(dict.fromkeys(name for operand in operands for name in columns_of(operand)))

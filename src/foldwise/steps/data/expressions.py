"""The language of `--rule` and `--where`: parsed with `ast` and walked by a whitelist."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, unknown_name
from foldwise.reading import TypedTable
from foldwise.runtime.cell_text import fold
from foldwise.runtime.cells import typed_rows

LONGEST = 2000
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
SYNTAX = (
    'Write comparisons joined by and/or, such as "Sex == female and Age < 18", or arithmetic on '
    "columns. Put a column name with spaces in `backticks`, and a text, code or date in quotes."
)


class Expression:
    """A condition or a formula on a table's columns. Nothing is ever passed to `eval`.

    A bare word is a column if there is one of that name, and otherwise a value of the column that
    it is compared with. `== None` finds blanks; a blank fails every other comparison but `!=`.
    """

    def __init__(self, text: str, table: TypedTable) -> None:
        self.text = text
        self._quoted: dict[str, str] = {}
        self._names = {fold(name): name for name in table.columns} | {
            name: name for name in table.columns
        }
        self._source = re.sub(r"""`([^`]*)`|"[^"]*"|'[^']*'""", self._placeholder, text).strip()
        try:
            if len(text) > LONGEST:
                raise self._fault(f"it is longer than {LONGEST} characters")
            self._tree = ast.parse(self._source, mode="eval").body
            self.columns = sorted({c for node in ast.walk(self._tree) if (c := self._column(node))})
            self._table = table.keeping(self.columns)
            self.is_condition = self.values(self._table.typed.iloc[:1]).dtype == bool
        except (SyntaxError, RecursionError, MemoryError, OverflowError):
            raise self._fault("it is not in the rule syntax (equality is ==)") from None
        if not self.columns:
            raise self._fault("it uses no column")

    def values(self, typed: pd.DataFrame) -> Array:
        """One truth value or number for each row; NaN where arithmetic has no answer."""
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._value(self._tree, typed), len(typed))

    def mask(self, typed: pd.DataFrame) -> Array:
        return self._condition(self._tree, typed)

    def _fault(self, cause: str) -> InputError:
        return InputError(f"'{self.text[:200]}' cannot be used: {cause}.", SYNTAX)

    def _placeholder(self, match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        stand_in = f"quoted_{len(self._quoted)}_"
        self._quoted[stand_in] = match[1]
        return stand_in

    def _column(self, node: ast.AST) -> str | None:
        if not isinstance(node, ast.Name):
            return None
        name = self._quoted.get(node.id, node.id)
        return self._names.get(name) or self._names.get(fold(name))

    def _value(self, node: ast.expr, typed: pd.DataFrame) -> Any:
        match node:
            case ast.Name(id=word):
                name = self._column(node)
                if name is None:
                    raise unknown_name("column", self._quoted.get(word, word), typed.columns)
                if typed[name].dtype.kind != "f":
                    raise self._fault(f"'{name}' does not hold numbers")
                return typed[name].to_numpy()
            case ast.Constant(value=int() | float() as number):
                return np.float64(number)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](
                    self._value(left, typed) + 0.0, self._value(right, typed)
                )
            case ast.UnaryOp(ast.Not(), operand):
                return ~self._condition(operand, typed)
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](self._value(operand, typed) + 0.0)
            case ast.BoolOp(op, parts):
                join = np.logical_and if isinstance(op, ast.And) else np.logical_or
                return join.reduce([self._condition(part, typed) for part in parts])
            case ast.Compare(left, ops, rights):
                links = zip([left, *rights], ops, rights, strict=False)
                return np.logical_and.reduce([self._compare(*link, typed) for link in links])
        raise self._fault(f"'{ast.unparse(node)[:60]}' is not allowed here")

    def _condition(self, node: ast.expr, typed: pd.DataFrame) -> Array:
        values = np.broadcast_to(self._value(node, typed), len(typed))
        name = self._column(node)
        if name and self._table.columns[name].type == "boolean":
            return np.asarray(values == 1)
        if values.dtype != bool:
            raise self._fault(f"'{ast.unparse(node)[:60]}' is not a comparison")
        return values

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, typed: pd.DataFrame) -> Any:
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.Tuple | ast.List):
            among = np.zeros(len(typed), dtype=bool)
            for option in right.elts:
                among |= self._compare(left, ast.Eq(), option, typed)
            return among == isinstance(op, ast.In)
        if type(op) not in OPERATORS:
            raise self._fault("only ==, !=, <, <=, >, >= and in (a, b) compare")
        name, other = self._column(left), self._column(right)
        literal = isinstance(right if name else left, ast.Name | ast.Constant)
        compare = OPERATORS[type(op)]
        if name and other and typed[name].dtype == typed[other].dtype:
            result = compare(typed[name], typed[other])
        elif name and not other and (literal or typed[name].dtype.kind == "O"):
            result = self._compare_with_value(name, compare, right, typed)
        elif other and not name and literal:
            result = self._compare_with_value(other, lambda a, b: compare(b, a), left, typed)
        else:
            result = compare(self._value(left, typed), self._value(right, typed))
        return np.broadcast_to(np.asarray(result, dtype=bool), len(typed))

    def _compare_with_value(
        self, name: str, compare: Callable[[Any, Any], Any], node: ast.expr, typed: pd.DataFrame
    ) -> Any:
        cells, known = typed[name], self._table.typed[name]
        given = node.value if isinstance(node, ast.Constant) else ast.unparse(node)
        is_equality = compare(0, 1) == compare(1, 0)
        if given is None and is_equality and not (cells.dtype.kind == "O" and "None" in {*known}):
            return compare(cells.isna(), True)
        if cells.dtype.kind == "f" and isinstance(given, int | float):
            return compare(cells, float(given))
        written = self._quoted.get(str(given), str(given))
        value = typed_rows(pd.DataFrame({name: [written]}), [self._table.columns[name]]).iat[0, 0]
        if cells.dtype.kind != "O" and pd.isna(value):
            raise self._fault(f"'{written}' is neither a column nor a value that '{name}' can hold")
        if cells.dtype.kind == "O" and not is_equality and not isinstance(given, str):
            raise self._fault(f"'{name}' does not hold numbers")
        if cells.dtype.kind == "O" and is_equality and not (known == value).any():
            # A misspelt value would silently match no row.
            spellings = {fold(level): level for level in known.dropna().unique()}
            if fold(written) not in spellings:
                raise unknown_name(f"{name} value", written, list(spellings.values())[:5000])
            value = spellings[fold(written)]
        return compare(cells, value)

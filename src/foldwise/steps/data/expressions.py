"""The language of `--rule`, `--where` and `--derive`, parsed with `ast` by a whitelist."""

import ast
import re
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, unknown_name
from foldwise.reading import TypedTable
from foldwise.runtime.cell_text import fold
from foldwise.runtime.cells import typed_cells
from foldwise.runtime.columnar import SECONDS_A_DAY
from foldwise.runtime.formulas import Tree, columns_of, evaluate

LONGEST = 2000
ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
COMPARISONS = {ast.Eq: "==", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
FUNCTIONS = ("log", "abs")
SYNTAX = (
    'Write comparisons joined by and/or, such as "Sex == female and Age < 18", or arithmetic on '
    "columns, with log() and abs(); one date less another gives days. Put a column name with "
    "spaces in `backticks`, and a text, code or date in quotes."
)
Kind = Literal["number", "truth", "date", "text"]
KINDS: dict[str, Kind] = {"f": "number", "M": "date", "O": "text"}
DATE_ARITHMETIC: dict[tuple[Kind, str, Kind], Kind] = {
    ("date", "-", "date"): "number",
    ("date", "-", "number"): "date",
    ("date", "+", "number"): "date",
    ("number", "+", "date"): "date",
}


class Term(NamedTuple):
    tree: Tree
    kind: Kind


class Expression:
    """A condition or a formula on a table's columns. Nothing is ever passed to `eval`.

    A bare word is a column, or one of the `derived`, if there is one of that name, and otherwise a
    value of the column that it is compared with. `== None` finds blanks; a blank fails every other
    comparison but `!=`. In a model, words such as NA are blanks even where the table tells them
    apart: that is `as_in_model`.
    """

    def __init__(
        self,
        text: str,
        table: TypedTable,
        derived: Mapping[str, Expression] | None = None,
        as_in_model: bool = False,
    ) -> None:
        self.text = text
        parser = _Parser(text, table, derived or {}, as_in_model)
        try:
            self.tree, kind = parser.parsed()
            self.columns = sorted(columns_of(self.tree))
            self.is_condition = kind == "truth"
            self._is_boolean = kind == "number" and parser.is_boolean(self.tree)
            if not self.columns:
                raise _fault(text, "it uses no column")
            self.values(parser.table.typed.iloc[:1])
        except SyntaxError, RecursionError, MemoryError, OverflowError:
            raise _fault(text, "it is not in the rule syntax (equality is ==)") from None

    def values(self, typed: pd.DataFrame) -> Array:
        """One truth value or number for each row; NaN where arithmetic has no answer."""
        return evaluate(self.tree, lambda name: _cells(typed[name]))

    def mask(self, typed: pd.DataFrame) -> Array:
        if not self.is_condition and not self._is_boolean:
            raise _fault(self.text, f"'{self.text[:60]}' is not a comparison")
        return np.asarray(self.values(typed) == 1)


def _cells(cells: pd.Series) -> Array:
    if cells.dtype.kind == "M":
        return np.asarray(
            (cells.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(SECONDS_A_DAY, "s")
        )
    return np.asarray(cells if cells.dtype.kind == "f" else cells.to_numpy(object, na_value=""))


def _fault(text: str, cause: str) -> InputError:
    return InputError(f"'{text[:200]}' cannot be used: {cause}.", SYNTAX)


class _Parser:
    def __init__(
        self, text: str, table: TypedTable, derived: Mapping[str, Expression], as_in_model: bool
    ) -> None:
        self.text, self.table, self.derived, self.as_in_model = text, table, derived, as_in_model
        self.fault = partial(_fault, text)
        self.quoted: dict[str, str] = {}
        names = [*table.columns, *derived]
        self.names = {fold(name): name for name in names} | {name: name for name in names}

    def parsed(self) -> Term:
        if len(self.text) > LONGEST:
            raise self.fault(f"it is longer than {LONGEST} characters")
        source = re.sub(r"""`([^`]*)`|"[^"]*"|'[^']*'""", self._placeholder, self.text).strip()
        root = ast.parse(source, mode="eval").body
        named = [name for node in ast.walk(root) if (name := self._name(node))]
        used = [c for n in named for c in (self.derived[n].columns if n in self.derived else [n])]
        self.table = self.table.keeping(used)
        term = self._term(root)
        return term if term.kind == "truth" else Term(self._number(root), "number")

    def is_boolean(self, tree: Tree) -> bool:
        return tree[0] == "column" and self.table.columns[tree[1]].type == "boolean"

    def _placeholder(self, match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        stand_in = f"quoted_{len(self.quoted)}_"
        self.quoted[stand_in] = match[1]
        return stand_in

    def _name(self, node: ast.AST) -> str | None:
        if not isinstance(node, ast.Name):
            return None
        name = self.quoted.get(node.id, node.id)
        return self.names.get(name) or self.names.get(fold(name))

    def _written(self, node: ast.expr) -> str:
        return re.sub(r"quoted_\d+_", lambda m: self.quoted.get(m[0], m[0]), ast.unparse(node))

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Name():
                name = self._name(node)
                if name is None:
                    raise self.table.unknown_column(self._written(node))
                if earlier := self.derived.get(name):
                    return Term(earlier.tree, "truth" if earlier.is_condition else "number")
                return Term(["column", name], KINDS[self.table.typed[name].dtype.kind])
            case ast.Constant(value=int() | float() as number):
                return Term(["value", float(number)], "number")
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                return self._arithmetic(left, ARITHMETIC[type(op)], right)
            case ast.UnaryOp(ast.Not(), operand):
                return Term(["not", self._condition(operand)], "truth")
            case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
                sign = "-" if isinstance(op, ast.USub) else "+"
                return Term([sign, ["value", 0.0], self._number(operand)], "number")
            case ast.Call(ast.Name(id=function), [operand], []) if function in FUNCTIONS:
                return Term([function, self._number(operand)], "number")
            case ast.BoolOp(op, parts):
                word = "and" if isinstance(op, ast.And) else "or"
                return Term(_joined(word, [*map(self._condition, parts)]), "truth")
            case ast.Compare(left, ops, rights):
                links = zip([left, *rights], ops, rights, strict=False)
                return Term(_joined("and", [self._compare(*link) for link in links]), "truth")
        raise self.fault(f"'{self._written(node)[:60]}' is not allowed here")

    def _number(self, node: ast.expr, term: Term | None = None) -> Tree:
        tree, kind = term or self._term(node)
        if kind in ("date", "text"):
            raise self.fault(f"'{self._written(node)[:60]}' does not hold numbers")
        return ["number", tree] if kind == "truth" else tree

    def _condition(self, node: ast.expr) -> Tree:
        tree, kind = self._term(node)
        if self.is_boolean(tree):
            return ["==", tree, ["value", 1.0]]
        if kind != "truth":
            raise self.fault(f"'{self._written(node)[:60]}' is not a comparison")
        return tree

    def _arithmetic(self, left: ast.expr, sign: str, right: ast.expr) -> Term:
        first, second = self._operands(left, right, is_comparison=False)
        if kind := DATE_ARITHMETIC.get((first.kind, sign, second.kind)):
            return Term([sign, first.tree, second.tree], kind)
        return Term([sign, self._number(left, first), self._number(right, second)], "number")

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Tree:
        if isinstance(op, ast.NotEq | ast.NotIn):
            opposite = ast.Eq() if isinstance(op, ast.NotEq) else ast.In()
            return ["not", self._compare(left, opposite, right)]
        if isinstance(op, ast.In) and isinstance(right, ast.Tuple | ast.List) and right.elts:
            return _joined("or", [self._compare(left, ast.Eq(), each) for each in right.elts])
        if type(op) not in COMPARISONS:
            raise self.fault("only ==, !=, <, <=, >, >= and in (a, b) compare")
        sign = COMPARISONS[type(op)]
        first, second = self._operands(left, right, is_comparison=True, is_equality=sign == "==")
        for one, other in ((first, second), (second, first)):
            if other.tree == ["value", ""]:
                return ["blank", one.tree]
        if first.kind == second.kind != "truth":
            return [sign, first.tree, second.tree]
        return [sign, self._number(left, first), self._number(right, second)]

    def _operands(
        self, left: ast.expr, right: ast.expr, is_comparison: bool, is_equality: bool = False
    ) -> tuple[Term, Term]:
        """Both sides, where one may be a value that is read as the other's column reads it."""

        def is_value(node: ast.expr) -> bool:
            is_word = is_comparison and isinstance(node, ast.Name) and not self._name(node)
            return is_word or isinstance(node, ast.Constant)

        is_swapped = is_value(left) and not (is_value(right) and isinstance(left, ast.Name))
        node, other = (right, left) if is_swapped else (left, right)
        term = self._term(node)
        is_code = is_comparison and term.kind == "text" and not self._name(other)
        if is_value(other) or is_code:
            read = self._value(other, term, is_comparison, is_equality)
        else:
            read = self._term(other)
        return (read, term) if is_swapped else (term, read)

    def _value(self, node: ast.expr, beside: Term, is_comparison: bool, is_equality: bool) -> Term:
        given: Any = node.value if isinstance(node, ast.Constant) else self._written(node)
        name = next(iter(columns_of(beside.tree)), None)
        is_text = beside.kind == "text"
        known = self.table.typed[name] if name else pd.Series()
        if given is None and is_equality and not (is_text and (known == "None").any()):
            return Term(["value", ""], beside.kind)
        is_number = isinstance(given, int | float)
        if beside.kind == "date" and (is_comparison or not is_number):
            name = next(n for n in columns_of(beside.tree) if self.table.typed[n].dtype.kind == "M")
        elif (
            not name
            or beside.tree[0] != "column"
            or not is_comparison
            or (is_number and not is_text)
        ):
            return self._term(node)
        written, spec = str(given), self.table.columns[name]
        (value,) = _cells(pd.Series(typed_cells([written], spec))).tolist()
        if not is_text and np.isnan(value):
            raise self.fault(f"'{written}' is neither a column nor a value that '{name}' can hold")
        if is_text and not is_equality and not isinstance(given, str):
            raise self.fault(f"'{name}' does not hold numbers")
        if is_text and is_equality and not (known == value).any():
            # A misspelt value would silently match no row.
            spellings = {fold(level): level for level in known.dropna().unique()}
            if fold(written) not in spellings:
                raise unknown_name(f"{name} value", written, list(spellings.values())[:5000])
            value = spellings[fold(written)]
        return Term(
            ["value", "" if self.as_in_model and value in spec.literal else value], beside.kind
        )


def _joined(word: str, parts: list[Tree]) -> Tree:
    """In halves, so that a long list makes no deep tree."""
    half = len(parts) // 2
    return [word, _joined(word, parts[:half]), _joined(word, parts[half:])] if half else parts[0]

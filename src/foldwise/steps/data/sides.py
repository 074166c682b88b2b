"""The labelled rows of a table, cut into a training side and the hold-out."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.rows import Fold, Rows, Target
from foldwise.core.splitter import FEWEST_ROWS, OtherUse, SplitChoice, Splitter, TooFewRows
from foldwise.reading import TypedTable
from foldwise.steps.data.choosing import choose_split, naming_columns, other_use, split_findings
from foldwise.steps.data.columns import Columns
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.splitters import splitter_for, stated_choice
from foldwise.steps.data.splitters.random import RandomSplitter
from foldwise.steps.data.units import find_units, natural_repeats
from foldwise.steps.problem.problem import Problem


@dataclass(frozen=True)
class Labelled:
    """The value or class of each row of a table, and the mask of the rows in use."""

    target: Target
    y: Array
    in_use: Array

    def rows(
        self, table: TypedTable, splitter: Splitter, features: list[str], findings: list[Finding]
    ) -> Rows:
        """The rows in use, in the splitter's order and with its units."""
        positions = splitter.arrange(table.typed, np.flatnonzero(self.in_use), findings)
        typed = table.typed.drop(columns=self.target.name).iloc[positions]
        y = self.y[positions].astype(np.intp if self.target.classes else float)
        return Rows(typed, y, splitter.units(typed, features, y, findings), np.ones(len(y)))


@dataclass(frozen=True)
class Sides:
    """The training `rows` and the hold-out, with the `fingerprint` of the latter."""

    splitter: Splitter
    columns: Columns
    target: Target
    rows: Rows
    holdout: Rows
    fingerprint: str
    findings: list[Finding]
    choice: SplitChoice | None = None
    other_use: OtherUse | None = None


def cut_sides(
    problem: Problem,
    columns: Columns,
    labelled: Labelled,
    kept: dict[str, Any] | None,
    hold_out: bool,
) -> Sides:
    """Choose the split, and cut the hold-out on the file's default features."""
    if (choice := stated_choice(problem)) is not None:
        return _cut(problem, columns, labelled, choice, hold_out)
    notes: list[Finding] = []
    rows = labelled.rows(columns.plain, RandomSplitter(problem.id), columns.defaults, notes)
    choice, second = choose_split(problem, columns, labelled.target, rows, kept)
    sides = None
    if choice.kind != "random":
        try:
            sides = _cut(problem, columns, labelled, choice, hold_out)
            sides.splitter.folds(sides.rows, sides.target, problem.folds, problem.seed)
        except TooFewRows:
            reason = "Too few groups or times are left for a hold-out of them."
            sides, choice, second = None, SplitChoice(kind="random", reason=reason), choice
    sides = sides or _cut(problem, columns, labelled, choice, hold_out, (rows, notes))
    use = other_use(choice, second, problem) if second else None
    findings = [*sides.findings, *split_findings(choice, second, use)]
    return replace(sides, other_use=use, findings=findings)


def _cut(
    problem: Problem,
    columns: Columns,
    labelled: Labelled,
    choice: SplitChoice,
    hold_out: bool,
    arranged: tuple[Rows, list[Finding]] | None = None,
) -> Sides:
    """`arranged` are the plain table's rows under this split, where they are at hand."""
    target, splitter = labelled.target, splitter_for(choice, problem)
    columns = columns.without_group(naming_columns(choice, columns), problem.keep)
    plain, findings = arranged or (None, [])
    if plain is None:
        plain = labelled.rows(columns.plain, splitter, columns.defaults, findings)
    rows = _as_in_use(plain, columns, target)
    features = list(dict.fromkeys([*columns.features, *filter(None, [splitter.row_keys.time])]))
    has_new_repeats = not set(columns.defaults) <= set(features)
    cut = Fold(np.arange(len(rows)), np.arange(0))
    if hold_out:
        cut = splitter.holdout(plain, target, findings)
        if has_new_repeats or (problem.id and choice.kind == "random"):
            cut = _without_repeats_across(cut, rows, features, findings)
    if has_new_repeats:
        rows = replace(rows, units=find_units(rows.table, features, [rows.units], rows.y, []))
    return Sides(
        splitter=splitter,
        columns=columns,
        target=target,
        rows=rows.take(cut.fit),
        holdout=rows.take(cut.score),
        fingerprint=fingerprint_of(plain.take(cut.score), target),
        findings=findings,
        choice=choice,
    )


def _as_in_use(plain: Rows, columns: Columns, target: Target) -> Rows:
    """The rows with the columns that the options add, or type otherwise."""
    typed = plain.table.copy(deep=False)
    for name, spec in columns.table.columns.items():
        if spec is not columns.plain.columns.get(name) and name != target.name:
            typed[name] = columns.table.typed[name]
    return replace(plain, table=typed)


def _without_repeats_across(
    cut: Fold, rows: Rows, features: list[str], findings: list[Finding]
) -> Fold:
    """The cut without the training rows that a held-out row repeats, natural repeats aside."""
    alike = row_hashes(rows.table, features)
    is_held_too = pd.Series(alike[cut.fit]).isin(alike[cut.score]).to_numpy()
    if not is_held_too.any():
        return cut
    leaving = is_held_too & ~natural_repeats(rows.table, features, alike, rows.y)[cut.fit]
    if (~leaving).sum() < FEWEST_ROWS / 2:
        raise TooFewRows(
            f"Too few rows: all but {(~leaving).sum()} training rows repeat a held-out row.",
            "Use more columns, or bring more rows.",
        )
    if leaving.any():
        message = (
            f"{leaving.sum():,} rows equal a held-out row in the columns in use, and are not "
            "trained on."
        )
        findings.append(Finding("repeats_across_sides", "note", message))
    return Fold(cut.fit[~leaving], cut.score)


def labelled_hashes(rows: Rows, columns: list[str], target: Target) -> Array:
    """A hash of each row's `columns` and its target as written."""
    truth = np.array(target.classes, dtype=object)[rows.y] if target.classes else rows.y
    return np.asarray(row_hashes(rows.table, columns) + pd.util.hash_array(truth))


def fingerprint_of(rows: Rows, target: Target) -> str:
    """The same for the same rows, in any order and whichever columns a model uses."""
    return sha256(np.sort(labelled_hashes(rows, list(rows.table), target)).tobytes()).hexdigest()

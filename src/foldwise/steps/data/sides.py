"""A table's labelled rows, cut into training rows, their folds and the hold-out."""

from hashlib import sha256

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.core.training import Fold, Rows, Target
from foldwise.reading import TypedTable
from foldwise.steps.data import splitting
from foldwise.steps.problem.problem import Problem

FEWEST_ROWS = 20


class TooFewRows(InputError):
    """The table can be described, but not split and learned from."""


def labelled_rows(
    table: TypedTable,
    target: Target,
    y: Array,
    chosen: Array,
    problem: Problem,
    features: list[str],
    findings: list[Finding],
) -> Rows:
    positions = np.flatnonzero(chosen)
    if problem.time:
        positions = _in_time_order(table, problem.time, positions, findings)
        features = list(dict.fromkeys([*features, problem.time]))
    typed = table.typed.drop(columns=target.name).iloc[positions]
    y = y[positions].astype(np.intp if target.classes else float)
    # Under --time an id names the same thing at different times, which is no leak.
    named = [n for n in (problem.group, None if problem.time else problem.id) if n is not None]
    units = splitting.find_units(typed, features, named, y)
    findings += units.findings
    return Rows(typed, y, units.keys, np.ones(len(y)))


def _in_time_order(
    table: TypedTable, time: str, positions: Array, findings: list[Finding]
) -> Array:
    if table.columns[time].type not in ("datetime", "number"):
        raise InputError(
            f"--time '{time}' holds neither dates nor numbers, so it cannot order the rows.",
            f"Name a date column, or say how to read it: --type '{time}=datetime'.",
        )
    times = table.typed[time].iloc[positions]
    if blank := int(times.isna().sum()):
        message = f"{blank:,} rows have no '{time}', so no place in time, and are left out."
        findings.append(Finding("blank_time", "warning", message, [time]))
    order: Array = times.to_numpy().argsort(kind="stable")
    return positions.take(order[: len(positions) - blank])


def split_off_holdout(
    rows: Rows, problem: Problem, target: Target, findings: list[Finding]
) -> tuple[Rows, Rows]:
    if problem.time:
        times = rows.table[problem.time].to_numpy()
        start = splitting.cut_in_time(times, 1 - splitting.HOLDOUT_SHARE)
        trained, held = splitting.past_of(rows.units, start, len(rows)), np.arange(start, len(rows))
        if len(trained) < FEWEST_ROWS / 2 or not len(held):
            raise _no_past(problem)
        if purged := start - len(trained):
            message = f"{purged:,} earlier rows of groups in the hold-out are not trained on."
            findings.append(Finding("groups_span_holdout", "warning", message))
    else:
        mask = splitting.hashed_holdout(rows.units, rows.y if target.classes else None)
        trained, held = np.flatnonzero(~mask), np.flatnonzero(mask)
        if len(trained) < FEWEST_ROWS / 2 or not len(held):
            raise TooFewRows(
                f"Too few rows: the {len(np.unique(rows.units)):,} independent rows or groups give "
                f"{len(trained):,} rows to train on and {len(held):,} to hold out.",
                "Bring more rows or groups, or give the hold-out yourself with --test FILE.",
            )
    return rows.take(trained), rows.take(held)


def make_folds(rows: Rows, problem: Problem, target: Target) -> list[Fold]:
    if problem.time:
        folds = splitting.time_folds(rows.table[problem.time].to_numpy(), rows.units, problem.folds)
        if len(folds) < 2:
            raise _no_past(problem)
        return folds
    if (units := len(np.unique(rows.units))) < problem.folds:
        raise TooFewRows(
            f"{units} independent training rows or groups cannot fill {problem.folds} folds.",
            "Bring more rows or groups, or lower --folds.",
        )
    classified = bool(target.classes)
    return splitting.seeded_folds(rows.units, rows.y, classified, problem.folds, problem.seed)


def _no_past(problem: Problem) -> InputError:
    if problem.group:
        return InputError(
            f"The groups of '{problem.group}' span the whole time, so no past is free of them.",
            "Keep --time to predict the future of known groups, or --group to predict new groups.",
        )
    return TooFewRows(
        f"'{problem.time}' has too few distinct times to train on the past and score the future.",
        "Bring at least four periods, or use --group in place of --time.",
    )


def labelled_hashes(rows: Rows, columns: list[str], target: Target) -> Array:
    """A hash of each row's `columns` and its target as written."""
    truth = np.array(target.classes, dtype=object)[rows.y] if target.classes else rows.y
    return np.asarray(splitting.row_hashes(rows.table, columns) + pd.util.hash_array(truth))


def fingerprint_of(rows: Rows, target: Target) -> str:
    """The same for the same rows, in any order and whichever columns a model uses."""
    return sha256(np.sort(labelled_hashes(rows, list(rows.table), target)).tobytes()).hexdigest()

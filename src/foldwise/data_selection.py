"""Step 2: from a file to the rows and columns in use, split into training and hold-out."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from foldwise import splitting
from foldwise.arrays import Array
from foldwise.dataset import Dataset, Fold, Rows, Training
from foldwise.diagnostics import usable_columns
from foldwise.errors import InputError, listed
from foldwise.evaluation.metrics import metric_named
from foldwise.evaluation.requirements import parse_requirement
from foldwise.expressions import Expression
from foldwise.findings import Finding
from foldwise.problem import Problem
from foldwise.reading import Table, read_like, read_table
from foldwise.target import Target, infer_target, target_values

FEWEST_ROWS = 20
ROLES = ("target", "id", "group", "time")


class TooFewRows(InputError):
    """The table can be described, but not split and learned from."""


def load_dataset(problem: Problem, table: Table | None = None) -> Dataset:
    """Read and split the problem's data; `table` is that data, where it is read already."""
    if table is None:
        table = read_table(problem.data, problem, problem.target)
    problem = _with_column_names(problem, table)
    rule = Expression(problem.rule, table) if problem.rule else None
    chosen = chosen_rows(table, problem.where)
    _require_rows(int(chosen.sum()), "are chosen by --where" if problem.where else "were read")
    target, findings = infer_target(table, problem.target, problem.task, problem.positive, chosen)
    _check_against_task(problem, target, rule)
    y = target_values(table, target)
    chosen = chosen & ~np.isnan(y)

    reserved = {getattr(problem, role): role for role in ("group", "target")}
    reserved |= {problem.id: "identifier"}
    reserved.pop(None, None)
    table = table.keeping(list(problem.keep))
    features, excluded, notes = usable_columns(table, reserved, problem.drop, problem.keep, chosen)
    excluded.pop(target.name, None)
    if not features:
        raise InputError(
            "No column is left to predict from: "
            f"{listed(f'{name} ({why})' for name, why in excluded.items()) or 'there is no other'}.",
            "Add columns that describe each row, or bring one back with --keep.",
        )
    compared = [*(rule.columns if rule else []), *([problem.time] if problem.time else [])]
    table = table.keeping([*compared, *problem.constraints])
    findings = [*table.findings, *findings, *notes]

    rows = _rows_of(table, target, y, chosen, problem, features, findings)
    _require_rows(len(rows), "have a target")
    if problem.test is None:
        rows, holdout = _split(rows, problem, target, findings)
    else:
        target, holdout = _test_rows(problem, table, target, features, compared, findings)
        findings += _shared_rows(rows, holdout, problem, features)
    metric = metric_named(problem.metric, target.task)
    folds = make_folds(rows, problem, target)
    training = Training(problem, target, metric, table.columns, features, rows, folds)
    return Dataset(
        training=training,
        holdout=holdout,
        excluded=excluded,
        findings=findings,
        layout=table.layout,
        rows_read=len(table.typed),
        fingerprint=table.fingerprint,
        holdout_fingerprint=_fingerprint(holdout, target, features),
        rule=rule,
    )


def chosen_rows(table: Table, where: str | None) -> Array:
    if where is None:
        return np.ones(len(table.typed), dtype=bool)
    condition = Expression(where, table)
    return condition.mask(table.keeping(condition.columns).typed)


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


def _with_column_names(problem: Problem, table: Table) -> Problem:
    """The problem with each column named as the table names it."""
    named: dict[str, Any] = {
        role: table.column(name) for role in ROLES if (name := getattr(problem, role)) is not None
    }
    named["drop"] = tuple(table.column(name) for name in problem.drop)
    named["keep"] = tuple(table.column(name) for name in problem.keep)
    named["constraints"] = {table.column(n): c for n, c in problem.constraints.items()}
    for role in ("drop", *ROLES[1:]):
        if named["target"] in np.atleast_1d(named.get(role, ())):
            raise InputError(
                f"'{named['target']}' is both the target and --{role}.",
                f"Name another column with --{role}.",
            )
    return problem.model_copy(update=named)


def _check_against_task(problem: Problem, target: Target, rule: Expression | None) -> None:
    metric_named(problem.metric, target.task)
    for requirement in problem.require:
        parse_requirement(requirement, target.task)
    if problem.cost_fp is not None and target.task != "binary":
        raise InputError(
            f"Costs of errors need two classes, and this is a {target.task} task.",
            "Leave out --cost-fp and --cost-fn.",
        )
    if rule and target.name in rule.columns:
        raise InputError(
            f"The rule uses the target, '{target.name}'.",
            "Write the rule on columns that are known before the target is.",
        )
    if rule and target.classes and not rule.is_condition:
        raise InputError(
            f"The rule '{rule.text}' gives numbers, but the target has classes.",
            f'Make it a comparison, such as --rule "{rule.text} > 0".',
        )


def _require_rows(count: int, which: str) -> None:
    if count < FEWEST_ROWS:
        raise TooFewRows(
            f"Too few rows: {count} {which}, and a model needs at least {FEWEST_ROWS}.",
            "Bring more rows, or loosen --where.",
        )


def _rows_of(
    table: Table,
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
    return Rows(typed, y, units.keys)


def _in_time_order(table: Table, time: str, positions: Array, findings: list[Finding]) -> Array:
    if table.columns[time].type not in ("datetime", "number"):
        raise InputError(
            f"--time '{time}' holds neither dates nor numbers, so it cannot order the rows.",
            f"Name a date column, or say how to read it: --type '{time}=datetime'.",
        )
    times = table.typed[time].iloc[positions]
    if blank := int(times.isna().sum()):
        message = f"{blank:,} rows have no '{time}', so no place in time, and are left out."
        findings.append(Finding("blank_time", "warning", message, [time]))
    return positions[times.to_numpy().argsort(kind="stable")[: len(positions) - blank]]


def _split(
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


def _test_rows(
    problem: Problem,
    table: Table,
    target: Target,
    features: list[str],
    compared: list[str],
    findings: list[Finding],
) -> tuple[Target, Rows]:
    assert problem.test is not None
    filtered = Expression(problem.where, table).columns if problem.where else []
    needed = dict.fromkeys([*features, *compared, *([problem.group] if problem.group else [])])
    optional = [n for n in [*filtered, problem.id] if n and n not in needed and n != target.name]
    specs = [*(table.columns[name] for name in needed), target.spec]
    test = read_like(
        problem.test,
        specs,
        table.layout,
        problem.for_other_file(),
        [table.columns[n] for n in optional],
    )
    findings += [replace(f, message=f"In the --test file: {f.message}") for f in test.findings]
    y = target_values(test, target)
    if target.classes and (y == -1).any():
        unseen = sorted(set(test.raw[target.name][y == -1].astype(str).str.strip()))
        if target.task == "binary":
            raise InputError(
                f"The --test file has labels that the training data lacks: {listed(unseen)}.",
                f"Write them as the training data does: {listed(target.classes)}.",
            )
        message = (
            f"Classes in the --test file that training lacks count as errors: {listed(unseen)}."
        )
        findings.append(Finding("unseen_class", "warning", message, [target.name]))
        target = replace(target, classes=[*target.classes, *unseen])
        y = target_values(test, target)
    if (blank := int(np.isnan(y).sum())) == len(y):
        raise InputError(
            f"The --test file has no row with a value for '{target.name}'.",
            "Give a file with known answers; `foldwise predict` takes rows without them.",
        )
    if blank:
        message = f"{blank:,} rows of the --test file have no target and cannot be scored."
        findings.append(Finding("blank_target", "warning", message, [target.name]))
    known = problem if problem.id in test.columns else problem.model_copy(update={"id": None})
    return target, _rows_of(test, target, y, ~np.isnan(y), known, features, [])


def _shared_rows(rows: Rows, test: Rows, problem: Problem, features: list[str]) -> list[Finding]:
    findings = []
    for columns in (features, [problem.group]) if problem.group else (features,):
        ours, theirs = (splitting.row_hashes(side.table, columns) for side in (rows, test))
        if shared := int(np.isin(theirs, ours).sum()):
            what = "features" if columns is features else f"'{problem.group}'"
            message = (
                f"{shared:,} of {len(test):,} rows of the --test file share their {what} with a "
                "training row, so the test score may be too good. Remove them from one file."
            )
            findings.append(Finding("test_overlap", "warning", message))
    if problem.time and test.table[problem.time].min() < rows.table[problem.time].max():
        message = "The --test file starts before the training data ends, so it is not the future."
        findings.append(Finding("test_overlap", "warning", message, [problem.time]))
    return findings


def _fingerprint(rows: Rows, target: Target, features: list[str]) -> str:
    truth = np.array(target.classes, dtype=object)[rows.y] if target.classes else rows.y
    hashes = splitting.row_hashes(rows.table, features) + pd.util.hash_array(truth)
    return sha256(np.sort(hashes).tobytes()).hexdigest()

"""Step 2: from a file to the rows and columns in use, split into training and hold-out."""

from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, listed
from foldwise.core.metrics import metric_named
from foldwise.core.rows import Target
from foldwise.core.splitter import FEWEST_ROWS, TooFewRows
from foldwise.core.training import Training
from foldwise.reading import TypedTable, read_table
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.data.exclusion import usable_columns
from foldwise.steps.data.expressions import Expression
from foldwise.steps.data.given_holdout import read_test_rows, shared_rows
from foldwise.steps.data.sides import fingerprint_of, labelled_rows
from foldwise.steps.data.splitters import stated_splitter
from foldwise.steps.data.target import infer_target, target_values
from foldwise.steps.problem.problem import Problem
from foldwise.steps.problem.requirements import parse_requirement

ROLES = ("target", "id", "group", "time")


def load_dataset(problem: Problem, table: TypedTable | None = None) -> Dataset:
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
    labelled = chosen & ~np.isnan(y)

    reserved = {getattr(problem, role): role for role in ("group", "target")}
    reserved |= {problem.id: "identifier"}
    reserved.pop(None, None)
    table = table.keeping(list(problem.keep))
    features, excluded, notes = usable_columns(
        table, reserved, problem.drop, problem.keep, labelled
    )
    excluded.pop(target.name, None)
    if not features:
        reasons = listed(f"{name} ({reason})" for name, reason in excluded.items())
        raise InputError(
            f"No column is left to predict from: {reasons or 'there is only the target'}.",
            "Add columns that describe each row, or bring one back with --keep.",
        )
    compared = [*(rule.columns if rule else []), *([problem.time] if problem.time else [])]
    table = table.keeping([*compared, *problem.constraints])
    findings = [*table.findings, *findings, *notes]

    splitter = stated_splitter(problem)
    rows = labelled_rows(table, target, y, labelled, splitter, features, findings)
    _require_rows(len(rows), "have a target")
    if problem.test is None:
        cut = splitter.holdout(rows, target, findings)
        rows, holdout = rows.take(cut.fit), rows.take(cut.score)
        fingerprint = fingerprint_of(holdout, target)
    else:
        target, holdout, fingerprint = read_test_rows(
            problem, table, target, splitter, features, compared, findings
        )
        findings += shared_rows(rows, holdout, problem, features)
    metric = metric_named(problem.metric, target.task)
    folds = splitter.folds(rows, target, problem.folds, problem.seed)
    training = Training(
        problem.model_options, splitter, target, metric, table.columns, features, rows, folds
    )
    return Dataset(
        problem=problem,
        training=training,
        holdout=holdout,
        excluded=excluded,
        findings=findings,
        layout=table.layout,
        rows_read=len(table.typed),
        fingerprint=table.fingerprint,
        holdout_fingerprint=fingerprint,
        constrained=table.typed.loc[chosen, list(problem.constraints)],
        rule=rule,
    )


def chosen_rows(table: TypedTable, where: str | None) -> Array:
    if where is None:
        return np.ones(len(table.typed), dtype=bool)
    condition = Expression(where, table)
    return condition.mask(table.keeping(condition.columns).typed)


def _with_column_names(problem: Problem, table: TypedTable) -> Problem:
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

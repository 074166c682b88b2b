"""Step 2: from a file to the rows and columns in use, split into training and hold-out."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.metrics import Metric, default_metric, metric_named
from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import FEWEST_ROWS, TooFewRows
from foldwise.core.training import Training
from foldwise.reading import TypedTable, read_table
from foldwise.steps.data import options
from foldwise.steps.data.columns import select_columns
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.data.derived import derived_specs, inputs_of, parse_derived, with_derived
from foldwise.steps.data.expressions import Expression
from foldwise.steps.data.forecast_dataset import forecast_dataset
from foldwise.steps.data.given_holdout import given_sides
from foldwise.steps.data.sides import Labelled, cut_sides
from foldwise.steps.data.target import infer_target, target_values
from foldwise.steps.data.weights import counted_rows, weighted
from foldwise.steps.problem.problem import Problem

FEWEST_ROWS_WITHOUT_HOLDOUT = 4


def load_dataset(
    problem: Problem,
    table: TypedTable | None = None,
    kept: dict[str, Any] | None = None,
    hold_out: bool = True,
) -> Dataset:
    """Read and split the problem's data.

    `table` is that data, where it is read already. `kept` is the champion's `SplitChoice`, which
    holds unless an option names a split. Without `hold_out`, every row is a training row.
    """
    if table is None:
        table = read_table(problem.data, problem, problem.target)
    problem = options.with_column_names(problem, table, options.NAME_FILE_COLUMNS)
    derived = parse_derived(problem, table)
    rule = Expression(problem.rule, table, derived) if problem.rule else None
    chosen = chosen_rows(table, problem.where)
    if problem.horizon:
        return forecast_dataset(problem, table, chosen)
    labelled, findings = _labelled(table, problem, chosen, hold_out)
    options.check_against_task(problem, labelled.target, rule)

    inputs, specs = inputs_of(derived), derived_specs(derived)
    columns = select_columns(table, problem, rule.columns if rule else [], inputs, labelled.in_use)
    any_column = replace(columns.table, columns=columns.table.columns | specs)
    problem = options.with_column_names(problem, any_column, options.NAME_ANY_COLUMNS)
    columns = columns.also_reading(tuple(name for name in problem.fairness if name not in derived))
    if problem.test is None:
        sides = cut_sides(problem, columns, labelled, kept, hold_out)
    else:
        sides = given_sides(problem, columns, labelled)
    columns, target = sides.columns, sides.target
    rows, holdout = (
        with_derived(weighted(side, problem), derived, problem.fairness)
        for side in (sides.rows, sides.holdout)
    )

    folds = problem.folds if hold_out else min(problem.folds, len(np.unique(rows.units)))
    training = Training(
        options=problem.model_options,
        splitter=sides.splitter,
        target=target,
        metric=_metric(problem, target, rows, holdout),
        columns=columns.table.columns | specs,
        features=list(dict.fromkeys([*columns.features, *inputs])),
        derived={name: formula.tree for name, formula in derived.items()},
        only_derived_from=tuple(name for name in inputs if name in columns.excluded),
        rows=rows,
        folds=sides.splitter.folds(rows, target, max(folds, 2), problem.seed),
    )
    read = table.findings_for({*columns.features, *columns.beside, target.name}, problem.keep)
    is_inferred = sides.choice is not None and not (problem.group or problem.time or problem.split)
    return Dataset(
        problem=problem.model_copy(update={"split": sides.choice}) if is_inferred else problem,
        training=training,
        holdout=holdout,
        split_choice=sides.choice,
        other_use=sides.other_use,
        excluded={name: why for name, why in columns.excluded.items() if name not in inputs},
        findings=[*read, *findings, *columns.findings, *sides.findings],
        layout=table.layout,
        rows_read=len(table.typed),
        fingerprint=columns.plain.keeping(problem.keep).fingerprint,
        holdout_fingerprint=sides.fingerprint,
        constrained=columns.plain.typed.loc[chosen, list(problem.constraints)],
        checked=table.at(chosen) if problem.suite else None,
        rule=rule,
    )


def chosen_rows(table: TypedTable, where: str | None) -> Array:
    if where is None:
        return np.ones(len(table.typed), dtype=bool)
    condition = Expression(where, table)
    return condition.mask(table.keeping(condition.columns).typed)


def _labelled(
    table: TypedTable, problem: Problem, chosen: Array, hold_out: bool
) -> tuple[Labelled, list[Finding]]:
    fewest = FEWEST_ROWS if hold_out else FEWEST_ROWS_WITHOUT_HOLDOUT
    _require_rows(chosen, fewest, "are chosen by --where" if problem.where else "were read")
    quantity = options.quantity_option(problem)
    target, findings = infer_target(
        table, problem.target, problem.task, problem.positive, chosen, quantity
    )
    y = target_values(table, target)
    in_use = counted_rows(table, problem, chosen & ~np.isnan(y), findings)
    _require_rows(in_use, fewest, "have a target")
    return Labelled(target, y, in_use), findings


def _require_rows(mask: Array, fewest: int, which: str) -> None:
    if mask.sum() < fewest:
        raise TooFewRows(
            f"Too few rows: {mask.sum()} {which}, and a model needs at least {fewest}.",
            "Bring more rows, or loosen --where.",
        )


def _metric(problem: Problem, target: Target, rows: Rows, holdout: Rows) -> Metric:
    y = np.concatenate([rows.y, holdout.y])
    if problem.metric is None:
        metric = default_metric(target.task, y, exposure=problem.exposure is not None)
    else:
        metric = metric_named(problem.metric, target.task)
    metric.objective.check_target(y)
    return metric

"""The problem's options, checked against the table and the task."""

from typing import Any

from foldwise.core.errors import InputError
from foldwise.core.metrics import METRICS, metric_named
from foldwise.core.rows import Target
from foldwise.core.shell import command
from foldwise.core.splitter import SplitChoice
from foldwise.reading import TypedTable
from foldwise.steps.data.expressions import Expression
from foldwise.steps.problem.problem import Problem
from foldwise.steps.problem.requirements import requirements_of

NAME_ONE_COLUMN = ("id", "group", "time", "weight", "exposure")
NAME_FILE_COLUMNS = (*NAME_ONE_COLUMN, "drop", "keep", "series", "known_ahead")
# These may also name a derived column.
NAME_ANY_COLUMNS = ("increasing", "decreasing", "fairness")


def with_column_names(problem: Problem, table: TypedTable, options: tuple[str, ...]) -> Problem:
    """The problem with the columns of `options` named as the table names them."""
    target = table.column(problem.target)
    named: dict[str, Any] = {"target": target}
    for option in options:
        if not (given := getattr(problem, option)):
            continue
        is_one = option in NAME_ONE_COLUMN
        names = tuple(dict.fromkeys(map(table.column, [given] if is_one else given)))
        if target in names and option != "keep":
            raise InputError(
                f"'{target}' is both the target and --{option}.",
                f"Name another column with --{option}.",
            )
        named[option] = names[0] if is_one else names
    named["constraints"] = {table.column(n): c for n, c in problem.constraints.items()}
    if isinstance(problem.split, SplitChoice):
        by = tuple(map(table.column, problem.split.by))
        named["split"] = problem.split.model_copy(update={"by": by})
    return problem.model_copy(update=named)


def quantity_option(problem: Problem) -> str | None:
    """The option, if any, that has a meaning only where the target is a quantity."""
    if problem.exposure:
        return "--exposure"
    metric = METRICS.get((problem.metric or "").strip().casefold())
    return command("--metric", metric.name) if metric and not metric.for_classes else None


def check_against_task(problem: Problem, target: Target, rule: Expression | None) -> None:
    metric_named(problem.metric, target.task)
    requirements_of(problem, target.task)
    if problem.cost_fp is not None and target.task != "binary":
        raise InputError(
            f"Costs of errors need two classes, and this is a {target.task} task.",
            "Leave out --cost-fp and --cost-fn.",
        )
    if problem.exposure and target.classes:
        raise InputError(
            f"--exposure scales a count or a cost, but '{target.name}' has classes.",
            f"Leave it out, or let rows count by it: {command('--weight', problem.exposure)}.",
        )
    if rule and target.name in rule.columns:
        raise InputError(
            f"The rule uses the target, '{target.name}'.",
            "Write the rule on columns that are known before the target is.",
        )
    if rule and target.classes and not rule.is_condition:
        raise InputError(
            f"The rule '{rule.text}' gives numbers, but the target has classes.",
            f"Make it a comparison, such as {command('--rule', f'{rule.text} > 0')}.",
        )

"""Choose the split of a problem whose options name none."""

from typing import Any

from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import OtherUse, SplitChoice
from foldwise.steps.data.columns import Columns
from foldwise.steps.data.series import is_named_like_entity
from foldwise.steps.problem.problem import Problem


def choose_split(
    problem: Problem, columns: Columns, target: Target, rows: Rows, kept: dict[str, Any] | None
) -> tuple[SplitChoice, OtherUse | None]:
    if isinstance(problem.split, SplitChoice):
        return problem.split, None
    if kept and set(kept["by"]) <= set(rows.table):
        return SplitChoice(**kept), None
    return SplitChoice(kind="random", reason="The rows are taken as independent."), None


def naming_columns(choice: SplitChoice, columns: Columns) -> list[str]:
    """The columns of a group that only name it. Those that measure something stay features."""
    if choice.kind != "group":
        return []
    return [name for name in choice.by if choice.stated or is_named_like_entity(name)]

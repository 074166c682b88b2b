"""Choose the split of a problem whose options name none."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.rows import Rows, Target
from foldwise.core.shell import command
from foldwise.core.splitter import OtherUse, SplitChoice
from foldwise.steps.data.columns import Columns
from foldwise.steps.data.dependence.inference import infer_split
from foldwise.steps.data.dependence.order import one_way_share
from foldwise.steps.data.series import is_discrete, is_named_like_entity
from foldwise.steps.data.splitters import splitter_for
from foldwise.steps.problem.problem import Problem

FEWEST_SERIAL_NUMBERS = 100
AS_CHAMPION = "The split is the champion's. "


def choose_split(
    problem: Problem, columns: Columns, target: Target, rows: Rows, kept: dict[str, Any] | None
) -> tuple[SplitChoice, SplitChoice | None]:
    """The split to cut, and a second to score where two uses are plausible.

    An earlier choice, the problem file's or else the champion's, holds while its columns exist.
    What the rows call for today is then the second.
    """
    earlier = problem.split if isinstance(problem.split, SplitChoice) else None
    if earlier is None and kept and set(kept["by"]) <= set(rows.table):
        earlier = SplitChoice(**kept)
        if not earlier.reason.startswith(AS_CHAMPION):
            earlier = earlier.model_copy(update={"reason": AS_CHAMPION + earlier.reason})
    if earlier and earlier.stated:
        return earlier, None
    found = infer_split(rows, target, columns.defaults)
    choice = earlier or found[0]
    if found[1] is None and found[0].kind == "random":
        # A column that the options drop may have hidden a structure from the measurement.
        used = [name for name in columns.features if name in columns.defaults]
        if choice.kind != "random" or used == columns.defaults:
            return choice, None
        found = infer_split(rows, target, used)
    others = [each for each in found if each and (each.kind, each.by) != (choice.kind, choice.by)]
    others = [each for each in others if each.kind != "random" or found[1] is not None]
    return choice, next(iter(others), None)


def other_use(choice: SplitChoice, second: SplitChoice, problem: Problem) -> OtherUse:
    """The second split, with the question whose answer would settle on one of the two."""
    strict = choice if second.kind == "random" else second
    audience = splitter_for(strict, problem).split.audience
    answers = []
    if option := _option_for(strict):
        answers.append(f"If so, add {option}.")
    lenient = second if strict is choice else choice
    if option := _option_for(lenient):
        answers.append(f"If not, add {option}.")
    question = f"Is the model meant for {audience}? {' '.join(answers)}".strip()
    return OtherUse(splitter_for(second, problem), question)


def _option_for(choice: SplitChoice) -> str | None:
    if choice.kind == "random":
        return command("--split", "random")
    if choice.kind in ("group", "time") and len(choice.by) == 1:
        return command(f"--{choice.kind}", choice.by[0])
    return None


def split_findings(
    choice: SplitChoice, second: SplitChoice | None, use: OtherUse | None
) -> list[Finding]:
    if second and use:
        strict = choice if second.kind == "random" else second
        message = f"{strict.reason} Both uses are scored, and a go needs both. {use.question}"
        return [Finding("two_uses", "note", message, list(strict.by))]
    if choice.stated or choice.kind == "random":
        return []
    restore = f"If new rows will be like known ones, add {command('--split', 'random')}."
    message = f"{choice.reason} The split respects this. {restore}"
    return [Finding("split_inferred", "note", message, list(choice.by))]


def naming_columns(choice: SplitChoice, columns: Columns) -> list[str]:
    """The columns of a group that only name it. Those that measure something stay features."""
    if choice.kind != "group":
        return []
    if len(choice.by) == 1 and _holds_names(columns.plain.typed[choice.by[0]]):
        return list(choice.by)
    return [name for name in choice.by if choice.stated or is_named_like_entity(name)]


def _holds_names(cells: pd.Series) -> bool:
    """Labels, or whole numbers that were handed out in turn."""
    if cells.dtype.kind != "f":
        return True
    count = cells.nunique()
    is_serial = count >= FEWEST_SERIAL_NUMBERS and np.ptp(cells.dropna()) < 2 * count
    return is_discrete(cells) and (is_serial or one_way_share(cells.to_numpy()) > 0.9)

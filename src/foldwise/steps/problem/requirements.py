"""A `--require`: a bound on a score, "recall>=0.9", or on a gap, "recall_gap<=0.1"."""

import operator
import re
from dataclasses import dataclass

from foldwise.core.errors import InputError, unknown_name
from foldwise.core.metrics import Metric, metric_named
from foldwise.core.metrics.group_rates import GroupRate, rates_for
from foldwise.core.model_options import ModelOptions
from foldwise.core.shell import command
from foldwise.runtime.cell_text import name_key

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
PATTERN = re.compile(
    r"\s*(?P<name>[\w -]+?)\s*(?:\((?P<column>.+)\)\s*)?(?P<comparison>[<>]=?)\s*"
    r"(?P<bound>-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
)
GAP = re.compile(r"(?i)(.*)[_ -]gap")


@dataclass(frozen=True)
class Bound:
    comparison: str
    bound: float

    def met_by(self, score: float | None) -> bool:
        return score is not None and bool(COMPARISONS[self.comparison](score, self.bound))


@dataclass(frozen=True)
class Requirement(Bound):
    metric: Metric

    def __str__(self) -> str:
        return f"{self.metric.name}{self.comparison}{self.bound:g}"


@dataclass(frozen=True)
class GapRequirement(Bound):
    """A bound on the widest difference in a rate between two groups of a `--fairness` column."""

    rate: GroupRate
    column: str

    def __str__(self) -> str:
        return f"{self.rate.name}_gap({self.column}){self.comparison}{self.bound:g}"


def requirements_of(options: ModelOptions, task: str) -> list[Requirement]:
    """The requirements on scores. Those on gaps are checked too, but not returned."""
    gap_requirements_of(options, task)
    return [parse_requirement(text, task) for text in options.require if not _gap_in(text)]


def gap_requirements_of(options: ModelOptions, task: str) -> list[GapRequirement]:
    """One that names no column holds for every `--fairness` column."""
    rates, found = rates_for(task), []
    for text in options.require:
        if not (name := _gap_in(text)):
            continue
        _, column, comparison, bound = _parts(text)
        if name not in rates:
            raise unknown_name("gap", f"{name}_gap", [f"{rate}_gap" for rate in rates])
        if comparison.startswith(">") or float(bound) <= 0:
            raise InputError(
                f"The requirement '{text}' does not bound a gap from above.",
                f"Write {command('--require', f'{name}_gap<=0.1')}.",
            )
        columns = [c for c in options.fairness if not column or name_key(c) == name_key(column)]
        if not columns:
            raise InputError(
                f"The requirement '{text}' compares groups, but no --fairness column gives them.",
                f"Add {command('--fairness', column or 'COLUMN')}.",
            )
        found += [GapRequirement(comparison, float(bound), rates[name], c) for c in columns]
    return found


def parse_requirement(text: str, task: str) -> Requirement:
    name, column, comparison, bound = _parts(text)
    metric = metric_named(name, task)
    if column:
        raise _unreadable(text)
    if comparison.startswith(">") != metric.greater_is_better:
        side, sign = ("higher", ">=") if metric.greater_is_better else ("lower", "<=")
        raise InputError(
            f"The requirement '{text}' asks for a worse model: {side} {metric.title} is better.",
            f"Write {command('--require', f'{metric.name}{sign}{bound}')}.",
        )
    if float(bound) > metric.highest:
        raise InputError(
            f"The requirement '{text}' cannot be met: {metric.title} is at most 1.",
            f"Write a share, such as {command('--require', f'{metric.name}>=0.9')}.",
        )
    return Requirement(comparison, float(bound), metric)


def _gap_in(text: str) -> str | None:
    """The name of the rate whose gap the text bounds, if it bounds one."""
    match = GAP.fullmatch(_parts(text)[0])
    return re.sub("[ -]", "_", match[1].casefold()) if match else None


def _parts(text: str) -> tuple[str, ...]:
    if match := PATTERN.fullmatch(text):
        return match.groups("")
    raise _unreadable(text)


def _unreadable(text: str) -> InputError:
    return InputError(
        f"The requirement '{text}' cannot be read.",
        "Write a metric, a comparison and a number, in quotes: "
        f"{command('--require', 'recall>=0.9')}.",
    )

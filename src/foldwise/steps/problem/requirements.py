"""A `--require` such as "recall>=0.9"."""

import operator
import re
from dataclasses import dataclass

from foldwise.core.errors import InputError
from foldwise.core.metrics import Metric, metric_named
from foldwise.core.model_options import ModelOptions

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
PATTERN = re.compile(r"\s*([\w -]+?)\s*(>=|<=|>|<)\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


@dataclass(frozen=True)
class Requirement:
    metric: Metric
    comparison: str
    bound: float

    def __str__(self) -> str:
        return f"{self.metric.name}{self.comparison}{self.bound:g}"

    def met_by(self, score: float | None) -> bool:
        return score is not None and bool(COMPARISONS[self.comparison](score, self.bound))


def requirements_of(options: ModelOptions, task: str) -> list[Requirement]:
    return [parse_requirement(text, task) for text in options.require]


def parse_requirement(text: str, task: str) -> Requirement:
    match = PATTERN.fullmatch(text)
    if match is None:
        raise InputError(
            f"The requirement '{text}' cannot be read.",
            'Write a metric, a comparison and a number, in quotes: --require "recall>=0.9".',
        )
    name, comparison, bound = match.groups()
    metric = metric_named(name, task)
    if comparison.startswith(">") != metric.greater_is_better:
        side, sign = ("higher", ">=") if metric.greater_is_better else ("lower", "<=")
        raise InputError(
            f"The requirement '{text}' asks for a worse model: {side} {metric.title} is better.",
            f'Write --require "{metric.name}{sign}{bound}".',
        )
    if metric.greater_is_better and float(bound) > 1:
        raise InputError(
            f"The requirement '{text}' cannot be met: {metric.title} is at most 1.",
            f'Write a share, such as --require "{metric.name}>=0.9".',
        )
    return Requirement(metric, comparison, float(bound))

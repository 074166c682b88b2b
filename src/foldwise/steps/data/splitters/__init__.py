"""The kinds of `Splitter`, one in each file."""

from foldwise.core.splitter import SplitChoice, Splitter
from foldwise.steps.data.splitters.blocks import BlocksSplitter
from foldwise.steps.data.splitters.copies import CopiesSplitter
from foldwise.steps.data.splitters.group import GroupSplitter
from foldwise.steps.data.splitters.random import RandomSplitter
from foldwise.steps.data.splitters.runs import RunsSplitter
from foldwise.steps.data.splitters.time import TimeSplitter
from foldwise.steps.problem.problem import Problem

GROUPED = {
    "group": GroupSplitter,
    "copies": CopiesSplitter,
    "runs": RunsSplitter,
    "blocks": BlocksSplitter,
}


def stated_choice(problem: Problem) -> SplitChoice | None:
    """The split that the problem's options name, if they name one."""
    if problem.time:
        by = (problem.time, problem.group) if problem.group else (problem.time,)
        return SplitChoice(kind="time", by=by, reason="--time is given.", stated=True)
    if problem.group:
        by = (problem.group,)
        return SplitChoice(kind="group", by=by, reason="--group is given.", stated=True)
    if problem.split == "random":
        return SplitChoice(kind="random", reason="--split random is given.", stated=True)
    return None


def splitter_for(choice: SplitChoice, problem: Problem) -> Splitter:
    if choice.kind == "time":
        time, group = (*choice.by, None)[:2]
        return TimeSplitter(str(time), group, choice.reason)
    if choice.kind == "random":
        return RandomSplitter(problem.id, choice.reason)
    return GROUPED[choice.kind](problem.id, choice.reason, choice.by)

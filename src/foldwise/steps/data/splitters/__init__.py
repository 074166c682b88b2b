"""The kinds of `Splitter`, one in each file."""

from foldwise.core.splitter import Splitter
from foldwise.steps.data.splitters.given import GivenSplitter
from foldwise.steps.data.splitters.group import GroupSplitter
from foldwise.steps.data.splitters.random import RandomSplitter
from foldwise.steps.data.splitters.time import TimeSplitter
from foldwise.steps.problem.problem import Problem


def stated_splitter(problem: Problem) -> Splitter:
    """The splitter that the problem's options name."""
    splitter: Splitter = RandomSplitter(problem.id)
    if problem.time:
        splitter = TimeSplitter(problem.time, problem.group)
    elif problem.group:
        splitter = GroupSplitter(problem.id, group=problem.group)
    return splitter if problem.test is None else GivenSplitter(splitter)

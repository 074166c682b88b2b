"""The interface of a path: the settings that it covers, and the solutions that it yields."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from foldwise.core.arrays import Array
from foldwise.search.checks import Check, covers
from foldwise.search.fold import FoldData
from foldwise.search.settings import Estimator, Settings

PLAIN = "plain"
RESPONSES = ("predict", "predict_proba", "predict_log_proba", "decision_function")


@dataclass(slots=True)
class Solution:
    """One setting, solved.

    `respond(query, method)` gives what the fitted estimator's method would on that query. It may
    use the path's working memory, so it is good only until the next solution is asked for.
    `fitted()` gives that estimator at any time; it is None where that would take another fit.
    `model` is the final estimator, fitted or not: it tells which methods there are.
    """

    position: int
    model: Estimator
    respond: Callable[..., Any]
    fitted: Callable[[], Estimator] | None = None
    classes: Array | None = None
    route: str = PLAIN
    own_seconds: float = 0.0


@dataclass(slots=True)
class Failure:
    """One setting that could not be fitted."""

    position: int
    error: Exception


@dataclass(frozen=True)
class Path:
    """A way to solve many settings of one estimator together.

    `solve(model, settings, fold)` gets settings that differ only in the parameters of `along`, each
    holding a value for all of those; `model` holds the rest. It yields solutions in any order.
    What it leaves out, by skipping or by raising NotCovered, is fitted plainly.

    `along` and `accepts` say which values are covered. Any other parameter has to be at its
    default, unless `passes_on_others`: the path then hands it to a real fit, which judges it.
    Settings that differ in a `separable` parameter lose little by going to different workers.
    A path that `suits_threads` spends its time outside the interpreter lock. One that `refits`
    repeats the plain fit when given one setting, only faster, and so also fits the winner.
    """

    name: str
    estimators: tuple[str, ...]
    solve: Callable[[Estimator, Settings, FoldData], Iterator[Solution]]
    along: Mapping[str, Check]
    accepts: Mapping[str, Check] = field(default_factory=dict)
    passes_on_others: bool = False
    separable: tuple[str, ...] = ()
    gives_fitted: bool = True
    suits_threads: bool = False
    refits: bool = False

    def covers(self, model: Estimator) -> bool:
        """Whether the parameters that do not vary along the path are all covered."""
        varying = dict.fromkeys(self.along, lambda _: True)
        return covers(model, {**varying, **self.accepts}, any_other=self.passes_on_others)


def class_name(estimator: Estimator) -> str:
    """Such as "sklearn.Ridge". A subclass has another name, and no library need be imported."""
    kind = type(estimator)
    return f"{kind.__module__.partition('.')[0]}.{kind.__qualname__}"

"""What a path is: the settings that it covers, and the solutions that it yields."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search.fold import FoldData
from foldwise.search.settings import Estimator, Setting, Settings, identity

PLAIN = "plain"
RESPONSES = ("predict", "predict_proba", "predict_log_proba", "decision_function")
Check = Callable[[Any], bool]


@dataclass(slots=True)
class Solution:
    """One setting, solved.

    `respond(query, method)` gives what the fitted estimator's method would on that query. It may
    lean on the path's working memory, so it is good only until the next solution is asked for.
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

    `walk(model, settings, fold)` gets settings that differ only in the parameters of `along`, each
    holding a value for all of those; `model` holds the rest. It yields solutions in any order.
    What it leaves out, by skipping or by raising NotCovered, is fitted plainly.

    `along` and `accepts` say which values are covered. Any other parameter has to be at its
    default, unless `passes_on_others`: the path then hands it to a real fit, which judges it.
    Settings that differ in a `separable` parameter lose little by going to different workers.
    A path that `suits_threads` spends its time outside the interpreter lock. One that `refits`
    retraces the plain fit when given one setting, only faster, and so also fits the winner.
    """

    name: str
    estimators: tuple[str, ...]
    walk: Callable[[Estimator, Settings, FoldData], Iterator[Solution]]
    along: Mapping[str, Check]
    accepts: Mapping[str, Check] = field(default_factory=dict)
    passes_on_others: bool = False
    separable: tuple[str, ...] = ()
    gives_fitted: bool = True
    suits_threads: bool = False
    refits: bool = False

    def covers(self, model: Estimator, parameters: Setting) -> bool:
        """Whether the parameters that do not vary along the path are all covered."""
        return all(self._covers(model, name, value) for name, value in parameters.items())

    def _covers(self, model: Estimator, name: str, value: Any) -> bool:
        if name in self.accepts:
            return self.accepts[name](value)
        if name in self.along or self.passes_on_others:
            return True
        return identity(value) == identity(_defaults(model.__class__)[name])


def class_name(estimator: Estimator) -> str:
    """Such as "sklearn.Ridge". A subclass has another name, and no library need be imported."""
    kind = type(estimator)
    return f"{kind.__module__.partition('.')[0]}.{kind.__qualname__}"


@cache
def _defaults(kind: type) -> Setting:
    return dict(kind().get_params(deep=False))


def between(low: float, high: float) -> Check:
    return lambda value: isinstance(value, Real) and low <= float(value) <= high


def whole_from(low: int) -> Check:
    return lambda value: isinstance(value, Integral) and int(value) >= low


def one_of(*choices: object) -> Check:
    known = set(map(identity, choices))
    return lambda value: identity(value) in known


def either(*checks: Check) -> Check:
    return lambda value: any(check(value) for check in checks)


positive = between(1e-300, 1e300)
non_negative = between(0, 1e300)
boolean = one_of(True, False, np.True_, np.False_)
seed = either(one_of(None), whole_from(0), lambda value: isinstance(value, np.random.RandomState))

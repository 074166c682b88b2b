"""Checks that tell which values of a parameter a path covers."""

from collections.abc import Callable, Mapping
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from foldwise.search.settings import Estimator, Setting, identity

Check = Callable[[Any], bool]


def covers(estimator: Estimator, accepts: Mapping[str, Check], *, any_other: bool = False) -> bool:
    """Whether each parameter passes its check or, having none, is at its default."""
    return all(
        accepts[name](value)
        if name in accepts
        else any_other or identity(value) == identity(_defaults(estimator.__class__)[name])
        for name, value in estimator.get_params(deep=False).items()
    )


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

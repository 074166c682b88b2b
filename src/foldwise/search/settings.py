"""Settings: applying them to an estimator, and telling which ones agree."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

Estimator = Any
Setting = dict[str, Any]
# Keyed by position in the caller's list, so that a subset still knows where it belongs.
Settings = dict[int, Setting]


def configured(estimator: Estimator, setting: Mapping[str, Any]) -> Estimator:
    """An unfitted copy under the setting. Values are cloned too, as they may be estimators."""
    model = clone(estimator)
    return model.set_params(**clone(dict(setting), safe=False)) if setting else model


def identity(value: Any) -> Hashable:
    """A key, equal only for interchangeable values: 1 is not 1.0, and an object is only itself."""
    if isinstance(value, dict):
        return dict, frozenset((key, identity(item)) for key, item in value.items())
    if value is None or isinstance(value, (str, int, float, np.generic)):
        return type(value).__name__, value
    if isinstance(value, tuple | list):
        return type(value), tuple(map(identity, value))
    return id(value)


def without(setting: Setting, names: Collection[str]) -> Setting:
    return {name: value for name, value in setting.items() if name not in names}


def grouped(settings: Settings, shared: Callable[[Setting], Any]) -> list[tuple[Any, Settings]]:
    """The settings gathered by what `shared` gives for them, in order of first appearance."""
    groups: dict[Hashable, tuple[Any, Settings]] = {}
    for position, setting in settings.items():
        value = shared(setting)
        groups.setdefault(identity(value), (value, {}))[1][position] = setting
    return list(groups.values())


def ordered(settings: Settings, name: str, *, descending: bool = False) -> list[tuple[int, Any]]:
    """Each position with its value of one parameter, sorted by that value."""
    values = [(position, setting[name]) for position, setting in settings.items()]
    return sorted(values, key=lambda pair: pair[1], reverse=descending)


def addressed_to(step: str, values: Mapping[str, Any]) -> Setting:
    """The `step__name` entries, under their bare names."""
    prefix = f"{step}__"
    return {
        key.removeprefix(prefix): value for key, value in values.items() if key.startswith(prefix)
    }

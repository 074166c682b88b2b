"""The paths, one to a file. A module here that defines `PATH` is found without being listed."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from foldwise.search.path import Path, class_name
from foldwise.search.settings import Estimator


def path_for(estimator: Estimator) -> Path | None:
    return _paths().get(class_name(estimator))


@cache
def _paths() -> dict[str, Path]:
    modules = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
    paths = [module.PATH for module in modules if hasattr(module, "PATH")]
    return {name: path for path in paths for name in path.estimators}

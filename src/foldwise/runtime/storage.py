"""A model's stored form: a JSON manifest, and its fitted parts in skops."""

import json
import pickle
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module, metadata
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import cloudpickle

from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.model import Model
from foldwise.runtime.plain_parts import NotPlain, load_plain_parts
from foldwise.runtime.trust import UntrustedModel, is_trusted, require_trusted, trusts_all

FORMAT_VERSION = 2
MANIFEST, SKOPS, PICKLE = "model.json", "fitted.skops", "fitted.pickle"
PLAIN_FIELDS = ("layout", "suite", "reference")
NEEDED = ("cloudpickle", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "skops")
# These ship with the model, or are among the needed packages under another name.
ALWAYS_THERE = {"foldwise", "sklearn"}


class NewerFormat(ValueError):
    """The model was stored by a later release."""


class OtherPython(ValueError):
    """The model holds bytecode of another Python."""


def save_model(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    manifest: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "class": [type(model).__module__, type(model).__name__],
        "columns": [asdict(spec) for spec in model.columns],
        **{name: getattr(model, name) for name in PLAIN_FIELDS},
    }
    fitted = {name: part for name, part in model.parts().items() if name not in manifest}
    if not _saved_with_skops(fitted, folder / SKOPS):
        (folder / PICKLE).write_bytes(_pickled(fitted, model))
    (folder / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def load_model(folder: Path, allow_pickle: bool = True) -> Model:
    """A pickle, which holds a user's own estimator, runs whatever code it names as it loads."""
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if manifest["format"] > FORMAT_VERSION:
        raise NewerFormat(
            f"The model has format {manifest['format']}; this foldwise reads {FORMAT_VERSION}."
        )
    module, name = manifest["class"]
    require_trusted([f"{module}.{name}"])
    fitted = _fitted_parts(folder, allow_pickle)
    model: Model = getattr(import_module(module), name)(
        columns=[ColumnSpec.from_dict(spec) for spec in manifest["columns"]],
        **{name: manifest[name] for name in PLAIN_FIELDS},
        **fitted,
    )
    return model


def requirements(model: Model) -> list[str]:
    """The pinned packages that the model needs. Its foldwise code ships with it."""
    names = {*NEEDED, *(name for p in model.packages() for name in _distributions(p))}
    return sorted(f"{name}=={metadata.version(name)}" for name in names)


def _fitted_parts(folder: Path, allow_pickle: bool) -> Any:
    is_pickle = (folder / PICKLE).exists()
    if is_pickle and not allow_pickle and not trusts_all():
        raise UntrustedModel("It is a pickle, which can run any code as it loads.")
    # Read once, so that what is checked is what loads.
    stored = (folder / (PICKLE if is_pickle else SKOPS)).read_bytes()
    if is_pickle:
        _require_own_bytecode(stored, folder)
    else:
        with suppress(NotPlain):
            return load_plain_parts(stored)
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        if is_pickle:
            fitted = pickle.loads(stored)
        else:
            named = skops.io.get_untrusted_types(data=stored)
            require_trusted(named)
            fitted = skops.io.loads(stored, trusted=named)
    for estimator in _scikit_estimators(fitted, set()):
        _add_missing_parameters(estimator)
    return fitted


def _require_own_bytecode(pickled: bytes, folder: Path) -> None:
    """A class that is stored whole is bytecode, which would crash another Python."""
    card = folder.resolve().parent.parent / "MLmodel"
    if b"CodeType" not in pickled or not card.is_file():
        return
    maker = re.search(r"python_version: (\d+\.\d+)", card.read_text(encoding="utf-8"))
    if maker and maker[1] != "{}.{}".format(*sys.version_info):
        raise OtherPython(f"It holds code of your own, which runs only on Python {maker[1]}.")


def _saved_with_skops(fitted: dict[str, Any], path: Path) -> bool:
    """Save the parts with skops, unless they would not load again against the trusted types."""
    import skops.io

    try:
        stored = skops.io.dumps(fitted)
    except Exception:  # noqa: BLE001 - a user's own estimator may hold anything
        return False
    if not all(map(is_trusted, skops.io.get_untrusted_types(data=stored))):
        return False
    path.write_bytes(stored)
    return True


def _scikit_estimators(part: Any, seen: set[int]) -> Iterator[Any]:
    if isinstance(part, str | int | float) or id(part) in seen:
        return
    seen.add(id(part))
    if type(part).__module__.startswith("sklearn.") and hasattr(part, "get_params"):
        yield part
    inner = part if isinstance(part, list | tuple | dict) else getattr(part, "__dict__", ())
    for each in list(inner.values() if isinstance(inner, dict) else inner):
        yield from _scikit_estimators(each, seen)


def _add_missing_parameters(estimator: Any) -> None:
    """Another scikit-learn may read a parameter that the one which fitted the estimator lacked."""
    for name, parameter in signature(type(estimator)).parameters.items():
        if parameter.default is not Parameter.empty:
            vars(estimator).setdefault(name, parameter.default)


def _distributions(package: str) -> list[str]:
    if package in ALWAYS_THERE or package in sys.stdlib_module_names:
        return []
    return (
        [package] if package == "lightgbm" else metadata.packages_distributions().get(package, [])
    )


def _pickled(fitted: dict[str, Any], model: Model) -> bytes:
    """Classes from the user's own files go in whole, as no requirement could bring them."""
    loose = model.packages() - ALWAYS_THERE - sys.stdlib_module_names - {"__main__"}
    modules = [sys.modules[p] for p in loose if p in sys.modules and not _distributions(p)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(fitted))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)

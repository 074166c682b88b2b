"""A model's stored form: a JSON manifest, and its fitted parts in skops."""

import json
import pickle
import sys
from dataclasses import asdict
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import cloudpickle
import skops.io

from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.model import Model

FORMAT_VERSION = 1
MANIFEST, SKOPS, PICKLE = "model.json", "fitted.skops", "fitted.pickle"
PLAIN_FIELDS = ("layout", "suite", "reference")
NEEDED = ("cloudpickle", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "skops")
# skops stores these packages' objects whole. Of a user's own class it cannot be known.
STORED_BY_SKOPS = {"foldwise", "sklearn"}


class NewerFormat(ValueError):
    """The model was stored by a later release."""


def save_model(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    manifest: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "class": [type(model).__module__, type(model).__name__],
        "columns": [asdict(spec) for spec in model.columns],
        **{name: getattr(model, name) for name in PLAIN_FIELDS},
    }
    fitted = {name: part for name, part in model.parts().items() if name not in manifest}
    if model.packages() - {"lightgbm"} <= STORED_BY_SKOPS:
        skops.io.dump(fitted, folder / SKOPS)
        manifest["trusted"] = skops.io.get_untrusted_types(file=folder / SKOPS)
    else:
        (folder / PICKLE).write_bytes(_pickled(fitted, model))
    (folder / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def load_model(folder: Path) -> Model:
    """Loading runs the code that the model names: load only models that you trust."""
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if manifest["format"] > FORMAT_VERSION:
        raise NewerFormat(
            f"The model has format {manifest['format']}; this foldwise reads {FORMAT_VERSION}."
        )
    if "trusted" in manifest:
        fitted = skops.io.load(folder / SKOPS, trusted=manifest["trusted"])
    else:
        fitted = pickle.loads((folder / PICKLE).read_bytes())
    module, name = manifest["class"]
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


def _distributions(package: str) -> list[str]:
    if package in STORED_BY_SKOPS or package in sys.stdlib_module_names:
        return []
    return (
        [package] if package == "lightgbm" else metadata.packages_distributions().get(package, [])
    )


def _pickled(fitted: dict[str, Any], model: Model) -> bytes:
    """Classes from the user's own files go in whole, as no requirement could bring them."""
    loose = model.packages() - STORED_BY_SKOPS - sys.stdlib_module_names - {"__main__"}
    modules = [sys.modules[p] for p in loose if p in sys.modules and not _distributions(p)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(fitted))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)

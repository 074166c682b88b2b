"""Read a skops file that holds only foldwise's own classes, arrays and plain values.

Importing skops imports all of scikit-learn, which takes longer than the rest of a prediction. This
builds nothing that skops would not. At anything else it gives up, and skops decides.
"""

import io
import json
from importlib import import_module
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy.sparse import load_npz

from foldwise.runtime.trust import OWN_PACKAGES, is_trusted

PROTOCOL = 2
KEYS = {"builtins.str": str, "builtins.int": int}


class NotPlain(Exception):
    """The file needs skops."""


def load_plain_parts(stored: bytes) -> Any:
    built: dict[int, Any] = {}

    def part(node: dict[str, Any]) -> Any:
        # An object that is held twice, such as a shared encoder, stays one object.
        if node["__id__"] not in built:
            built[node["__id__"]] = build(node, f"{node['__module__']}.{node['__class__']}")
        return built[node["__id__"]]

    def build(node: dict[str, Any], name: str) -> Any:
        content: Any = node.get("content")
        match node["__loader__"], name:
            case "JsonNode", _:
                return json.loads(content)
            case "ListNode", "builtins.list":
                return list(map(part, content))
            case "TupleNode", "builtins.tuple":
                return tuple(map(part, content))
            case "DictNode", "builtins.dict":
                items = zip(part(node["key_types"]), content.items(), strict=True)
                return {kind(key): part(value) for kind, (key, value) in items}
            case "TypeNode", _ if name in KEYS:
                return KEYS[name]
            case "NdArrayNode", _ if node["type"] == "numpy" and node["__module__"] == "numpy":
                array = np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
                return array if name == "numpy.ndarray" else array[()]
            case "SparseMatrixNode", "scipy.sparse._csr.csr_array":
                return load_npz(io.BytesIO(archive.read(node["file"])))
            case "ObjectNode", _ if name.startswith(OWN_PACKAGES) and is_trusted(name):
                kind = getattr(import_module(node["__module__"]), node["__class__"])
                instance = kind.__new__(kind)
                if content and (state := part(content)) is not None:
                    getattr(instance, "__setstate__", vars(instance).update)(state)
                return instance
        raise NotPlain(name)

    with ZipFile(io.BytesIO(stored)) as archive:
        schema = json.loads(archive.read("schema.json"))
        if schema["protocol"] != PROTOCOL:
            raise NotPlain(f"protocol {schema['protocol']}")
        return part(schema)

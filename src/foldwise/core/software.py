"""The software that shapes a model, to tell when an earlier result no longer stands."""

import hashlib
import json
import os
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from foldwise import __version__

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "lightgbm")


@cache
def software_versions() -> dict[str, str]:
    """`source` is a hash of foldwise's code, which changes more often than its version."""
    package = Path(__file__).parents[1]
    source = hashlib.sha256()
    # In a checkout, flows/ and tasks/ are links.
    for folder, _, names in sorted(os.walk(package, followlinks=True)):
        for name in sorted(name for name in names if name.endswith(".py")):
            source.update(Path(folder, name).read_bytes())
    return {
        "foldwise": __version__,
        "source": source.hexdigest()[:16],
        "python": ".".join(platform.python_version_tuple()[:2]),
    } | {name: metadata.version(name) for name in LIBRARIES}


def fingerprint_with_software(*facts: object) -> str:
    """A hash of plain values, the software and the kind of processor."""
    whole = json.dumps(
        [facts, software_versions(), platform.machine()], sort_keys=True, default=str
    )
    return hashlib.sha256(whole.encode()).hexdigest()

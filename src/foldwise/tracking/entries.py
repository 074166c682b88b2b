"""Turn plain dictionaries into the params, metrics and tags that MLflow accepts."""

import json
import math
import re
import time
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from foldwise.core.credentials import redacted

Values = Mapping[str, Any] | None
Histories = Mapping[str, Sequence[float | None]] | None

LONGEST_KEY = 240
LONGEST_VALUE = 5000


def legal_key(key: str) -> str:
    """
    >>> legal_key("share (%)/a//b")
    'share ___/a/b'
    """
    key = re.sub(r"[^/\w.\- ]", "_", unicodedata.normalize("NFC", key))[:LONGEST_KEY]
    parts = [re.sub(r"^\.+", "_", part) for part in key.split("/") if part]
    return "/".join(parts) or "_"


def keyed[T](values: Mapping[str, T | None] | None) -> Iterator[tuple[str, T]]:
    """The values that are not None, under keys that are legal and still distinct."""
    taken = set()
    for key, value in (values or {}).items():
        legal = stem = legal_key(str(key))
        number = 1
        while legal in taken:
            number += 1
            legal = f"{stem}_{number}"
        taken.add(legal)
        if value is not None:
            yield legal, value


def texts(values: Values) -> dict[str, str]:
    return {key: redacted(_text(value))[:LONGEST_VALUE] for key, value in keyed(values)}


def _text(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def batch(params: Values, metrics: Values, tags: Values, histories: Histories) -> dict[str, Any]:
    """The arguments of `MlflowClient.log_batch`. An undefined metric is left out."""
    from mlflow.entities import Metric, Param, RunTag

    now = int(time.time() * 1000)
    series = {key: [value] for key, value in (metrics or {}).items()} | dict(histories or {})
    return {
        "params": [Param(key, value) for key, value in texts(params).items()],
        "tags": [RunTag(key, value) for key, value in texts(tags).items()],
        "metrics": [
            Metric(key, float(value), now, step)
            for key, values in keyed(series)
            for step, value in enumerate(values)
            if value is not None and math.isfinite(value)
        ],
    }

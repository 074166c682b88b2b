"""MLflow's way into a logged model. A copy of this file ships with each one.

The code that a model needs lies beside that copy, in shipped.zip, and is used only where foldwise
is not installed. On the path itself, it would hide the rest of an installed foldwise.
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd


class PyfuncModel:
    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return self.model.predict(rows)

    def get_raw_model(self) -> Any:
        return self.model


def _load_pyfunc(path: str) -> PyfuncModel:
    if find_spec("foldwise") is None:
        sys.path.append(str(Path(path).parents[1] / "code" / "shipped.zip"))
    from foldwise.runtime.storage import load_model

    return PyfuncModel(load_model(Path(path)))

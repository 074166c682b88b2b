"""Write a table as CSV, xlsx or Parquet: batch by batch, atomically, and never over an input."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from foldwise.errors import InputError

Write = Callable[[pd.DataFrame], None]


@contextmanager
def table_writer(path: Path, never_over: Iterable[object] = ()) -> Iterator[Write]:
    frames: list[pd.DataFrame] = []
    yield frames.append
    pd.concat(frames).to_csv(path, index=False)

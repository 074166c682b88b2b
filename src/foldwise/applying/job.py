"""What `foldwise predict` is asked to do."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from foldwise.core.address import Url
from foldwise.reading import ReadOptions
from foldwise.reading.outputs.output import Output
from foldwise.reading.writing import table_writer

type Data = Path | Url | pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    """`spared` are files that the output may not be, besides the input and the training data.

    With `stop_on_gross_change`, a gross change in a column that is not `accepted` raises
    `GrossChange`, and nothing is written.
    """

    output_table: str | None = None
    reasons: int = 0
    top: int | None = None
    suite: Path | None = None
    dask: str | None = None
    spared: Sequence[object] = ()
    stop_on_gross_change: bool = False
    accepted: Sequence[str] = ()


@dataclass(frozen=True)
class Job:
    """What to read and where to write. The output may be none of `spared`."""

    data: Data
    output: Path | Url
    reading: ReadOptions
    options: PredictOptions
    spared: list[object]

    def writer(self) -> AbstractContextManager[Output]:
        return table_writer(self.output, never_over=self.spared, table=self.options.output_table)

"""A DataFrame in memory."""

from collections.abc import Iterator

import pandas as pd

from foldwise.reading import limits
from foldwise.reading.sources.source import Request, Source, sliced
from foldwise.runtime.cell_text import cell_text


class Frame(Source):
    """A named index is read as a column. Rows keep their index where that is a row number."""

    def __init__(self, frame: pd.DataFrame, request: Request) -> None:
        super().__init__("The DataFrame", "dataframe", request)
        numbers = frame.index
        if any(name is not None and name not in frame.columns for name in numbers.names):
            frame = frame.reset_index(allow_duplicates=True)
        if not (numbers.dtype.kind in "iu" and numbers.is_unique and not numbers.hasnans):
            numbers = pd.RangeIndex(len(frame))
        limits.check_shape(len(frame) if request.whole else 0, frame.shape[1])
        parts = (name if isinstance(name, tuple) else (name,) for name in frame.columns)
        self.header = [" ".join(filter(None, map(cell_text, name))) for name in parts]
        self.frame = frame.set_axis(range(len(self.header)), axis=1).set_axis(numbers.rename(None))

    def read(self) -> Iterator[pd.DataFrame]:
        for batch in sliced(self.frame, self.request.whole):
            if any(isinstance(dtype, pd.SparseDtype) for dtype in batch.dtypes):
                batch = pd.DataFrame({place: _dense(cells) for place, cells in batch.items()})
            yield batch


def _dense(cells: pd.Series) -> pd.Series:
    return cells.sparse.to_dense() if isinstance(cells.dtype, pd.SparseDtype) else cells

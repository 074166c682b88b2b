"""How far a pass over a table has come."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from foldwise.applying.job import Data
from foldwise.core.stopwatch import progress, report_share
from foldwise.reading import TypedTable

ROWS_BETWEEN_REPORTS = 500_000
BYTES_SAMPLED = 1_000_000


def with_progress(batches: Iterator[TypedTable], data: Data) -> Iterator[TypedTable]:
    """Reports a share where the number of rows can be told, and else a count now and then."""
    rows, expected = 0, expected_rows(data)
    report_share(0)
    for batch in batches:
        yield batch
        rows += len(batch.raw)
        if 0 < rows <= expected:
            report_share(0.99 * rows / expected)
        elif rows % ROWS_BETWEEN_REPORTS < len(batch.raw) < rows:
            progress.info(f"Predicted {rows:,} rows so far.")
    report_share(1)


def expected_rows(data: Data) -> int:
    """From a Parquet file's footer, or the length of a text file's first lines; else 0."""
    if not (isinstance(data, Path) and data.is_file()):
        return 0
    # Whatever is wrong with the file is for the reader to say.
    with suppress(OSError, ValueError), data.open("rb") as file:
        start = file.read(BYTES_SAMPLED)
        if start.startswith(b"PAR1"):
            from pyarrow import parquet

            return int(parquet.read_metadata(data).num_rows)
        if start and data.suffix.lower() in (".csv", ".tsv", ".txt", ".jsonl"):
            return start.count(b"\n") * data.stat().st_size // len(start)
    return 0

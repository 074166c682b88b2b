"""The predictions that a workspace keeps for each name, until their outcomes are known.

Each scoring leaves Parquet files that are named by its time. Their metadata describes the model,
so that they can be scored after the model itself has been pruned.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from secrets import token_hex
from typing import Any

import pandas as pd
import pyarrow as pa

from foldwise.core.errors import InputError
from foldwise.tracking.workspace import Workspace

FORMAT_VERSION = 1
FACTS = b"foldwise"
TIME_FORMAT = "%Y%m%dT%H%M%S%fZ"
DRAFT = ".part"


def draft_for(workspace: Workspace, name: str) -> Path:
    """A place in the name's folder for a file that does not count yet."""
    folder = workspace.predictions(name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{datetime.now(UTC):{TIME_FORMAT}}-{token_hex(4)}{DRAFT}"


@contextmanager
def prediction_writer(
    path: Path, facts: dict[str, Any]
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Gives a function that adds rows to the file, which is made with the first of them."""
    from pyarrow import parquet  # slow to import, and needed only with an id

    metadata = {FACTS: json.dumps({"format": FORMAT_VERSION} | facts)}
    writers: list[parquet.ParquetWriter] = []
    with ExitStack() as stack:

        def write(rows: pd.DataFrame) -> None:
            table = pa.Table.from_pandas(rows, preserve_index=False)
            if not writers:
                schema = table.schema.with_metadata(metadata)
                writers.append(stack.enter_context(parquet.ParquetWriter(path, schema)))
            writers[0].write_table(table)

        yield write


def keep(workspace: Workspace, name: str, drafts: Iterable[Path]) -> None:
    """Make finished drafts count, as one scoring of this moment."""
    start = draft_for(workspace, name).with_suffix("")
    for number, draft in enumerate(drafts):
        # A move from another disk is a copy, which must not count before it is whole.
        moved = Path(shutil.move(draft, f"{start}-{number:06}{DRAFT}"))
        moved.replace(moved.with_suffix(".parquet"))


def kept(workspace: Workspace, name: str) -> list[Path]:
    """The name's files, oldest first."""
    return sorted(workspace.predictions(name).glob("*Z-*.parquet"))


def predicted_at(path: Path) -> datetime:
    return datetime.strptime(path.name.partition("-")[0], TIME_FORMAT).replace(tzinfo=UTC)


def facts_of(path: Path) -> dict[str, Any]:
    from pyarrow import parquet

    try:
        facts: dict[str, Any] = json.loads(parquet.read_schema(path).metadata[FACTS])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The kept predictions in {path} cannot be read: {error}.",
            "Restore that file from a backup, or delete it.",
        ) from None
    if facts["format"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer foldwise.", "Upgrade foldwise.")
    return facts


def expired(workspace: Workspace, name: str | None, days: float) -> list[Path]:
    """Files older than `days`, of one name or of all, and drafts that a kill left a day ago."""
    folders = [workspace.predictions(name)] if name else workspace.kept_predictions.glob("*")
    now = datetime.now(UTC)
    return [
        path
        for folder in folders
        for path in sorted(folder.glob("*Z-*"))
        if now - predicted_at(path) > timedelta(days=1 if path.suffix == DRAFT else days)
    ]

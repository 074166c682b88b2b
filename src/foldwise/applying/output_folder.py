"""A folder of Parquet parts that many processes fill, and that appears whole or not at all."""

import glob
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foldwise.core.errors import InputError
from foldwise.reading.writing import draft_folder

# Readers of Parquet folders pass over names that start with an underscore or a dot.
MARKER = "_foldwise"
_OWN_FILE = re.compile(rf"part-\d+\.parquet|{MARKER}")


@contextmanager
def output_folder(path: Path, never_over: Iterable[object], publish: bool = True) -> Iterator[Path]:
    """Gives a draft folder beside `path`. If `publish`, it takes that place when the block ends."""
    final = path.resolve()
    try:
        if publish:
            _check_place(final, never_over)
        with draft_folder(final.parent) as draft:
            (draft / "new").mkdir()
            yield draft / "new"
            if publish:
                _check_place(final, never_over)
                _publish(draft, final)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}.",
            "Choose a folder that you may write to and that has room.",
        ) from None


def _check_place(final: Path, never_over: Iterable[object]) -> None:
    if final.suffix.lower() in (".csv", ".tsv", ".gz", ".xlsx", ".db", ".sqlite"):
        raise InputError(
            f"With --dask the output is a folder of Parquet parts, which {final.name} is not.",
            "Give --output a folder's name, or add --top for a single file.",
        )
    for spared in (each.resolve() for each in never_over if isinstance(each, Path)):
        # What a pattern matches may lie anywhere under its fixed part.
        fixed = next(each for each in (spared, *spared.parents) if not glob.has_magic(str(each)))
        place = spared if spared.exists() else fixed
        if final.is_relative_to(place) or place.is_relative_to(final):
            raise InputError(f"The output {final} overlaps {spared}.", "Choose another --output.")
    names = [each.name for each in final.iterdir()] if final.is_dir() else []
    is_own = MARKER in names and all(map(_OWN_FILE.fullmatch, names))
    if (names and not is_own) or (final.is_file() and final.suffix.lower() != ".parquet"):
        raise InputError(
            f"{final} holds something that foldwise did not write.", "Choose another --output."
        )


def _publish(draft: Path, final: Path) -> None:
    new = draft / "new"
    # A worker that was killed leaves its unfinished file.
    for leftover in [each for each in new.iterdir() if not _OWN_FILE.fullmatch(each.name)]:
        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
    (new / MARKER).touch()
    if final.exists():
        if final.is_dir():
            shutil.copymode(final, new)
        final.rename(draft / "old")
    try:
        new.rename(final)
    except BaseException:
        if (draft / "old").exists() and not final.exists():
            (draft / "old").rename(final)
        raise

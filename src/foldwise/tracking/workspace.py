"""The folder that holds all that foldwise writes. docs/workspace.md shows its layout."""

import errno
import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.core.errors import InputError

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT_VERSION = 1
# With less, even the record of a failure may not fit.
LEAST_FREE_BYTES = 5_000_000
# How long `prune` spares kept predictions: a year's labels, and a month for them to arrive.
KEEP_DAYS = 400

NO_SPACE = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
NO_RIGHT = {errno.EACCES, errno.EPERM, errno.EROFS}
SQLITE_FAULTS = {
    sqlite3.SQLITE_FULL: errno.ENOSPC,
    sqlite3.SQLITE_IOERR: errno.ENOSPC,
    sqlite3.SQLITE_READONLY: errno.EROFS,
    sqlite3.SQLITE_CANTOPEN: errno.EACCES,
    sqlite3.SQLITE_CORRUPT: errno.EBADMSG,
    sqlite3.SQLITE_NOTADB: errno.EBADMSG,
}


class Workspace:
    """Creating one touches nothing; `prepare` does."""

    def __init__(self, path: Workspace | Path | str | None = None) -> None:
        path = path.root if isinstance(path, Workspace) else path
        self.root: Path = Path(path or ".").expanduser().resolve()
        self.home = self.root / "mlruns"
        self.database = self.home / "mlflow.db"
        self.artifacts = self.home / "artifacts"
        self.prefect = self.home / "prefect"
        self.cache = self.home / "cache"
        self.kept_predictions = self.home / "predictions"
        self.live = self.home / "live"
        self._marker = self.home / "workspace.json"

    def __repr__(self) -> str:
        return f"Workspace({str(self.root)!r})"

    def report_path(self, name: str, run_id: str) -> Path:
        """Where a run's page goes. Its folder is created."""
        folder = self.root / "reports" / _file_name(name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{run_id}.html"

    def predictions(self, name: str) -> Path:
        """The folder of the predictions that are kept for a name's late labels."""
        return self.kept_predictions / _file_name(name)

    def check_format(self) -> None:
        try:
            version = int(json.loads(self._marker.read_bytes())["format"])
        except FileNotFoundError, NotADirectoryError:
            return
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._marker} cannot be read: {error}.",
                "Restore it from a backup, or choose another folder with --workspace.",
            ) from None
        if version > FORMAT_VERSION:
            raise InputError(
                f"The workspace {self.root} has format {version}, from a newer foldwise; "
                f"this one reads format {FORMAT_VERSION}.",
                "Upgrade foldwise, or choose another folder with --workspace.",
            )

    def prepare(self) -> None:
        """Create the workspace if it is new, and make sure that it can be written."""
        self.check_format()
        with self.explaining_faults():
            try:
                self.home.mkdir(parents=True, exist_ok=True)
            except FileExistsError, NotADirectoryError, FileNotFoundError:
                raise InputError(
                    f"The workspace {self.root} is not a folder in which mlruns/ can be made.",
                    "Choose a folder with --workspace.",
                ) from None
            if not os.access(self.home, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(self.home))
            if shutil.disk_usage(self.home).free < LEAST_FREE_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if not self._marker.exists():
                with self.lock("layout"), replacing(self._marker) as draft:
                    draft.write_text(json.dumps({"format": FORMAT_VERSION}))

    def lock(self, purpose: str) -> BaseFileLock:
        """A lock among processes, which the system frees when its holder dies."""
        from filelock import FileLock

        return FileLock(self.home / "locks" / f"{_file_name(purpose)}.lock")

    @contextmanager
    def explaining_faults(self) -> Iterator[None]:
        """Turn a full disk or a refused write, however a library wraps it, into an InputError."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            for cause in causes(error):
                if explanation := self._explain(cause):
                    raise explanation from None
            raise

    def _holds(self, path: Path) -> bool:
        """The folders above count too: making the workspace may fail at any of them."""
        return path.is_relative_to(self.root) or self.root.is_relative_to(path)

    def _explain(self, error: BaseException) -> InputError | None:
        code = getattr(error, "errno", None)
        if isinstance(error, sqlite3.Error):
            code = SQLITE_FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        path = getattr(error, "filename", None)
        if isinstance(path, str) and not self._holds(Path(path).absolute()):
            return None
        if code == errno.EBADMSG:
            return InputError(
                f"A database under {self.home} is damaged: {error}.",
                "Restore the workspace from a backup, or choose another folder with --workspace.",
            )
        # A failed folder copy keeps only the text of its errors.
        if code in NO_SPACE or os.strerror(errno.ENOSPC) in str(error):
            return InputError(
                f"The workspace {self.root} cannot be written: "
                f"the disk is full or failing ({error}).",
                "Free some space ('foldwise prune' removes old models), or use --workspace.",
            )
        if code in NO_RIGHT:
            return InputError(
                f"The workspace {self.root} cannot be written: it is read-only ({error}).",
                "Change its permissions, or choose another folder with --workspace.",
            )
        return None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is whole. The caller holds a lock."""
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _file_name(name: str) -> str:
    """A name that stays one component of a path, within the usual limit of 255 bytes."""
    name = name.replace("/", "_").replace("\\", "_").lstrip(".") or "_"
    if len(name.encode()) <= 200:
        return name
    return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"

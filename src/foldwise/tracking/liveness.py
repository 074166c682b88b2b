"""Tell a run whose process died from one that is still at work.

A live run holds a lock on a file in its own scratch folder. The system frees the lock when the
process dies, however it dies, so no clock or process number has to be trusted.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from foldwise.core.credentials import redacted
from foldwise.tracking.store import Store


@contextmanager
def scratch_folder(store: Store) -> Iterator[Path]:
    """A folder that stays behind, for `abandoned_folders`, unless the caller removes it."""
    from filelock import FileLock

    folder = store.workspace.live / f"{_store_key(store)}-{uuid4().hex}"
    lock = FileLock(folder / "lock")
    with store.workspace.lock("live"):
        lock.acquire()
    try:
        yield folder
    finally:
        lock.release()


def abandoned_folders(store: Store) -> Iterator[Path]:
    """The scratch folders of this store's dead runs, each removed once the caller has seen it."""
    from filelock import FileLock, Timeout

    with store.workspace.lock("live"):
        for folder in list(store.workspace.live.glob(f"{_store_key(store)}-*")):
            try:
                with FileLock(folder / "lock", blocking=False):
                    yield folder
            except Timeout, FileNotFoundError:
                continue
            shutil.rmtree(folder, ignore_errors=True)


def _store_key(store: Store) -> str:
    """A copy of a workspace holds no locks, and must not bury the original's runs on a server."""
    if store.is_own:
        return "own"
    return hashlib.sha256(f"{redacted(store.uri)} {store.workspace.root}".encode()).hexdigest()[:12]

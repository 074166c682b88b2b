"""Connecting to a Dask cluster, for the search and for `predict`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError

SECONDS_TO_CONNECT = 5
SECONDS_WITHOUT_WORKERS = 30
SAME_INSTALLATION = "Install the same foldwise[dask] on the scheduler and on every worker."


@contextmanager
def connecting(address: str) -> Iterator[dict[str, Any]]:
    """A client's options, for a block that imports Dask and connects. Its faults get messages."""
    try:
        import distributed  # noqa: F401 - its import sets the levels that are raised here

        for name in ("distributed", "distributed.client", "tornado", "tornado.application"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        yield {"timeout": SECONDS_TO_CONNECT, "set_as_default": False}
    except ImportError:
        raise InputError(
            "--dask needs packages that are not installed.",
            "Install foldwise with its 'dask' extra.",
        ) from None
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            redacted(f"The Dask scheduler at {address} cannot be reached: {error}."),
            "Give the address that 'dask scheduler' prints, or leave out --dask.",
        ) from None

"""A flow's connection to its Prefect server, with the server's faults as InputErrors."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import httpx
from prefect import get_client
from prefect.results import resolve_result_storage
from prefect.settings import (
    PREFECT_RESULTS_DEFAULT_STORAGE_BLOCK,
    get_current_settings,
    temporary_settings,
)

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.prefect_server import prefect_server, private_server
from foldwise.tracking.workspace import Workspace, causes

SECONDS_TO_ANSWER = 5


@contextmanager
def connected(workspace: Workspace, ui_port: int | None = None) -> Iterator[str]:
    """Like `prefect_server`, and explain a server that fails while the block lasts."""
    with prefect_server(workspace, ui_port) as url:
        # The block that a profile names is on the user's own server, not on a private one.
        is_absent = private_server(url) and get_current_settings().results.default_storage_block
        unset: dict[Any, None] = {PREFECT_RESULTS_DEFAULT_STORAGE_BLOCK: None}
        try:
            with temporary_settings(unset) if is_absent else nullcontext():
                yield url
        except (httpx.RequestError, httpx.HTTPStatusError) as error:
            if error.request.url.netloc != httpx.URL(url).netloc:
                raise
            # The server may have failed only to record an earlier fault, or for the same reason.
            for cause in causes(error):
                if isinstance(cause, InputError):
                    raise cause from None
            workspace.prepare()
            raise unusable(url, error) from None


def require_server(url: str) -> None:
    """Fail soon and clearly where the user's server does not answer, or lacks their storage."""
    if private_server(url):
        return
    try:
        with get_client(httpx_settings={"timeout": SECONDS_TO_ANSWER}, sync_client=True) as client:
            client.hello()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise unusable(url, error) from None
    if block := get_current_settings().results.default_storage_block:
        try:
            resolve_result_storage(block, _sync=True)  # type: ignore[call-arg]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                redacted(f"Prefect's default result storage, '{block}', cannot be used: {error}."),
                "Create that block and install its package, or unset "
                "PREFECT_RESULTS_DEFAULT_STORAGE_BLOCK in your Prefect profile.",
            ) from None


def unusable(url: str, error: BaseException) -> InputError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return InputError(
        redacted(f"The Prefect server at {url} cannot be used: {reason}."),
        "Run again; if it recurs, delete mlruns/prefect/, which holds only the flow runs' history."
        if private_server(url)
        else "Start it or check its credentials, or unset PREFECT_API_URL to use a private one.",
    )

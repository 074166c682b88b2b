"""MLflow's scoring server around a model, on loopback."""

import io
import json
import logging
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import uvicorn
from mlflow.exceptions import MlflowException
from mlflow.models import Model as Description
from mlflow.protos.databricks_pb2 import BAD_REQUEST
from mlflow.pyfunc import scoring_server
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.core.errors import listed
from foldwise.core.loopback import LOOPBACK, address_of, listening
from foldwise.core.stopwatch import progress
from foldwise.runtime.cells import MissingColumns
from foldwise.runtime.dates import AmbiguousDate
from foldwise.runtime.model import Model

MOST_BYTES = 50_000_000


def serve(model: Model, model_uri: str, port: int) -> None:
    """Answer requests until Ctrl-C or SIGTERM."""
    with listening(port) as listener, suppress(KeyboardInterrupt):
        config = uvicorn.Config(scoring_app(model), log_level="warning", access_log=False)
        # A bad request is told so in its answer; MLflow would also log it, with its cells.
        logging.getLogger(scoring_server.__name__).setLevel(logging.ERROR)
        address = f"{address_of(listener)}/invocations"
        progress.info(f"Serving {model_uri} at {address}. Stop with Ctrl-C.")
        uvicorn.Server(config).run(sockets=[listener])


def scoring_app(model: Model) -> ASGIApp:
    """Other host names are refused, so that a web page cannot reach the model through its own."""
    scoring = scoring_server.init(_Served(model))  # type: ignore[arg-type]
    return TrustedHostMiddleware(_CheckedBodies(scoring), allowed_hosts=[LOOPBACK, "localhost"])


class _Served:
    """What the scoring server needs of a model. It has no signature to enforce: the model names
    an absent column itself, and faster.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.metadata = Description()

    def predict(self, data: Any, params: Any = None) -> pd.DataFrame:
        rows = _as_rows(data)
        if rows.columns.empty and not len(rows):
            rows = pd.DataFrame(columns=[spec.name for spec in self.model.columns])
        _require_plain_cells(rows, {spec.name for spec in self.model.columns})
        try:
            return self.model.predict(rows)
        except MissingColumns as error:
            raise _refusal(f"The rows lack these columns: {listed(error.names)}.") from None
        except AmbiguousDate as error:
            raise _refusal(f"{error}.") from None


def _as_rows(data: Any) -> pd.DataFrame:
    data = _without_arrays(data)
    if isinstance(data, dict) and not any(isinstance(cells, list) for cells in data.values()):
        data = [data]
    try:
        return pd.DataFrame(data)
    except (ValueError, TypeError, AttributeError) as error:
        raise _refusal(f"The request does not hold a table: {error}.") from None


def _without_arrays(data: Any) -> Any:
    """MLflow wraps each cell of "inputs" and "instances" in an array."""
    if isinstance(data, np.ndarray):
        return _without_arrays(data.tolist())
    if isinstance(data, dict):
        return {name: _without_arrays(cells) for name, cells in data.items()}
    return list(map(_without_arrays, data)) if isinstance(data, list) else data


def _require_plain_cells(rows: pd.DataFrame, needed: set[str]) -> None:
    if repeated := needed.intersection(rows.columns[rows.columns.duplicated()]):
        raise _refusal(f"These columns are given twice: {listed(sorted(repeated))}.")
    for name, kind in rows.dtypes.items():
        is_mixed = name in needed and kind == np.dtype(object)
        if is_mixed and not all(map(pd.api.types.is_scalar, rows[name])):
            raise _refusal(f"The column '{name}' holds a list or an object in place of a value.")


def _refusal(message: str) -> MlflowException:
    return MlflowException(message, error_code=BAD_REQUEST)


class _CheckedBodies:
    """Bounds a request, and hands a CSV body on as JSON, each cell as it was written.

    MLflow's own CSV reader would take the category "NA" for a blank, and the code 007 for 7.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        content_type = request.headers.get("content-type", "")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                message = f"The request is over {MOST_BYTES:,} bytes; use 'foldwise predict'."
                return await _answer(413, message)(scope, receive, send)
        if not content_type:
            message = "The request has no Content-Type; send application/json or text/csv."
            return await _answer(415, message)(scope, receive, send)
        if content_type.startswith(scoring_server.CONTENT_TYPE_CSV):
            try:
                body = bytearray(_csv_as_json(bytes(body)))
            except ValueError as error:
                message = f"The body is not CSV in UTF-8: {str(error).strip()}."
                return await _answer(400, message)(scope, receive, send)
            scope = {**scope, "headers": [(b"content-type", b"application/json")]}
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send)


def _csv_as_json(body: bytes) -> bytes:
    cells = pd.read_csv(io.BytesIO(body), header=None, dtype=object, na_filter=False)
    names, *rows = cells.to_numpy().tolist()
    return json.dumps({"dataframe_split": {"columns": names, "data": rows}}).encode()


def _answer(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error_code": "BAD_REQUEST", "message": message}, status)

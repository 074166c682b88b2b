"""The HTTP routes. docs/serving.md describes them."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import metadata
from time import perf_counter
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from foldwise.applying.serving.bodies import Refusal, read_body
from foldwise.applying.serving.following import Follower
from foldwise.applying.serving.metrics import Metrics
from foldwise.core.errors import InputError
from foldwise.core.stopwatch import progress

MOST_BYTES = 50_000_000
# Larger bodies are parsed in a thread.
MOST_BYTES_IN_LOOP = 100_000


def scoring_app(follower: Follower) -> Starlette:
    metrics = Metrics()

    def show_model(is_current: bool) -> None:
        metrics.show_model(follower.current.version, is_current)

    @asynccontextmanager
    async def following(_: Starlette) -> AsyncIterator[None]:
        show_model(True)
        stop = threading.Event()
        threading.Thread(target=follower.follow, args=(stop, show_model), daemon=True).start()
        yield
        stop.set()

    async def invocations(request: Request) -> Response:
        started = perf_counter()
        status, answer = await _outcome(request, follower)
        metrics.count_request(status, perf_counter() - started, answer)
        text = json.dumps(answer, default=lambda moment: moment.isoformat())
        return Response(text, status, media_type="application/json")

    async def ping(_: Request) -> Response:
        return Response("\n", media_type="application/json")

    def protocol_version(_: Request) -> Response:
        return PlainTextResponse(metadata.version("mlflow"))

    def counts(_: Request) -> Response:
        return Response(metrics.as_text(), media_type=CONTENT_TYPE_LATEST)

    routes = [
        Route("/invocations", invocations, methods=["POST"]),
        Route("/ping", ping),
        Route("/health", ping),
        Route("/version", protocol_version),
        Route("/metrics", counts),
    ]
    return Starlette(routes=routes, lifespan=following)


async def _outcome(request: Request, follower: Follower) -> tuple[int, dict[str, Any]]:
    try:
        data, kind = await _bounded_body(request), request.headers.get("content-type", "")
        if len(data) > MOST_BYTES_IN_LOOP:
            body = await asyncio.to_thread(read_body, data, kind)
        else:
            body = read_body(data, kind)
        reasons = body.params.get("reasons", request.query_params.get("reasons", 0))
        if not (str(reasons).isdecimal() and len(str(reasons)) < 9):
            raise Refusal("'reasons' must be a whole number, 0 or more.")
        return 200, await follower.current.answer(body, int(reasons))
    except Refusal as refusal:
        return refusal.status, {"error_code": "BAD_REQUEST", "message": refusal.message}
    except InputError as error:
        return 400, {"error_code": "BAD_REQUEST", "message": f"{error.problem} {error.hint}"}
    except UnicodeError, ClientDisconnect:
        return 400, {"error_code": "BAD_REQUEST", "message": "The body is not whole UTF-8 text."}
    except Exception as error:  # noqa: BLE001 - a fault of one request must not end the server
        # The error's own text may hold the request's cells.
        message = f"The model failed on these rows, with {type(error).__name__}."
        progress.warning(message)
        return 500, {"error_code": "INTERNAL_ERROR", "message": f"{message} {error}"}


async def _bounded_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise Refusal(f"The request is over {MOST_BYTES:,} bytes; use 'foldwise predict'.", 413)
    return bytes(body)

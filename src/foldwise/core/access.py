"""Who may use a server that foldwise starts: its secret, and the ASGI guard that asks for it."""

import hmac
import os
import secrets
from base64 import b64decode
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


def new_secret() -> str:
    return secrets.token_hex(24)


@contextmanager
def secret_file(path: Path, secret: str) -> Iterator[None]:
    """Keep the secret in a file that only its owner can read, while the block lasts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secret)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def login_link(origin: str, secret: str, fragment: str = "") -> str:
    """The address that lets a browser in. `fragment`, with its `#`, is the page to open."""
    return f"{origin}/?token={secret}{fragment}"


class Guard:
    """ASGI middleware: 403 for a foreign Host or Origin, and 401 without the secret.

    The secret comes as a bearer token, as the password of basic authentication with any user, or
    in the cookie that `login_link` sets. With no `secret` none is asked for, and with no `hosts`
    any Host is taken. `open_paths` need no secret.
    """

    def __init__(
        self,
        app: ASGIApp,
        secret: str | None,
        hosts: Collection[str] | None = LOOPBACK_HOSTS,
        open_paths: Collection[str] = (),
    ) -> None:
        self.app, self.secret, self.hosts, self.open_paths = app, secret, hosts, open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else self._own_answer(HTTPConnection(scope))
        if answer is None:
            await self.app(scope, receive, send)
        else:
            await (answer if scope["type"] == "http" else WebSocketClose())(scope, receive, send)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """A refusal or a login; None lets the request through."""
        host = request.headers.get("host", "")
        if self.hosts is not None and _host_name(host) not in self.hosts:
            return JSONResponse({"error": "This server does not answer to that Host."}, 403)
        if self.secret is None or request.scope["path"] in self.open_paths:
            return None
        if self._is_secret(_credential(request.headers.get("authorization", ""))):
            return _from_other_page(request, host)
        # Browsers share a host's cookies among its ports.
        cookie = f"foldwise-{(request.scope.get('server') or (0, 0))[1]}"
        if self._is_secret(request.query_params.get("token", "")):
            login = RedirectResponse(request.scope["path"], 303)
            login.set_cookie(cookie, self.secret, httponly=True, samesite="lax")
            return login
        if self._is_secret(request.cookies.get(cookie, "")):
            return _from_other_page(request, host)
        return JSONResponse(
            {"error": "This server needs its secret, as a bearer token or as the password."},
            401,
            {"WWW-Authenticate": 'Basic realm="foldwise"'},
        )

    def _is_secret(self, offered: str) -> bool:
        return hmac.compare_digest(offered.encode(), (self.secret or "").encode()) and bool(offered)


def _from_other_page(request: HTTPConnection, host: str) -> Response | None:
    """A browser sends what it remembers of a login along with any page's requests."""
    origin = request.headers.get("origin")
    if origin is None or origin.partition("://")[2] == host:
        return None
    return JSONResponse({"error": "This server does not answer other sites' pages."}, 403)


def _host_name(host: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname
    return None


def _credential(authorization: str) -> str:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).decode().partition(":")[2]
    return value if scheme.lower() == "bearer" else ""

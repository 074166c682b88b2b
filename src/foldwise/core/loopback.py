"""A listening socket that only this machine can reach."""

import socket

from foldwise.core.errors import InputError

LOOPBACK = "127.0.0.1"


def listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Port {port} cannot be used: {error}.",
            "Choose another with --port; --port 0 takes a free one.",
        ) from None
    # Without this, each answer on a kept-open connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}"

"""A listening socket, which by default only this machine can reach."""

import socket

from foldwise.core.errors import InputError

LOOPBACK = "127.0.0.1"


def listening(port: int, host: str = LOOPBACK) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Port {port} of {host} cannot be used: {error}.",
            "Choose another with --port; --port 0 takes a free one."
            + ("" if host == LOOPBACK else " --host must be an address of this machine."),
        ) from None
    # Without this, each answer on a kept-open connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

"""A loopback port that is known before its server starts, and stays its own across restarts."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from tests.support.client import Client


@contextmanager
def reserved_port() -> Iterator[Client]:
    """Bound but not listening: a server can take it, but no other program is given it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield Client(*holder.getsockname())

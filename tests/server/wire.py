"""What the server's tests need below and beside the client: raw sockets, errors and metrics."""

import json
import re
import selectors
import socket
import subprocess
import time
from http.client import HTTPResponse

from tests.support.cli import PATIENCE_SECONDS
from tests.support.client import Response


def error(response, status=400):
    assert response.expect(status).headers["Content-Type"] == "application/json"
    assert list(response.json()) == ["error"]
    return response.json()["error"]


def connect(daemon):
    plain = socket.create_connection((daemon.host, daemon.port), PATIENCE_SECONDS)
    return daemon.tls.wrap_socket(plain, server_hostname=daemon.host) if daemon.tls else plain


def finish_sending(connection):
    """Closes the sending side. A TLS socket's own shutdown would stop decrypting."""
    socket.socket.shutdown(connection, socket.SHUT_WR)


def post_head(path, size, *headers):
    lines = [f"POST {path} HTTP/1.1", "Host: test", f"Content-Length: {size}", *headers, "", ""]
    return "\r\n".join(lines).encode()


def start_post(daemon, path, request):
    """Sends a whole request, and returns the socket that its answer will come on."""
    body = json.dumps(request).encode()
    connection = connect(daemon)
    connection.sendall(post_head(path, len(body)) + body)
    return connection


def readable(*connections, seconds=0):
    """Those that can be read within that time. `select` would refuse a descriptor over 1023."""
    with selectors.PollSelector() as selector:
        for connection in connections:
            selector.register(connection, selectors.EVENT_READ)
        return [key.fileobj for key, _ in selector.select(seconds)]


def finish(connection):
    """Reads one answer, and closes the socket."""
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return Response(response.status, response.headers, response.read())


def metrics(daemon):
    """Every sample, by its name and labels as they are written."""
    samples = re.findall(r"^([^#].*) (\S+)$", daemon.get("/metrics").expect(200).text, re.M)
    return {series: float(value) for series, value in samples}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def assert_promtool_is_silent(daemon):
    text = daemon.get("/metrics").body
    result = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")

"""A small HTTP client for one daemon. Any number of threads may share it."""

import json
import ssl
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from typing import Any

from tests.support.cli import PATIENCE_SECONDS
from tests.support.protocol import JSON_LENGTH_HEADER, binary_request, decode_outputs, json_request
from tests.support.tensors import Tensor, Tensors

Headers = Mapping[str, str] | None


@dataclass(frozen=True)
class Response:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)

    def expect(self, status: int) -> "Response":
        assert self.status == status, f"status {self.status}, not {status}: {self.body[:2000]!r}"
        return self

    def outputs(self) -> dict[str, Tensor]:
        """The tensors of a successful infer answer, JSON or binary."""
        self.expect(200)
        json_length = int(self.headers.get(JSON_LENGTH_HEADER, len(self.body)))
        return decode_outputs(json.loads(self.body[:json_length]), self.body[json_length:])


def send(
    connection: HTTPConnection, method: str, path: str, body: Any = None, headers: Headers = None
) -> Response:
    """One request on an open connection. A dict or a list is sent as JSON."""
    if isinstance(body, dict | list):
        body = json.dumps(body)
    connection.request(method, path, body, dict(headers or {}))
    response = connection.getresponse()
    return Response(response.status, response.headers, response.read())


class Client:
    """It speaks HTTPS if it is given `tls`, and sends `key` with each `request`."""

    def __init__(
        self, host: str, port: int, tls: ssl.SSLContext | None = None, key: str | None = None
    ) -> None:
        self.host = host
        self.port = port
        self.address = f"{host}:{port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.tls = tls
        self.credentials = {"Authorization": f"Bearer {key}"} if key else {}

    def with_key(self, key: str | None) -> "Client":
        return Client(self.host, self.port, self.tls, key)

    def connect(self) -> HTTPConnection:
        if self.tls:
            return HTTPSConnection(self.host, self.port, timeout=PATIENCE_SECONDS, context=self.tls)
        return HTTPConnection(self.host, self.port, timeout=PATIENCE_SECONDS)

    def request(
        self, method: str, path: str, body: Any = None, headers: Headers = None
    ) -> Response:
        with closing(self.connect()) as connection:
            return send(connection, method, path, body, {**self.credentials, **(headers or {})})

    def get(self, path: str, headers: Headers = None) -> Response:
        return self.request("GET", path, None, headers)

    def post(self, path: str, body: Any = b"", headers: Headers = None) -> Response:
        return self.request("POST", path, body, headers)

    def infer(
        self, model: str, inputs: Tensors, outputs: Sequence[str] = (), *, binary: bool = True
    ) -> dict[str, Tensor]:
        path = f"/v2/models/{model}/infer"
        if binary:
            return self.post(path, *binary_request(inputs, outputs)).outputs()
        return self.post(path, json_request(inputs, outputs)).outputs()

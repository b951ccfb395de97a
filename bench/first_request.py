"""The section `first`: the first request after a start or a reload, beside the later ones."""

import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPResponse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.cases import chosen_cases
from bench.contender import Workload
from bench.machine import isa_flags
from bench.section import Options, Report, at_most, milliseconds, table, times
from tests.support.daemon import Daemon
from tests.support.protocol import binary_request

MODELS = ("mnist", "ppocr_cls", "yunet_n_dynamic", "mobilenetv2-torchscript", "minilm-torchscript")
WORKERS = 2
LATER_REQUESTS = 15


def _message(line: str, body: bytes = b"", headers: Sequence[str] = ()) -> bytes:
    head = [f"{line} HTTP/1.1", "Host: localhost", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join([*head, "", ""]).encode() + body


def _exchange(connections: Sequence[socket.socket], message: bytes) -> int:
    """The nanoseconds until each connection's answer has begun."""
    start = time.perf_counter_ns()
    for connection in connections:
        connection.sendall(message)
    for connection in connections:
        connection.recv(1, socket.MSG_PEEK)
    took = time.perf_counter_ns() - start
    for connection in connections:
        with HTTPResponse(connection) as response:
            response.begin()
            answer = response.read()
            if response.status != 200:
                raise RuntimeError(answer[:500])
    return took


def _round(workload: Workload, clients: int, options: Options) -> tuple[float, float, float]:
    """The median time, and the first request's ratio to it after the start and after a reload."""
    body, headers = binary_request(workload.inputs)
    infer = _message("POST /v2/models/m/infer", body, [f"{k}: {v}" for k, v in headers.items()])
    with (
        Daemon(f"m={workload.path}", f"--threads={WORKERS}", *isa_flags(options)) as daemon,
        ExitStack() as stack,
    ):
        address = daemon.host, daemon.port
        peers = [stack.enter_context(socket.create_connection(address)) for _ in range(clients)]
        _exchange(peers, _message("GET /v2/health/ready"))
        started = [_exchange(peers, infer) for _ in range(1 + LATER_REQUESTS)]
        _exchange(peers[:1], _message("POST /v2/repository/models/m/load"))
        reloaded = [_exchange(peers, infer) for _ in range(1 + LATER_REQUESTS)]
    usual = median(started[1:] + reloaded[1:])
    return usual, started[0] / usual, reloaded[0] / usual


def report(options: Options) -> Report:
    rows, ratios = [], {}
    for case in chosen_cases(replace(options, names=options.names or MODELS)):
        with TemporaryDirectory() as scratch:
            workload = case.workload(Path(scratch))
            for clients in (1, WORKERS):
                rounds = [_round(workload, clients, options) for _ in range(options.rounds)]
                usual, started, reloaded = map(median, zip(*rounds, strict=True))
                cells = [str(clients), milliseconds(usual), times(started), times(reloaded)]
                rows.append([case.title, *cells])
                ratios[f"{case.title}, {clients} at once"] = max(started, reloaded)
    header = ["Model", "Requests at once", "Median ms", "First after start", "First after a reload"]
    return Report(
        table(header, rows) if rows else "",
        at_most("The first request against the median", 2, ratios),
    )

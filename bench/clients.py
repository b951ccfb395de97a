"""Streams of requests from clients.c, whose answers are checked against the oracle's."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import parse_headers
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from numpy.typing import NDArray

from bench.cases import Case
from bench.serving_load import pinned
from tests.support.agreement import assert_agrees
from tests.support.cli import NNSERVD
from tests.support.client import Client, Response
from tests.support.onnx_oracle import OnnxOracle
from tests.support.protocol import binary_request
from tests.support.tensors import Tensors

PROGRAM = NNSERVD.parent / "bench/clients"


def head(method: str, path: str, headers: dict[str, str]) -> bytes:
    lines = [f"{method} {path} HTTP/1.1", "Host: bench", *map(": ".join, headers.items()), "", ""]
    return "\r\n".join(lines).encode()


class Requests:
    """Sent in turn. `expected` has the outputs of each, unless they are no inferences."""

    def __init__(self, scratch: Path, sent: list[bytes], expected: Sequence[Tensors] = ()) -> None:
        self.folder = Path(mkdtemp(dir=scratch))
        self._expected = expected
        for number, request in enumerate(sent):
            (self.folder / f"request.{number}").write_bytes(request)

    def check_answers(self) -> None:
        for file in self.folder.glob("answer.*") if self._expected else ():
            number = int(file.name.split(".")[1])
            with file.open("rb") as answer:
                answer.readline()
                outputs = Response(200, parse_headers(answer), answer.read()).outputs()
            assert_agrees(outputs, self._expected[number], unlike=self._expected[number - 1])
            file.unlink()


def inferences(case: Case, model: str, scratch: Path, count: int = 2) -> Requests:
    """To an ONNX model, each with another input."""
    oracle = OnnxOracle(case.locate(scratch))
    inputs = [case.inputs(case.size, seed) for seed in range(count)]
    sent = [
        head("POST", f"/v2/models/{model}/infer", headers | {"Content-Length": str(len(body))})
        + body
        for body, headers in map(binary_request, inputs)
    ]
    return Requests(scratch, sent, [oracle.run(tensors) for tensors in inputs])


@dataclass(frozen=True)
class Stream:
    requests: Requests
    connections: int
    end: float  # seconds
    start: float = 0
    rate: float = 0  # with 0, each connection sends its next request when it has an answer


@dataclass(frozen=True)
class Answers:
    """Times are in seconds from the start."""

    due: NDArray[np.float64]
    answered: NDArray[np.float64]
    status: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.status)

    def of(self, status: int) -> "Answers":
        chosen = self.status == status
        return Answers(self.due[chosen], self.answered[chosen], self.status[chosen])

    def expect(self, *statuses: int) -> "Answers":
        if others := set(self.status.tolist()) - set(statuses):
            raise RuntimeError(f"expected status {statuses}, got {others} too")
        return self

    def latency_ns(self, percentile: float) -> float:
        return float(np.percentile(self.answered - self.due, percentile)) * 1e9

    def per_second(self, start: float, end: float) -> float:
        """Good answers. A batch's come together, so the span starts and ends between two bursts."""
        times = np.sort(self.of(200).answered)
        gaps = np.diff(times)
        burst_ends = np.flatnonzero(gaps > gaps.mean() / 2)
        first, *_, last = burst_ends[(times[burst_ends] >= start) & (times[burst_ends] <= end)]
        return float((last - first) / (times[last] - times[first]))


def drive(server: Client, core: int, *streams: Stream) -> list[Answers]:
    command: list[object] = [PROGRAM, server.port]
    for stream in streams:
        folder = stream.requests.folder
        command += [folder, stream.rate, stream.connections, stream.start, stream.end]
    with pinned(core):
        printed = subprocess.check_output(list(map(str, command)))
    for stream in streams:
        stream.requests.check_answers()
    rows = np.array(printed.split(), np.int64).reshape(-1, 4)
    by_stream = [rows[rows[:, 0] == number] for number in range(len(streams))]
    return [Answers(own[:, 1] / 1e9, own[:, 2] / 1e9, own[:, 3]) for own in by_stream]

"""Loads a server on this machine with wrk, and reads the CPU time that it takes."""

import ctypes
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from tests.support.client import Client
from tests.support.tensors import Tensors

MODEL = "model"
INFER = f"/v2/models/{MODEL}/infer"
LONGEST_TURN_SECONDS = 60
SCRIPT = Path(__file__).with_suffix(".lua")


@contextmanager
def pinned(*cores: int) -> Iterator[None]:
    """The processes that start within it stay on those cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _parents() -> dict[int, int]:
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has ended
            parents[int(file.parent.name)] = int(file.read_text().rpartition(")")[2].split()[1])
    return parents


def _own_cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def cpu_seconds(pid: int) -> float:
    """Of a process and all its descendants, in user space and in the kernel."""
    parents = _parents()
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return sum(map(_own_cpu_seconds, family))


@dataclass(frozen=True)
class Traffic:
    body: bytes
    headers: dict[str, str]
    check: Callable[[Tensors], None]  # an answer against the oracle's
    connections: int


@dataclass(frozen=True)
class Turn:
    requests: int
    interval_ns: float  # the mean, from one answer to the next
    cpu_seconds: float


class Load:
    """The first answer must agree with the oracle, and every later one must have its bytes."""

    def __init__(self, server: Client, pid: int, traffic: Traffic, scratch: Path) -> None:
        answer = server.post(INFER, traffic.body, traffic.headers)
        traffic.check(answer.outputs())
        folder = Path(mkdtemp(dir=scratch))
        (folder / "body").write_bytes(traffic.body)
        (folder / "answer").write_bytes(answer.body)
        self._pid = pid
        self._command = [
            "wrk",
            "--threads=1",
            f"--connections={traffic.connections}",
            f"--duration={LONGEST_TURN_SECONDS}",
            f"--timeout={LONGEST_TURN_SECONDS}",
            f"--script={SCRIPT}",
            *(f"--header={name}: {value}" for name, value in traffic.headers.items()),
            server.url + INFER,
            str(folder / "body"),
            str(folder / "answer"),
        ]

    def run(self, seconds: float, core: int) -> Turn:
        before = cpu_seconds(self._pid)
        with pinned(core):
            printed = subprocess.check_output([*self._command, str(seconds)], text=True)
        totals = json.loads(printed.splitlines()[-1])
        return Turn(totals["requests"], totals["interval_ns"], cpu_seconds(self._pid) - before)

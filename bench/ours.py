"""nnservd as a contender, through driver.c."""

import sys
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from bench.contender import Start, Workload
from bench.process import Process
from bench.section import Options
from tests.support.cli import NNSERVD, run_json
from tests.support.tensors import DATATYPES, DTYPES, Tensor

DRIVER = NNSERVD.parent / "bench/driver"


def _number(value: int) -> bytes:
    return value.to_bytes(8, sys.byteorder)


def _tensor(name: str, tensor: Tensor) -> bytes:
    shape = np.array(tensor.shape, np.int64).tobytes()
    strings = name.encode(), DATATYPES[tensor.dtype].encode(), shape, tensor.tobytes()
    return b"".join(_number(len(string)) + string for string in strings)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _read(pipe: IO[bytes], size: int) -> bytes:
    if len(data := pipe.read(size)) < size:
        raise EOFError
    return data


def _read_number(pipe: IO[bytes]) -> int:
    return int.from_bytes(_read(pipe, 8), sys.byteorder)


def _read_string(pipe: IO[bytes]) -> bytes:
    return _read(pipe, _read_number(pipe))


def _read_tensor(pipe: IO[bytes]) -> tuple[str, Tensor]:
    name, datatype, shape, data = (_read_string(pipe) for _ in range(4))
    elements = np.frombuffer(data, DTYPES[datatype.decode()])
    return name.decode(), elements.reshape(np.frombuffer(shape, np.int64))


class Observed(NamedTuple):
    """An observed_round of observers.h."""

    plain: int
    live: int
    profiled: int
    kernels: int
    clock_reads: int


class Nnservd:
    def __init__(self, workload: Workload, threads: int, options: Options) -> None:
        self._inputs = workload.inputs
        command = [DRIVER, workload.path, threads, *filter(None, [options.isa])]
        self._process = Process(command, options.cores[-threads:])

    def start(self) -> Start:
        with self._process.turn() as (requests, replies):
            tensors = [_tensor(*item) for item in self._inputs.items()]
            _send(requests, b"".join([_number(len(tensors)), *tensors]))
            _read_number(replies)
            before = self._process.resident_bytes()
            _send(requests, _number(0))
            ns = _read_number(replies)
            answer = dict(_read_tensor(replies) for _ in range(_read_number(replies)))
            return Start(answer, ns, self._process.resident_bytes() - before)

    def durations(self, runs: int) -> Sequence[int]:
        with self._process.turn() as (requests, replies):
            _send(requests, _number(runs))
            return memoryview(_read_string(replies)).cast("Q")

    def observed(self, batch: int, rounds: int) -> list[Observed]:
        with self._process.turn() as (requests, replies):
            _send(requests, b"".join(map(_number, (0, batch, rounds))))
            numbers = np.frombuffer(_read_string(replies), np.uint64).reshape(rounds, -1)
            return [Observed(*row) for row in numbers.tolist()]

    def close(self) -> None:
        self._process.close()


def totals(workload: Workload) -> Any:
    """Those of the model's summary, at the workload's shapes."""
    shapes = [
        f"--shape={name}:{'x'.join(map(str, tensor.shape))}"
        for name, tensor in workload.inputs.items()
        if tensor.ndim
    ]
    return run_json("summary", workload.path, "--json", *shapes)["totals"]

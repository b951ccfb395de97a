"""The other engines as contenders. Each runs in a process of worker.py."""

import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.contender import Failure, Start, Workload
from bench.process import Process
from bench.section import Options
from tests.support.paddle_oracle import find_files


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    module: str  # for worker.py
    formats: tuple[str, ...]
    settings: tuple[str, ...] = ("",)  # each that may be its best
    can_be_capped: bool = False  # at AVX2
    adapt: Callable[[Workload], Workload] = lambda workload: workload

    def __str__(self) -> str:
        return f"{self.name} {version(self.package)}"


def _as_pdmodel(workload: Workload) -> Workload:
    """OpenVINO knows Paddle's files only by their later names."""
    if not workload.path.is_dir():
        return workload
    program, parameters = find_files(workload.path)
    if not parameters:
        return workload
    if program.suffix:
        return replace(workload, path=program)
    link = workload.scratch / "linked.pdmodel"
    if not link.exists():
        link.symlink_to(program)
        link.with_suffix(".pdiparams").symlink_to(parameters)
    return replace(workload, path=link)


ONNX_RUNTIME = Peer("ONNX Runtime", "onnxruntime", "bench.onnx_runtime", ("onnx",))
PEERS = [
    ONNX_RUNTIME,
    Peer(
        "OpenVINO",
        "openvino",
        "bench.open_vino",
        ("onnx", "tflite", "paddle"),
        can_be_capped=True,
        adapt=_as_pdmodel,
    ),
    Peer("LiteRT", "ai-edge-litert", "bench.litert", ("tflite",)),
    Peer(
        "Paddle",
        "paddlepaddle",
        "bench.paddle_inference",
        ("paddle",),
        settings=("oneDNN", "oneDNN PIR", "plain", "plain PIR"),
        can_be_capped=True,
    ),
]

AVX2_CAP = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def readers(format: str) -> list[Peer]:
    return [peer for peer in PEERS if format in peer.formats]


def is_on_equal_terms(peer: Peer, options: Options) -> bool:
    """False for a peer that keeps its AVX-512 while we are capped."""
    return peer.can_be_capped or not options.isa or not cpu_has_avx512()


def cpu_has_avx512() -> bool:
    return "avx512f" in Path("/proc/cpuinfo").read_text().split()


class Worker:
    """A peer with a number of threads. It holds one workload at a time, and outlives a crash."""

    def __init__(self, peer: Peer, threads: int, options: Options) -> None:
        self.peer = peer
        self.threads = threads
        self._options = options
        self._process: Process | None = None
        self._workload: Workload | None = None

    def hold(self, workload: Workload) -> None:
        """Drops the sessions of any other workload."""
        if workload is not self._workload:
            self._workload = workload
            self.call("hold", self.peer.adapt(workload))

    def call(self, method: str, *arguments: object) -> Any:
        with self.process().turn() as (requests, replies):
            pickle.dump((method, arguments), requests)
            requests.flush()
            reply = pickle.load(replies)
        if isinstance(reply, Failure):
            raise reply
        return reply

    def process(self) -> Process:
        if not self._process or self._process.has_ended:
            self.close()
            self._process = Process(
                [sys.executable, "-m", "bench.worker", self.peer.module, self.threads],
                self._options.cores[-self.threads :],
                AVX2_CAP if self._options.isa else None,
            )
            assert self._workload
            self.call("hold", self.peer.adapt(self._workload))
        return self._process

    def close(self) -> None:
        if self._process:
            self._process.close()


@dataclass(frozen=True)
class Rival:
    """A worker with one of its peer's settings."""

    worker: Worker
    setting: str

    def __str__(self) -> str:
        settings = filter(None, [self.setting, f"threads: {self.worker.threads}"])
        return f"{self.worker.peer.name} ({', '.join(settings)})"

    def start(self) -> Start:
        process = self.worker.process()
        before = process.resident_bytes()
        answer, ns = self.worker.call("start", self.setting)
        return Start(answer, ns, process.resident_bytes() - before)

    def durations(self, runs: int) -> Sequence[int]:
        durations: list[int] = self.worker.call("durations", self.setting, runs)
        return durations

    def call_ns(self) -> float:
        """What calling it from Python costs."""
        return float(self.worker.call("call_ns", self.setting))

"""What the benchmark asks of an engine."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tests.support.tensors import Tensors


@dataclass(frozen=True)
class Workload:
    path: Path  # of the model
    inputs: Tensors
    scratch: Path  # an empty folder, for the contenders' own files


class Contender(Protocol):
    """One engine with one choice of settings, holding one workload."""

    name: str

    def answer(self) -> Tensors: ...

    def median_ns(self, seconds: float) -> float:
        """The latency of a run, over about `seconds` of them."""


def median_call_ns(function: Callable[[], object], seconds: float) -> float:
    function()  # refills the caches after another contender's turn
    durations: list[int] = []
    deadline = time.monotonic() + seconds
    while not durations or time.monotonic() < deadline:
        start = time.perf_counter_ns()
        function()
        durations.append(time.perf_counter_ns() - start)
    return statistics.median(durations)

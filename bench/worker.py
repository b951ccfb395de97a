"""The inside of a peer's process: `python -m bench.worker MODULE THREADS`. peers.py calls it.

MODULE has `Session(workload, threads, setting)`, and `idle_call(workload, setting)`, which gives a
function that costs what a run's call from Python does, or a little more.
"""

import gc
import importlib
import os
import pickle
import statistics
import sys
import time
from collections.abc import Callable
from typing import Protocol

from bench.contender import Failure, Workload
from tests.support.tensors import Tensors


class Session(Protocol):
    """Only `run` is timed: copying inputs in and outputs out is not held against a peer."""

    run: Callable[[], object]
    feed: Callable[[], object] | None  # if a run may overwrite its inputs

    def answer(self) -> Tensors:
        """Runs, and copies the outputs."""


def _time(run: Callable[[], object], runs: int, feed: Callable[[], object] | None) -> list[int]:
    durations, clock = [], time.perf_counter_ns
    for _ in range(runs):
        if feed:
            feed()
        start = clock()
        run()
        durations.append(clock() - start)
    return durations


class Engine:
    def __init__(self, module: str, threads: int) -> None:
        self._module = importlib.import_module(module)
        self._threads = threads
        self._sessions: dict[str, Session] = {}
        self._idle_calls: dict[str, Callable[[], object]] = {}

    def hold(self, workload: Workload) -> None:
        self._workload = workload
        self._sessions.clear()
        gc.collect()

    def start(self, setting: str) -> tuple[Tensors, int]:
        start = time.perf_counter_ns()
        self._sessions[setting] = self._module.Session(self._workload, self._threads, setting)
        return self._sessions[setting].answer(), time.perf_counter_ns() - start

    def durations(self, setting: str, runs: int) -> list[int]:
        if setting not in self._sessions:  # another setting has crashed the last process
            self.start(setting)
        session = self._sessions[setting]
        return _time(session.run, runs, session.feed)

    def call_ns(self, setting: str) -> float:
        if setting not in self._idle_calls:
            self._idle_calls[setting] = self._module.idle_call(self._workload, setting)
        return statistics.median(_time(self._idle_calls[setting], 1000, None))


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the peers print
    engine = Engine(sys.argv[1], int(sys.argv[2]))
    gc.disable()
    while True:
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(engine, method)(*arguments)
        except Exception as error:
            reply = Failure("refused", " ".join(str(error).split()))
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()

"""The server on one core, with more work than it can do, and beside clients that do nothing."""

import os
import resource
import socket
import statistics
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.cases import Case, chosen_cases
from bench.clients import Answers, Requests, Stream, drive, head, inferences
from bench.machine import isa_flags
from bench.section import Options, Report, Target, at_least, at_most, figure, milliseconds, table
from bench.serving_load import INFER, MODEL, pinned
from tests.support.client import Client
from tests.support.daemon import Daemon

# A small body and a large one; and whether the thread that moves the bytes is on the clients' core.
OVERLOADED = [("MiniLM, 16 tokens", False), ("MobileNetV2", True), ("MobileNetV2", False)]
OVERLOAD = 10
OVERLOAD_SECONDS = 3
OVERLOAD_ROUNDS = 5  # a machine's speed can drift by a third between the peak and the flood
CALM_SECONDS = 0.5
PEAK_SECONDS = 1.0
PEAK_CONNECTIONS = 4
WARM_UP_SECONDS = 0.1
MOST_CONNECTIONS = 1000
PROBES_PER_SECOND = 50
LONGEST_RECOVERY_SECONDS = 0.5

SLOW, FAST = "ResNet-18", "MiniLM, 16 tokens"
FAST_PER_SECOND = 12  # well under one for each slow request, or the client would queue them
NEIGHBOUR_SECONDS = 4

CROWD = 5000
TRICKLE_PAUSE_SECONDS = 1


def case_titled(title: str, options: Options) -> Case:
    cases = chosen_cases(replace(options, models=None, names=()))
    return next(case for case in cases if case.title == title)


def _daemon(options: Options, scratch: Path, **cases: Case) -> Daemon:
    models = [f"{name}={case.locate(scratch)}" for name, case in cases.items()]
    with pinned(options.cores[-1]):
        return Daemon(*models, "--threads=1", *isa_flags(options))


def _move_bytes_apart(daemon: Daemon, options: Options) -> None:
    os.sched_setaffinity(daemon.process.pid, {options.cores[0]})  # of the main thread alone


def _peak(server: Client, requests: Requests, options: Options) -> float:
    (answers,) = drive(server, options.cores[0], Stream(requests, PEAK_CONNECTIONS, PEAK_SECONDS))
    return answers.expect(200).per_second(WARM_UP_SECONDS, PEAK_SECONDS)


def _overload(
    case: Case, is_apart: bool, options: Options, scratch: Path
) -> tuple[list[str], float, float]:
    """A row, the share of the peak that is kept, and the seconds to recover."""
    requests = inferences(case, MODEL, scratch)
    probes = [head("GET", path, {}) for path in ("/v2/health/ready", "/metrics")]
    end = OVERLOAD_SECONDS
    with _daemon(options, scratch, **{MODEL: case}) as daemon:
        if is_apart:
            _move_bytes_apart(daemon, options)
        peak = _peak(daemon, requests, options)
        flood, calm, health = drive(
            daemon,
            options.cores[0],
            Stream(requests, MOST_CONNECTIONS, end, rate=OVERLOAD * peak),
            Stream(requests, MOST_CONNECTIONS, end + CALM_SECONDS, start=end, rate=peak / 2),
            Stream(Requests(scratch, probes), 1, end + CALM_SECONDS, rate=PROBES_PER_SECOND),
        )
        peak = (peak + _peak(daemon, requests, options)) / 2

    kept = flood.expect(200, 503).per_second(0, end) / peak
    recovery = max([*flood.answered, *calm.expect(200, 503).of(503).answered]) - end
    latencies = [
        *(flood.of(status).latency_ns(share) for status in (200, 503) for share in (50, 99)),
        health.expect(200).latency_ns(100),
        recovery * 1e9,
    ]
    return [figure(peak), f"{kept:.1%}", *map(milliseconds, latencies)], kept, recovery


def at_ten_times(options: Options) -> Report:
    if not options.hub:
        return Report("")
    rows, kept, recovery = [], {}, {}
    for title, is_apart in OVERLOADED:
        name = f"{title}, {'bytes moved apart' if is_apart else 'one core in all'}"
        with TemporaryDirectory() as scratch:
            case = case_titled(title, options)
            rounds = [
                _overload(case, is_apart, options, Path(scratch)) for _ in range(OVERLOAD_ROUNDS)
            ]
        rounds.sort(key=lambda found: found[1])
        print(name, "keeps", *(f"{share:.0%}" for _, share, _ in rounds))
        row, kept[name], recovery[name] = rounds[len(rounds) // 2]
        rows.append([name, *row])
    header = ["Model", "Peak per second", "Kept", "Answer", "Answer, p99", "Refusal"]
    header += ["Refusal, p99", "Slowest probe", "Recovery"]
    slowest = max(recovery.values())
    targets = [
        *at_least(f"Throughput kept at {OVERLOAD} times the capacity", 0.9, kept),
        Target(
            f"Recovery within {LONGEST_RECOVERY_SECONDS} s",
            f"{slowest:.2f} s",
            slowest <= LONGEST_RECOVERY_SECONDS,
        ),
    ]
    return Report(table(header, rows), targets)


def _slow_requests_waited_for(fast: Answers, slow: Answers) -> tuple[float, float]:
    """At the 95th percentile and at most, counting the part that is left of the running one."""
    sent = np.maximum(fast.due, [0, *fast.answered[:-1]])  # they are sent one at a time
    ends = np.array([0, *np.sort(slow.answered)])
    last_waited_for = np.searchsorted(ends, fast.answered) - 1
    waited = last_waited_for - np.interp(sent, ends, np.arange(len(ends)))
    return float(np.percentile(waited, 95)), float(waited.max())


def beside_a_slow_model(options: Options) -> Report:
    if not options.hub:
        return Report("")
    cases = {"slow": case_titled(SLOW, options), "fast": case_titled(FAST, options)}
    with TemporaryDirectory() as scratch, _daemon(options, Path(scratch), **cases) as daemon:
        slow, fast = (inferences(case, name, Path(scratch)) for name, case in cases.items())
        core, end = options.cores[0], NEIGHBOUR_SECONDS
        _move_bytes_apart(daemon, options)
        alone = [drive(daemon, core, Stream(own, 1, PEAK_SECONDS))[0] for own in (slow, fast)]
        saturated, beside = drive(
            daemon, core, Stream(slow, 16, end), Stream(fast, 1, end, rate=FAST_PER_SECOND)
        )
        both = drive(daemon, core, Stream(slow, 16, end / 2), Stream(fast, 64, end / 2))

    waited = _slow_requests_waited_for(beside.expect(200), saturated.expect(200))
    alone_ns = [answers.expect(200).latency_ns(50) for answers in alone]
    seconds = [
        answers.expect(200).per_second(WARM_UP_SECONDS, end / 2) * ns / 1e9
        for answers, ns in zip(both, alone_ns, strict=True)
    ]
    shares = [f"{own / sum(seconds):.0%}" for own in seconds]
    slow_ms, fast_ms = map(milliseconds, alone_ns)
    rows = [
        [SLOW, slow_ms, "", "", "", shares[0]],
        [FAST, fast_ms, milliseconds(beside.latency_ns(50)), *map(figure, waited), shares[1]],
    ]
    header = ["Model", "Alone", "Beside the other", "Slow requests waited for, p95", "At most"]
    targets = at_most("Slow requests that a fast one waits for, p95", 1.05, {FAST: waited[0]})
    return Report(table([*header, "Share of time, both saturated"], rows), targets)


@contextmanager
def _idle(server: Client) -> Iterator[list[socket.socket]]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        address = server.host, server.port
        crowd = [stack.enter_context(socket.create_connection(address)) for _ in range(CROWD)]
        yield crowd
        if f"\nnnservd_connections {CROWD + 1}\n" not in server.get("/metrics").text:
            raise RuntimeError("the crowd did not stay connected")


@contextmanager
def _trickling(server: Client) -> Iterator[None]:
    """Half of them send a header a byte at a time, and half a body."""
    starts = [b"GET /v2 HTTP/1.1\r\nSlow: ", head("POST", INFER, {"Content-Length": "10000"})]
    ended = threading.Event()

    def trickle(crowd: list[socket.socket]) -> None:
        groups = 20
        while True:
            for group in range(groups):
                if ended.wait(TRICKLE_PAUSE_SECONDS / groups):
                    return
                for connection in crowd[group::groups]:
                    connection.send(b"0")

    with _idle(server) as crowd:
        for number, connection in enumerate(crowd):
            connection.sendall(starts[number % 2])
        thread = threading.Thread(target=trickle, args=[crowd])
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


CROWDS: dict[str, Callable[[Client], AbstractContextManager[object]]] = {
    "None": nullcontext,
    f"{CROWD:,} idle": _idle,
    f"{CROWD:,} trickling": _trickling,
}


def beside_a_crowd(options: Options) -> Report:
    if not options.hub:
        return Report("")
    case, rows, rates = case_titled(FAST, options), [], {}
    with TemporaryDirectory() as scratch, pinned(options.cores[0]):
        requests = inferences(case, MODEL, Path(scratch))
        for name, crowd in CROWDS.items():
            with _daemon(options, Path(scratch), **{MODEL: case}) as daemon, crowd(daemon):
                daemon.get("/v2").expect(200)  # by then it has accepted them all
                rates[name] = statistics.mean(_peak(daemon, requests, options) for _ in range(2))
                (lone,) = drive(daemon, options.cores[0], Stream(requests, 1, PEAK_SECONDS / 2))
                resident = daemon.resident_bytes()
            latencies = [milliseconds(lone.expect(200).latency_ns(share)) for share in (50, 99)]
            rows.append([name, figure(rates[name]), *latencies, figure(resident / 1e6)])
    header = ["Other connections", "Per second", "Answer", "Answer, p99", "Resident MB"]
    alone = rates.pop("None")
    kept = {name: rate / alone for name, rate in rates.items()}
    return Report(table(header, rows), at_least("Throughput kept beside a crowd", 0.8, kept))

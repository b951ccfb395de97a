"""The server through HTTP: beside the bare engine, and beside PyTriton."""

import os
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.cases import Case, chosen_cases
from bench.contender import Workload
from bench.judge import Judge
from bench.machine import isa_flags
from bench.ours import Nnservd
from bench.section import Options, Report, at_least, figure, milliseconds, table, times
from bench.serving_load import MODEL, Load, Traffic, pinned
from tests.support.cli import PATIENCE_SECONDS, ROOT
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.protocol import binary_request

# A large input, a larger one, a small one, and a large output.
HTTP_MODELS = ("mobilenetv2-torchscript", "yunet_n_dynamic", "magika_v3_3", "super_resolution")
HTTP_CONNECTIONS = 2  # so that one request is always ready
SHORTEST_HELD_NS = 5e6  # the least time of a model that the target is for
TURN_SECONDS = 0.3

PEER_MODEL = "mnist"
PEER_CONNECTIONS = 128
PEER_BATCHES = {"PyTriton": 0, "PyTriton, 64 requests at a time": 64}  # more gains nothing
PEER_PYTHON = Path(os.environ.get("SERVING_PYTHON", ROOT / ".venv-serving/bin/python")).absolute()


def _rounds(turns: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median of each over alternating rounds, after one of warm-up."""
    results = [{name: turn() for name, turn in turns.items()} for _ in range(1 + rounds)]
    return {name: statistics.median(result[name] for result in results[1:]) for name in turns}


def _traffic(case: Case, workload: Workload, connections: int) -> Traffic:
    return Traffic(*binary_request(workload.inputs), Judge(case, workload).check_ours, connections)


def _daemon(workload: Workload, options: Options) -> Daemon:
    with pinned(options.cores[-1]):
        return Daemon(f"{MODEL}={workload.path}", "--threads=1", *isa_flags(options))


def _request_ns(case: Case, workload: Workload, options: Options) -> dict[str, float]:
    """Mean times, since throughput also pays for the slow requests."""
    client_core, worker_core = options.cores[0], options.cores[-1]
    with closing(Nnservd(workload, 1, options)) as engine, _daemon(workload, options) as daemon:
        engine.start()
        runs = 1 + int(TURN_SECONDS * 1e9 / min(engine.durations(3)))
        pid = daemon.process.pid
        load = Load(daemon, pid, _traffic(case, workload, HTTP_CONNECTIONS), workload.scratch)

        def through_http(loop_core: int) -> float:
            os.sched_setaffinity(pid, {loop_core})  # of the main thread alone
            return load.run(TURN_SECONDS, client_core).interval_ns

        turns: dict[str, Callable[[], float]] = {
            "engine": lambda: statistics.mean(engine.durations(1 + runs)[1:]),
            "apart": partial(through_http, client_core),
            "together": partial(through_http, worker_core),
        }
        return _rounds(turns, options.rounds)


def throughput(options: Options) -> Report:
    rows, apart, together = [], {}, {}
    for case in chosen_cases(replace(options, names=HTTP_MODELS)):
        with TemporaryDirectory() as scratch:
            workload = case.workload(Path(scratch))
            ns = _request_ns(case, workload, options)
        kept = ns["engine"] / ns["apart"], ns["engine"] / ns["together"]
        input_kb = sum(tensor.nbytes for tensor in workload.inputs.values()) / 1e3
        shares = [f"{share:.1%}" for share in kept]
        rows.append([case.title, f"{input_kb:.0f}", milliseconds(ns["engine"]), *shares])
        if ns["engine"] >= SHORTEST_HELD_NS:
            apart[case.title], together[case.title] = kept

    header = ["Model", "Input KB", "Engine ms", "Kept through HTTP", "Kept on one core in all"]
    targets = [
        *at_least("Throughput kept through HTTP", 0.9, apart),
        *at_least("Throughput kept through HTTP, on one core in all", 0.9, together),
    ]
    return Report(table(header, rows) if rows else "", targets)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _is_ready(server: Client) -> bool:
    with suppress(ConnectionError):
        return server.get(f"/v2/models/{MODEL}/ready").status == 200
    return False


@contextmanager
def _pytriton(workload: Workload, batch: int, core: int) -> Iterator[tuple[Client, int]]:
    server = Client("127.0.0.1", _free_port())
    script = Path(__file__).with_name("serving_pytriton.py")
    flags = [f"--port={server.port}", f"--batch={batch}"]
    # Triton embeds an interpreter of its own, which finds its environment through PATH.
    path = f"{PEER_PYTHON.parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PYTRITON_HOME": str(workload.scratch)}
    log = workload.scratch / f"pytriton-{batch}.log"
    with log.open("w") as output, pinned(core):
        process = subprocess.Popen(
            [PEER_PYTHON, "-P", script, MODEL, workload.path, *flags],
            stdout=output,
            stderr=output,
            env=env,
        )
    with process:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not _is_ready(server):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"PyTriton did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield server, process.pid
        finally:
            process.terminate()


def _requests_per_cpu_second(case: Case, workload: Workload, options: Options) -> dict[str, float]:
    traffic = _traffic(case, workload, PEER_CONNECTIONS)
    with _daemon(workload, options) as daemon, ExitStack() as peers:
        servers: dict[str, tuple[Client, int]] = {"nnservd": (daemon, daemon.process.pid)}
        for name, batch in PEER_BATCHES.items():
            servers[name] = peers.enter_context(_pytriton(workload, batch, options.cores[-1]))

        def rate(load: Load) -> float:
            turn = load.run(TURN_SECONDS, options.cores[0])
            return turn.requests / turn.cpu_seconds

        loads = {name: Load(*server, traffic, workload.scratch) for name, server in servers.items()}
        return _rounds({name: partial(rate, load) for name, load in loads.items()}, options.rounds)


def beside_pytriton(options: Options) -> Report:
    if not options.models:
        return Report("")
    (case,) = chosen_cases(replace(options, names=(PEER_MODEL,)))
    with TemporaryDirectory() as scratch:
        rates = _requests_per_cpu_second(case, case.workload(Path(scratch)), options)
    leads = {name: rates["nnservd"] / rates[name] for name in PEER_BATCHES}
    rows = [
        [name, figure(rate), times(leads[name]) if name in leads else ""]
        for name, rate in rates.items()
    ]
    return Report(
        table(["Server", "Requests per CPU-second", "nnservd's lead"], rows),
        at_least(f"Requests per CPU-second on {PEER_MODEL}, over the peer's", 5, leads),
    )

"""Single requests that the server merges, beside the engine on a ready-made batch."""

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.cases import Case
from bench.clients import Requests, Stream, drive, inferences
from bench.machine import isa_flags
from bench.overload import case_titled
from bench.section import Options, Report, at_least, figure, table
from bench.serving_load import MODEL, pinned
from tests.support.cli import run_json
from tests.support.daemon import Daemon

TITLE = "MiniLM, 16 tokens"
CLIENTS = 32
BATCH = 16
ROUNDS = 3
TURN_SECONDS = 0.8
WARM_UP_SECONDS = 0.1


def _items_per_second(
    case: Case, path: Path, requests: Requests, threads: int, options: Options
) -> dict[str, float]:
    """Medians of alternating turns."""
    cores = options.cores[-threads:]
    flags = [f"--threads={threads}", *isa_flags(options)]
    shapes = [f"--shape={name}:{BATCH}x{case.size[1]}" for name in case.inputs(case.size, 0)]

    def engine() -> float:
        with pinned(*cores):
            timed = run_json("bench", path, "--json", "--seconds=0.5", *shapes, *flags)
        return float(BATCH * 1e9 / timed["latency_ns"]["median"])

    def served(daemon: Daemon, seconds: float) -> float:
        (answers,) = drive(daemon, options.cores[0], Stream(requests, CLIENTS, seconds))
        return answers.expect(200).per_second(WARM_UP_SECONDS, seconds)

    with pinned(*cores), Daemon(f"{MODEL}={path}", *flags) as daemon:
        unbatched = served(daemon, TURN_SECONDS / 2)
    with pinned(*cores), Daemon(f"{MODEL}={path}", f"--max-batch={BATCH}", *flags) as daemon:
        turns = [(engine(), served(daemon, TURN_SECONDS)) for _ in range(ROUNDS)]
    engine_rate, batched = map(statistics.median, zip(*turns, strict=True))
    return {"engine": engine_rate, "unbatched": unbatched, "batched": batched}


def report(options: Options) -> Report:
    if not options.hub:
        return Report("")
    case, rows, reached = case_titled(TITLE, options), [], {}
    with TemporaryDirectory() as scratch:
        requests = inferences(case, MODEL, Path(scratch), CLIENTS)
        for threads in range(1, len(options.cores) + 1):
            rates = _items_per_second(case, case.locate(Path(scratch)), requests, threads, options)
            share = reached[f"--threads={threads}"] = rates["batched"] / rates["engine"]
            rows.append([str(threads), *map(figure, rates.values()), f"{share:.1%}"])
    header = ["Threads", f"Engine, batch {BATCH}", "Served singly", "Served in batches", "Reached"]
    return Report(
        table(header, rows), at_least("Batched throughput, of the engine's", 0.85, reached)
    )

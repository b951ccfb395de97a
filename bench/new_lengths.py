"""The section `lengths`: the first request at a new sequence length, beside later ones at it."""

import random
import statistics
import time
from pathlib import Path

from bench.machine import isa_flags
from bench.section import Options, Report, table, times
from tests.support.daemon import Daemon
from tests.support.hub import EXPORTERS, HUB_MODELS
from tests.support.protocol import binary_request

REPEATS = 3
LENGTHS = [range(4, 20), range(20, 64, 4), range(64, 160, 12)]


def _request_ns(daemon: Daemon, length: int) -> int:
    request = binary_request(HUB_MODELS["minilm"].inputs((1, length), 0), ())
    start = time.perf_counter_ns()
    daemon.post("/v2/models/model/infer", *request).expect(200)
    return time.perf_counter_ns() - start


def _ratio(daemon: Daemon, length: int) -> float:
    first = _request_ns(daemon, length)
    return first / statistics.median(_request_ns(daemon, length) for _ in range(REPEATS))


def _row(minilm: Path, options: Options) -> list[str]:
    """For each range of LENGTHS, the median of the first request's time over a later one's."""
    lengths = [length for group in LENGTHS for length in group]
    random.Random(0).shuffle(lengths)
    with Daemon(f"model={minilm}", "--threads", 1, *isa_flags(options)) as daemon:
        ratios = {length: _ratio(daemon, length) for length in lengths}
    medians = [statistics.median(ratios[length] for length in group) for group in LENGTHS]
    return [minilm.parent.name, *map(times, medians)]


def report(options: Options) -> Report:
    if not options.hub:
        return Report("")
    rows = [_row(HUB_MODELS["minilm"].file(options.hub, name), options) for name in EXPORTERS]
    return Report(table(["Model", *(f"{r.start} to {r[-1]} tokens" for r in LENGTHS)], rows))

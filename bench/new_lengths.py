"""What the first request at a new sequence length costs, beside later ones at that length."""

import random
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from tests.support.daemon import Daemon
from tests.support.hub import HUB_MODELS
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


def measure(minilm: Path) -> Sequence[float]:
    """For each range of LENGTHS, the median of the first request's time over a later one's."""
    lengths = [length for group in LENGTHS for length in group]
    random.Random(0).shuffle(lengths)
    with Daemon(f"model={minilm}", "--threads", 1) as daemon:
        ratios = {length: _ratio(daemon, length) for length in lengths}
    return [statistics.median(ratios[length] for length in group) for group in LENGTHS]

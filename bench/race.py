"""The rules of a fair comparison: a warm-up, then turns in rounds, and one statistic for all."""

import math
import statistics
from collections.abc import Hashable, Mapping
from typing import Generic, TypeVar

from bench.contender import Contender, Failure

Key = TypeVar("Key", bound=Hashable)

# Beside a run this long, refilling the caches after another's turn is lost in the noise.
LONG_RUN_NS = 150e6
MOST_RUNS = 10_000  # in a turn


class Race(Generic[Key]):
    """Of contenders that have started. One that fails drops out, and the others go on."""

    def __init__(self, contenders: Mapping[Key, Contender], seconds: float) -> None:
        self.failures: dict[Key, Failure] = {}
        self.latest_ns = dict.fromkeys(contenders, math.inf)
        self._contenders = contenders
        self._turn_ns = seconds * 1e9
        self._round()  # one run each, which tells how many fill a turn
        self._round(only_below_ns=LONG_RUN_NS)

    def withdraw(self, key: Key) -> None:
        del self.latest_ns[key]

    def run(self, rounds: int) -> dict[Key, float]:
        """For each that finishes, the median over the rounds of its turn's median, in ns."""
        results = [self._round() for _ in range(rounds)]
        return {key: statistics.median(ns[key] for ns in results) for key in self.latest_ns}

    def _round(self, only_below_ns: float | None = None) -> dict[Key, float]:
        for key, ns in list(self.latest_ns.items()):
            if only_below_ns and ns >= only_below_ns:
                continue
            untimed = int(ns < LONG_RUN_NS)
            timed = min(max(math.ceil(self._turn_ns / ns), 1), MOST_RUNS)
            try:
                durations = self._contenders[key].durations(untimed + timed)
                self.latest_ns[key] = statistics.median(durations[untimed:])
            except Failure as failure:
                self.failures[key] = failure
                self.withdraw(key)
        return dict(self.latest_ns)
